/* What a CPU was working on when a sample was taken, as its stack tells. */
#pragma once

#include "profile/profile.h"
#include "trace/cpu_state.h"

struct context {
    enum cpu_state state; /* one of work, or CPU_STATE_COUNT if the stack does not tell */
    const char *name;     /* of the interrupt, as /proc has it; NULL if that is unknown */
};

/* By stack. The caller frees the array. */
struct context *contexts_of_stacks(const struct profile *profile);
