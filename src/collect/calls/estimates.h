/* Estimates how often the hottest functions are called.
 *
 * In each round a few of them get a breakpoint in a thread that runs them. The kernel takes it away
 * after a few hits, which bounds the cost. The rate until then, in the thread's CPU time less that
 * of the hits, stands for the round. The calls of a function's rounds are then scaled from the
 * samples that it had in them to all its samples, so phases in which it is idle add nothing.
 *
 * Where a breakpoint would slow a loop beside the function's entry, each of the hot instructions
 * that call it is treated as a function of its own instead. */
#pragma once

#include "collect/calls/calls.h"

struct source *estimates_source_new(struct session *session, const struct calls_options *options,
                                    uint64_t hit_ns);
