/* What the timeline's answers are read from. It is worked out once and kept with the viewer.
 *
 * A timeline shows the whole run whatever the time filter. Other filters choose what is "kept". */
#pragma once

#include "query/counters.h"
#include "query/stack/paths.h"
#include "query/timeline/lanes.h"
#include "query/timeline/strips.h"
#include "view/question.h"

/* Of the result alone. */
struct layout {
    const struct time_range *spans; /* by sample */
    struct strips strips;
    struct query unfiltered;
    struct counter_columns counters;
    struct lanes lanes[LANES_OF_CPUS + 1]; /* each zeroed until it is needed */
};

/* Of its filters and modes, and of what the rows stand for. */
struct choice {
    struct arena texts; /* that the query borrows */
    struct query query;
    struct sieve sieve;
    bool *passes;       /* by sample; NULL without a filter */
    struct paths paths; /* zeroed until it is needed */
};

/* Valid until the next question. */
struct board {
    const struct profile *profile;
    enum lane_owner owner;
    const struct layout *layout;
    const struct lanes *lanes;
    struct choice *choice;
};

/* From `rows` (thread, process, rank, host or cpuid), the filters and the modes. */
struct error *board_open(struct viewer *viewer, const struct parameters *parameters,
                         struct board *out) MUST_USE;

const struct paths *board_paths(const struct board *board);

/* Tracks are numbered: the lanes, then strips, then counters. */
static inline size_t board_first_strip(const struct board *board) { return board->lanes->total; }

static inline size_t board_first_counter(const struct board *board) {
    return board_first_strip(board) + board->layout->strips.list.count;
}

static inline size_t board_track_count(const struct board *board) {
    return board_first_counter(board) + board->profile->timed.counters.count;
}

/* Whether the track is a thread's whose time off the CPU is all known. */
bool board_has_waits(const struct board *board, size_t track);

/* From `start` and `end`, or else the whole run. */
struct error *board_read_range(const struct board *board, const struct parameters *parameters,
                               struct time_range *out) MUST_USE;
