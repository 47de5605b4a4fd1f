/* Names without what changes from one build or run to the next. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* Appends the name with * for each number that the compiler or an edit may change: that of a
 * lambda, a closure, an outlined region or a loop's line. Returns whether there was one. */
bool name_append_unnumbered(const char *name, struct buffer *out);

/* An executable that has another name in a reference profile. Both are NULL if there is none. */
struct renaming {
    const char *own, *reference;
};

/* There is one if each profile has just one executable that the other lacks. */
struct renaming renaming_find(const struct profile *profile, const struct profile *reference);

/* Appends a module's name as the reference has it, without its version. */
void renaming_append_module(struct renaming renaming, const char *module, struct buffer *out);

/* Appends a process's or thread's name as the reference has it, without its TID. */
void renaming_append_task(struct renaming renaming, const char *label, struct buffer *out);

/* The length of a thread's label without its TID. */
size_t task_name_length(const char *label);

/* The last `count` parts of a path. */
const char *path_end(const char *path, int count);
