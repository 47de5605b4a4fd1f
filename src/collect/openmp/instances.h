/* Writes the instances of regions into the trace, at a bounded rate. Beyond a budget, short
 * instances in which no sample was taken are added up, so totals stay exact and every sample still
 * finds its region. */
#pragma once

#include "collect/source.h"

/* Starts zeroed but for `session`. */
struct instances {
    struct session *session;

    /* Private. */
    struct map regions;                      /* by stack and schedule */
    struct map functions;                    /* their names, by the stack of a body */
    VECTOR(struct record_region_part) parts; /* with clock readings; the opener's come first */
    uint64_t written_to_ns;
};

void instances_deinit(struct instances *instances);

/* Notes the function that holds the body at the stack's innermost frame, from an OPENMP_SOURCE. */
void instances_describe(struct instances *instances, uint32_t stack, struct bytes source);

/* The id of the region at the stack's innermost frame, which is written when it is new. */
uint32_t instances_region(struct instances *instances, uint32_t stack, uint32_t schedule);

/* The parts of an instance come together, the opener's first. `end_ns` is a clock reading. */
void instances_add(struct instances *instances, struct record_region_part part);

/* Writes those that ended by then. The recorder must still hold the samples since the last call. */
void instances_write(struct instances *instances, uint64_t clock_ns);
