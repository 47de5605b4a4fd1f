/* Decodes the records that the kernel writes for perf events. */
#pragma once

#include "collect/process/walker.h"

#include <linux/perf_event.h>

/* Pointers lead into the bytes that were decoded. */
struct perf_record {
    uint32_t type;
    uint16_t misc;
    pid_t pid, tid; /* of the task that was running, or that has the mapping; -1 if unknown */
    uint64_t clock_ns;
    uint64_t stream_id; /* the inherited copy of the event that wrote the record */
    uint32_t cpu;       /* RECORD_NO_CPU unless the event records it */
    union {
        struct {
            uint64_t address, period;
            uint64_t data_address, data_source, weight;
            struct bytes counters; /* as read(2) gives them for the event */
            struct bytes chain;    /* 64-bit addresses and PERF_CONTEXT_ markers */
            struct bytes raw;      /* a tracepoint's fields */
            struct bytes branches; /* of struct perf_branch_entry, latest first */
            struct snapshot snapshot;
        } sample;
        struct mapping mapping; /* PERF_RECORD_MMAP and _MMAP2 */
        uint64_t lost_count;    /* PERF_RECORD_LOST and _LOST_SAMPLES */
        struct {
            pid_t pid, tid, parent_pid, parent_tid;
            const char *name; /* PERF_RECORD_COMM; else it is PERF_RECORD_FORK or _EXIT */
        } task;
    };
};

static inline bool perf_record_is_in_kernel(const struct perf_record *record) {
    return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static inline bool perf_record_is_switch(const struct perf_record *record) {
    return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static inline bool perf_record_is_exec(const struct perf_record *record) {
    return record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
}

/* The `sample_regs_user` that covers what a snapshot holds. */
uint64_t perf_unwind_register_mask(void);

/* The id of the event that wrote a record, or 0. Events that share a file put it in one place, so
 * `attr` may be that of any of them. */
uint64_t perf_record_event_id(struct bytes bytes, const struct perf_event_attr *attr);

struct perf_counter {
    uint64_t value, id;
};

/* Gives a sample's counters one by one, and false past the last. */
bool perf_record_counter(const struct perf_record *record, const struct perf_event_attr *attr,
                         size_t index, struct perf_counter *out);

/* `attr` is that of the event that wrote it. False if it is malformed. */
bool perf_record_decode(struct bytes bytes, const struct perf_event_attr *attr,
                        struct perf_record *out);
