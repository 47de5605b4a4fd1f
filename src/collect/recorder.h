/* What every source writes to: it interns locations and stacks, turns clock readings into times
 * since the start, and appends the records to the trace file. */
#pragma once

#include "base/error.h"
#include "base/interner.h"
#include "base/map.h"
#include "base/vector.h"
#include "collect/time/pauses.h"
#include "trace/writer.h"

struct recorder {
    struct trace_writer *writer; /* for definitions that need no interning */
    uint64_t origin_ns;          /* the clock at time 0 of the trace */
    uint64_t sample_count, lost_count, stored_bytes;
    uint64_t cpu_time_ns;  /* of all samples together, with those that a pause drops */
    uint64_t kept_time_ns; /* the part of it that is sealed, and in no pause */
    struct pauses pauses;
    bool holds_samples; /* until `recorder_seal`, because news of a pause may come late */
    uint32_t gpu_queue_count;
    int fd;
    struct map ignored_threads;
    VECTOR(struct record_sample) held; /* for others only to read; with clock readings */
    /* If set, it sees each sample as it is added, with a clock reading for its time. */
    void (*on_sample)(void *context, const struct record_sample *sample);
    void *sample_context;

    /* Private. */
    const char *name;
    struct buffer packed;
    VECTOR(struct map) locations;                    /* for each module, by offset */
    struct map stacks;                               /* by parent and location */
    VECTOR(struct record_location) location_records; /* by id, less 1 */
    VECTOR(struct record_stack) stack_records;       /* likewise */
    struct interner topics;                          /* by kind, domain and name */
    struct interner callees;                         /* by kind, API and name */
    uint32_t event_count;
};

/* Borrows `fd` and `name`. */
void recorder_init(struct recorder *recorder, int fd, const char *name);
void recorder_deinit(struct recorder *recorder);
DEFINE_AUTO_DEINIT(recorder)

/* The same id for the same three. It hashes both texts, so a busy source keeps the id. */
uint32_t recorder_callee(struct recorder *recorder, const char *api, const char *name,
                         enum callee_kind kind);

static inline uint64_t recorder_time_ns(const struct recorder *recorder, uint64_t clock_ns) {
    return clock_ns > recorder->origin_ns ? clock_ns - recorder->origin_ns : 0;
}

uint32_t recorder_location(struct recorder *recorder, uint32_t module, uint64_t offset);

/* The stack that is `parent` with one more frame inside it. */
uint32_t recorder_push_frame(struct recorder *recorder, uint32_t parent, uint32_t module,
                             uint64_t offset);

/* That stack if it exists, or else 0. It changes nothing. */
uint32_t recorder_find_frame(const struct recorder *recorder, uint32_t parent, uint32_t module,
                             uint64_t offset);

/* The reverse: what a stack other than 0 was made of. */
struct recorded_frame {
    uint32_t parent, module;
    uint64_t offset;
};
struct recorded_frame recorder_innermost_frame(const struct recorder *recorder, uint32_t stack);

static inline uint32_t recorder_marker_stack(struct recorder *recorder, enum marker marker) {
    return recorder_push_frame(recorder, 0, 0, marker);
}

/* Gives the event its id. */
uint32_t recorder_add_event(struct recorder *recorder, struct record_event event);

/* `sample.time_ns` is a clock reading. */
void recorder_add_sample(struct recorder *recorder, struct record_sample sample);

/* Writes the pauses and the held samples up to that time, but for the samples within a pause. */
void recorder_seal(struct recorder *recorder, uint64_t clock_ns);

/* Drops the held samples that `is_paused` picks, as a pause of their own process would. */
void recorder_drop_held(struct recorder *recorder,
                        bool (*is_paused)(void *context, const struct record_sample *sample),
                        void *context);

/* Leaves out the thread's samples that are not written yet. */
static inline void recorder_ignore_thread(struct recorder *recorder, uint32_t thread) {
    map_put(&recorder->ignored_threads, thread, true);
}

void recorder_add_property(struct recorder *recorder, const char *key, const char *format, ...)
    PRINTF_LIKE(3);

/* Writes out all that was added. After an error the file is a valid, shorter trace. */
struct error *recorder_flush(struct recorder *recorder) MUST_USE;

/* An error once the disk or the format has so little room left that recording should stop. */
struct error *recorder_check_room(const struct recorder *recorder) MUST_USE;
