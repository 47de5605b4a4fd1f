/* From the name that a user gives an event to what the kernel is asked for. It opens no event. */
#pragma once

#include "collect/counters/request.h"
#include "collect/naming/kernel.h"
#include "collect/naming/spec.h"
#include "pmu/cores/cores.h"

/* What the static recorder cannot link, and does without. */
struct name_sources {
    bool (*encode_vendor_event)(const char *name, struct pmu_event *out);
    bool (*is_sum)(const char *title); /* such as "CPU Time" */
};

/* This machine's events. */
struct lookup {
    const struct name_sources *sources; /* may be NULL */
    struct catalogue catalogue;
    struct cores cores;
    kernel_event_vector kernel_events;
    struct arena *arena; /* which all that it gives lies in */
};

/* `metrics_text` is the user's file, which has been checked, or NULL. */
void lookup_init(struct lookup *lookup, const struct name_sources *sources,
                 const char *metrics_text, struct arena *arena);
void lookup_deinit(struct lookup *lookup);
DEFINE_AUTO_DEINIT(lookup)

/* On a machine without a PMU, a core's event is found if any model has it. An unknown name is a
 * usage error with a suggestion. */
struct error *lookup_event(struct lookup *lookup, const struct event_spec *spec,
                           struct wanted_event *out) MUST_USE;

struct offered_event {
    const char *name;
    const char *kind; /* "software", "tracepoint", "generic", a unit's name or a model's title */
    const char *help; /* may be NULL */
};

typedef VECTOR(struct offered_event) offered_event_vector;

/* Appends those that this machine has, other than by an alias or through libpfm4. */
void lookup_list(struct lookup *lookup, offered_event_vector *out);
