/* The traces of a result, and where each lies on the job's clock. An ordinary result is a job of
 * one part, whose records need no merging. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "trace/merger.h"
#include "trace/reader.h"

struct job_part {
    const char *path;
    uint32_t rank;
    const char *host, *clock; /* "" if they are not known */
    int64_t start_ns;         /* since 1970; for an order of the parts, and their distances */
    uint64_t shift_ns;        /* from the start of the first part to this one's */
    uint64_t size;            /* of its trace when the job was opened: no more of it is read */
    bool is_recording, has_ring;
    const char *problem; /* why nothing of it is read, or NULL */
};

struct job {
    const char *path;
    bool has_parts;
    bool is_part;                  /* of a job, and opened alone */
    VECTOR(struct job_part) parts; /* by rank */
    struct arena arena;
};

/* Fails only if the result's own trace cannot be read. */
struct error *job_open(const char *path, struct job *job) MUST_USE;
void job_deinit(struct job *job);
DEFINE_AUTO_DEINIT(job)

static inline const char *job_part_clock(const struct job_part *part) {
    return *part->clock ? part->clock : part->host;
}

/* Moves the parts with that clock to a later time, or an earlier one. */
void job_shift_clock(struct job *job, const char *clock, int64_t by_ns);

typedef void record_handler(void *context, const struct record *record);

/* Hands over a part's records. `merger` is NULL for an ordinary result; it keeps the part's ids
 * until its next file. `kept_from_ns` is set before the first record; see trace/trim.h. */
struct job_reading {
    struct merger *merger;
    enum trace_selection selection;
    record_handler *handle;
    void *context;
    uint64_t *kept_from_ns; /* NULL to read what a ring buffer has not dropped yet too */
    struct trace_damage damage;
};
struct error *job_read_part(const struct job_part *part, struct job_reading *reading) MUST_USE;

/* Hands over the records of all parts. One of several that cannot be read is left out. */
struct error *job_read(const struct job *job, struct job_reading reading) MUST_USE;
