/* Thins a level that changes very often to a gauge that keeps its highs: of each short stretch of
 * time, the highest reading and the last. */
#pragma once

#include "collect/annotate.h"

struct curve_point {
    uint64_t clock_ns, value;
};

/* Starts zeroed, but for these three. */
struct curve {
    struct recorder *recorder;
    uint32_t topic, process;

    /* Private. */
    struct curve_point highest, last, written;
    uint64_t stretch_end_ns;
    bool holds_points;
};

/* A point from before the last counts as just after that. */
void curve_add(struct curve *curve, struct curve_point point);

/* Writes what is held. */
void curve_flush(struct curve *curve);
