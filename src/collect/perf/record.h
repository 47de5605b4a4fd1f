/* Decodes the records that the kernel writes for perf events. */
#pragma once

#include "collect/walker.h"

#include <linux/perf_event.h>

/* Pointers lead into the bytes that were decoded. */
struct perf_record {
    uint32_t type;
    uint16_t misc;
    pid_t pid, tid; /* of the task that was running */
    uint64_t clock_ns;
    uint64_t stream_id; /* the inherited copy of the event that wrote the record */
    union {
        struct {
            uint64_t address, period;
            struct snapshot snapshot;
        } sample;
        struct mapping mapping; /* PERF_RECORD_MMAP2 */
        struct {
            pid_t pid, tid;
            const char *name; /* PERF_RECORD_COMM; else it is PERF_RECORD_FORK or _EXIT */
        } task;
    };
};

/* The `sample_regs_user` that covers what the unwinder can use. */
uint64_t perf_unwind_register_mask(void);

/* `attr` is that of the event that wrote it, with `sample_id_all`. False if it is malformed. */
bool perf_record_decode(struct bytes bytes, const struct perf_event_attr *attr,
                        struct perf_record *out);
