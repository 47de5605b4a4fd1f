/* The calls of MPI, from the hooks of agent/mpi/. It comes after the source that samples. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* Whether a command may be, or may start, a rank. It runs in `directory`, or NULL for ours. */
bool mpi_may_run(char *const *argv, const char *directory);

/* For a launched target. NULL, after a warning, if there can be no hooks. */
struct source *mpi_source_open(struct session *session, struct target *target);
