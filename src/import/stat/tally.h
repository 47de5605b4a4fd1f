/* All that a file of `perf stat` says of each event, added up over CPUs, threads and cgroups. */
#pragma once

#include "base/interner.h"
#include "import/stat/line.h"
#include "import/stat/names.h"

/* An interval of -I, or else the whole run. */
struct stat_stretch {
    uint64_t end_ns;
    double count; /* scaled to the time enabled */
    double enabled_ns, running_ns;
    bool is_starved; /* it was enabled and never ran, so `enabled_ns` is not known */
};

/* An event that stands in two groups, or in two runs, is two of these. */
struct stat_event {
    const char *written, *unit;
    struct stat_name name; /* for the caller to fill in */
    uint32_t run;          /* of those that were appended to one file, from 0 */
    bool is_unsupported;
    VECTOR(struct stat_stretch) stretches;
};

struct stat_tally {
    VECTOR(struct stat_event) events; /* in the file's order */
    size_t other_count, first_other;  /* of the lines that are not perf's; from 1 */
    bool has_more_events;             /* than a result holds */
    bool has_places;
    struct arena arena;
};

void stat_tally_read(struct stat_tally *tally, const char *text, struct stat_dialect dialect);
void stat_tally_deinit(struct stat_tally *tally);
DEFINE_AUTO_DEINIT(stat_tally)

/* A thread's event on a hybrid CPU runs only while the thread is on its type of core, and perf
 * scales it up as if it had missed the rest. This takes that back. It returns false if the events
 * also took turns, which makes the time on each type an estimate. */
bool stat_tally_part_cores(struct stat_tally *tally);

/* Gives each starved stretch the time and the count of an average one. */
void stat_tally_fill_gaps(struct stat_tally *tally);

struct stat_stretch stat_event_total(const struct stat_event *event);
