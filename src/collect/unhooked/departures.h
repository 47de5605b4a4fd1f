/* Where threads leave their CPUs, from the samples that the kernel takes at context switches for a
 * user with privilege. Each comes just before the record of its switch, but not every switch has
 * one: they are turned off while switches are too many. */
#pragma once

#include "collect/perf/events.h"
#include "collect/perf/record.h"

struct departures;

struct departure {
    uint32_t stack, object; /* either may be 0 */
};

struct departures *departures_new(struct session *session, uint32_t stack_size);
void departures_free(struct departures *departures);

void departures_add(struct departures *departures, uint32_t cpu, const struct perf_record *sample);

/* For each record of a switch away from a thread. */
struct departure departures_take(struct departures *departures, uint32_t cpu,
                                 const struct perf_record *record, const struct thread *thread);

/* Turns the optional events off and on as the rate of switches demands. Call it often. */
void departures_regulate(struct departures *departures, const struct perf_events *events);
