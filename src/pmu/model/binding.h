/* Fits a formula to the events that there are. Definitions and other metrics are put in, conditions
 * on constants are decided, and each `either` takes its first choice that has all its events.
 *
 * So one function tells a collector which events a metric needs, and a report how to work it out.
 */
#pragma once

#include "pmu/model/model.h"

/* Of the steps to bind one formula, which a user's definitions could multiply without end. */
enum { BINDING_STEP_LIMIT = 20000, BINDING_DEPTH_LIMIT = 256 };

struct supply {
    const struct core_model *model;
    /* Asked first, with the name as it is written. May be NULL. */
    bool (*find_constant)(void *context, const char *name, double *out);
    /* Gives the event a number of the caller's. `event` is NULL if the model has no such name. */
    bool (*find_event)(void *context, const char *name, const struct model_entry *event,
                       size_t *out);
    void *context;
};

struct binding {
    const struct formula *formula; /* its inputs index `events`; NULL if it cannot be had */
    const char *missing;           /* then the first name that was not there */
    bool is_endless;               /* or else it refers to itself, or is past the limits */
    const size_t *events;          /* the caller's numbers, each once */
    size_t event_count;
};

/* What it points to lies in the arena. */
struct binding binding_of(const struct formula *formula, const struct supply *supply,
                          struct arena *arena);
