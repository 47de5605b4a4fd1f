/* `collect` for MPI jobs: as one of the ranks, or around their launcher. */
#pragma once

#include "action/collect.h"
#include "collect/ranks/launcher.h"
#include "collect/ranks/rank.h"

extern const struct action_option option_ranks;

/* `collect_here`, in whichever way suits the job that it is in or starts, if there is one. */
struct error *job_collect(const struct request *request, struct console *console,
                          const struct collect_outlet *outlet) MUST_USE;

/* Records one rank into its part of the job's result. `picked` is NULL for all ranks. */
struct error *job_collect_part(const struct request *request, struct console *console,
                               const struct collect_outlet *outlet, struct rank self,
                               const char *picked) MUST_USE;

/* Runs the launcher, and has it start each of its programs under Attune. */
struct error *job_collect_through(const struct request *request, struct console *console,
                                  const struct launch *launch) MUST_USE;
