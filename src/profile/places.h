/* Places in the source: those of a stack's frames, which name what was made or used there, and
 * those that reports lead to. */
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

/* The innermost that is in the user's own code, or all 0. */
struct code_place code_place_of_user(const struct profile *profile, uint32_t stack);

/* "lookup at memory.c:17", or with the address where there is no line. */
uint32_t code_place_name(struct profile *profile, struct code_place place);

/* `path` is the profile's, or NULL where the file or the line is not known. */
struct source_place {
    const char *path;
    uint32_t line;
};

struct source_place source_place_at(const struct profile *profile, uint32_t file, uint32_t line);
