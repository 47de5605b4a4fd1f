/* Turns the user's own events and formulas into a request for counters. */
#pragma once

#include "collect/naming/lookup.h"

/* A text in the format of the models. */
struct formulas {
    const char *text;   /* NULL if there is none */
    const char *origin; /* for messages */
};

/* An error if it cannot be read, on whatever machine. */
struct error *formulas_check(struct formulas formulas) MUST_USE;

/* Without the byte order mark and the carriage returns that an editor may have put in. */
struct error *formulas_read_file(const char *path, struct arena *arena, struct formulas *out)
    MUST_USE;

/* Adds the events of the lists, which end in a NULL, and those that the formulas' metrics need.
 * A request that would be left empty gets the usual two. */
struct error *wishes_add(const char *const *lists, struct formulas formulas,
                         const struct name_sources *sources, struct arena *arena,
                         struct counter_request *request) MUST_USE;
