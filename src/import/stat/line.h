/* One line of what `perf stat -x` prints:
 *
 *     [TIME] [PLACE [CPUS]] VALUE UNIT EVENT [CGROUP] [VARIANCE%] RUNNING_NS PERCENT [METRIC UNIT]
 *
 * Nothing says which of these a file has, and nothing is quoted, though events and decimal commas
 * may hold the separator. So each field is known by its shape. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"

#include <stdbool.h>

struct stat_dialect {
    char separator;
    bool has_times; /* which only perf before 4.0, and files written by hand, leave out */
};

enum stat_line_kind {
    STAT_OTHER,   /* not perf's, as the target's own output is */
    STAT_NOTHING, /* blank, a comment, or one more of perf's own metrics */
    STAT_START,   /* of a run */
    STAT_COUNT,
    STAT_NOT_COUNTED,
    STAT_NOT_SUPPORTED,
};

/* Its texts last until it is read into again. */
struct stat_line {
    enum stat_line_kind kind;
    double seconds;    /* the end of its interval; negative if it has none */
    const char *place; /* the CPU, core, thread or cgroup; "" for all */
    double value;      /* as perf scaled it to the whole time */
    const char *unit, *event;
    double running_ns; /* 0 if the line does not say */
    double coverage;

    /* Private. */
    VECTOR(const char *) fields;
    struct buffer text, event_text, place_text;
};

void stat_line_deinit(struct stat_line *line);
DEFINE_AUTO_DEINIT(stat_line)

/* Reads the line that starts `text`, and returns where the next starts. */
const char *stat_line_read(const char *text, struct stat_dialect dialect, struct stat_line *line);

/* False if no line of the text's start is a count in any dialect. */
bool stat_find_dialect(const char *text, struct stat_dialect *out);
