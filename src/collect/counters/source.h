/* Counts and samples the events of a plan, through taps of the sampler of time. */
#pragma once

#include "collect/counters/plan.h"
#include "collect/source.h"

/* For the groups of one run. Call it before the sampler opens, and drain it after that one. */
struct source *counter_source_new(struct session *session, const struct counter_plan *plan,
                                  unsigned run);

/* Call it once the sampler is open, to define the events and to count from now. */
void counter_source_begin(struct source *base);

/* The record of an event that has `problem`, or else only lacks its flags and group. */
struct record_event counter_describe(const struct counter_plan *plan,
                                     const struct planned_event *event, const char *problem);
