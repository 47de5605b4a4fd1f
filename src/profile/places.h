/* The frames of a stack as places in the source, for the names of what was made or used there. */
#pragma once

#include "profile/profile.h"

struct code_place {
    uint32_t function, file, line;
    uint64_t address;
};

/* Set the first two fields and zero the rest. */
struct place_walk {
    const struct profile *profile;
    uint32_t stack, scope;
    struct code_place next;
};

/* Innermost first, with inlined frames and without markers. False at the end. */
bool place_walk_next(struct place_walk *walk, struct code_place *out);

/* "lookup at memory.c:17", or with the address where there is no line. */
uint32_t code_place_name(struct profile *profile, struct code_place place);
