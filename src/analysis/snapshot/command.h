/* The command that runs another analysis on the target of a result. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

/* Whether this option of `collect` says what to record, so that the next command repeats it. */
bool command_repeats_option(const char *name);

/* As the result's properties have it, and so not to be trusted. Each may be NULL. */
struct command_target {
    const char *options;             /* "-duration=5 -no-agent --", quoted for a shell */
    const char *program, *arguments; /* the latter are quoted too */
};

/* From "attune" up to a NULL. */
const char *const *command_words(const char *analysis, struct command_target target,
                                 struct arena *arena);

/* For a shell, which then expands nothing. It has no control characters. */
const char *command_line(const char *const *words, struct arena *arena);
