/* An open result, and what was worked out for the last few questions about it. */
#pragma once

#include "profile/code.h"
#include "view/parameters.h"

struct viewer;

/* Takes the profile. `name` is what the GUI calls it. */
struct viewer *viewer_new(const char *name, struct profile *profile);
void viewer_free(struct viewer *viewer);
DEFINE_AUTO_FREE(viewer)

const char *viewer_name(const struct viewer *viewer);
/* Tells it from every other, also from one that had its name or its address. */
uint64_t viewer_serial(const struct viewer *viewer);
const struct profile *viewer_profile(const struct viewer *viewer);

/* Keeps something that belongs to no scope. It lasts until VIEWER_MEMO_COUNT others have been kept
 * or recalled. */
enum { VIEWER_MEMO_COUNT = 6 };
void viewer_keep(struct viewer *viewer, const char *key, void *value, void (*release)(void *value));
void *viewer_recall(struct viewer *viewer, const char *key); /* NULL if it is not kept */

/* Read when it is first asked for. */
struct code *viewer_code(struct viewer *viewer);

/* The result under one filter and one set of modes. */
struct scope {
    const struct profile *whole;
    /* The same tables. Samples that do not pass are gone, or have ACTIVITY_MASKED: so it is only
     * for folds, metrics and other passes that choose samples by their activity. */
    struct profile profile;
    struct query query; /* the filter and the modes, the default metrics, and by function */
};

/* From filter, time-filter, call-stack-mode, inline-mode and loop-mode. A scope lasts until
 * VIEWER_SCOPE_COUNT others have been asked for, or only one if it copies millions of samples. */
enum { VIEWER_SCOPE_COUNT = 4 };
struct error *viewer_scope(struct viewer *viewer, const struct parameters *parameters,
                           struct scope **out) MUST_USE;
bool viewer_is_of_scope(const struct parameter *parameter);

/* With only the samples that pass, for any use. */
struct profile *scope_copy(struct scope *scope);

/* Keeps something that was costly to work out, such as a call tree, for later questions in the
 * scope. It lasts until SCOPE_MEMO_COUNT others have been kept or recalled. */
enum { SCOPE_MEMO_COUNT = 8 };
void scope_keep(struct scope *scope, const char *key, void *value, void (*release)(void *value));
void *scope_recall(struct scope *scope, const char *key); /* NULL if it is not kept */
