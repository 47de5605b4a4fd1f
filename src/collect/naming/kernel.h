/* The events that the kernel names itself: software events, generic ones, and tracepoints. */
#pragma once

#include "pmu/pmu.h"

#define TRACEPOINT_FOLDER "/sys/kernel/tracing/events"

struct kernel_event {
    const char *name, *alias; /* the alias may be NULL */
    uint32_t type;
    uint64_t config;
    const char *help;
};

typedef VECTOR(struct kernel_event) kernel_event_vector;

/* Appends the software events and then the generic ones, whether or not a core has them. */
void kernel_events_list(struct arena *arena, kernel_event_vector *out);

typedef VECTOR(const char *) name_vector;

/* Fills an empty list with a folder's entries, in order. Those with a dot describe others. */
void event_folder_list(const char *path, struct arena *arena, name_vector *out);

/* Appends the tracepoints that this user can see, without their ids. */
void tracepoints_list(struct arena *arena, kernel_event_vector *out);

/* The id of one such as "sched:sched_switch", or -1. */
long tracepoint_find(const char *name);
