/* The syntax of the knob event-config, as in "cycles:sa=100000:u,{r1a8,cpu/event=0x3c,any/k}". */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

struct event_spec {
    const char *unit;  /* what stood before a slash, or NULL */
    const char *name;  /* without modifiers. With a unit, its terms */
    const char *label; /* for the result: as it was typed, without a period */
    uint64_t period;   /* 0 if none was given */
    bool is_precise, excludes_user, excludes_kernel;
    unsigned group; /* the same for those within one pair of braces, or 0 */
};

typedef VECTOR(struct event_spec) event_spec_vector;

/* Appends the events of a list. Their texts lie in the arena. */
struct error *event_specs_parse(const char *list, struct arena *arena, event_spec_vector *out)
    MUST_USE;

/* Of one event, in which a comma separates nothing. */
struct error *event_spec_parse(const char *text, struct arena *arena, struct event_spec *out)
    MUST_USE;
