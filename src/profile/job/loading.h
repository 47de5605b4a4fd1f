/* What the loader keeps of a job's parts. */
#pragma once

#include "base/interner.h"
#include "profile/job/job.h"
#include "trace/job.h"

struct loader;
struct profile;

/* Beside each of the profile's parts. */
struct loaded_part {
    struct map properties;
    uint32_t stand_in; /* the thread that has its time of no known thread, or 0 */
    /* Where its entries end in the loader's lists. */
    size_t sample_end, count_end, event_sample_end;
};

/* Beside each of the profile's counters. */
struct loaded_gauge {
    uint32_t host; /* its index plus 1, if it is the gauge of a whole machine; or 0 */
    size_t part;   /* the last that had a reading of it, from 1 */
    struct time_range covered, earlier; /* by all readings, and by those of parts before that */
};

struct remark {
    struct record_notice notice;
    bool is_problem;
    number_list ranks;
};

struct loaded_job {
    struct merger *merger; /* NULL for an ordinary result */
    VECTOR(struct loaded_part) parts;
    uint32_t host; /* of the part that is being read */
    VECTOR(struct loaded_gauge) gauges;
    struct interner messages;
    VECTOR(struct remark) remarks; /* in the order of those */
};

void loaded_job_deinit(struct loaded_job *job);

/* Reads the traces and imports of all parts, and works out what holds for the whole. */
void loader_read_parts(struct loader *loader, const struct job *job);

/* The thread for what a part knows only as a total. 0 for an ordinary result. */
uint32_t loader_stand_in(struct loader *loader, size_t index);

/* Makes the profile's properties of those of the parts. */
void loader_join_properties(struct loader *loader);

/* Notes something of one rank. Equal messages are then said once, with their ranks. */
void loader_remark(struct loader *loader, uint32_t rank, bool is_problem,
                   struct record_notice notice);

/* For any result: lists its hosts and ranks, finds those that are missing, names processes by
 * their ranks, and says the remarks. */
void loader_finish_ranks(struct loader *loader);

/* Whether a reading counts. The ranks of a host all read its gauges, and one is enough. */
bool loader_admit_reading(struct loader *loader, uint32_t counter, uint32_t host, uint64_t time_ns);

/* Makes one gauge of those that each host has. */
void loader_join_gauges(struct loader *loader);
