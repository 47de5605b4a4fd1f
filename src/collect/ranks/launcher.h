/* The command lines of mpirun, mpiexec and srun. */
#pragma once

#include "base/cleanup.h"
#include "base/vector.h"

#include <stdbool.h>

bool launcher_is_named(const char *program);

struct launch {
    bool may_leave_host;
    /* Where in `argv` each program is named. Empty unless all of them were found for certain. */
    VECTOR(size_t) programs;
};

/* `argv` is a launcher's, and `directory` is where it will run, or NULL for ours. */
void launch_read(char *const *argv, const char *directory, struct launch *out);
void launch_deinit(struct launch *launch);
DEFINE_AUTO_DEINIT(launch)
