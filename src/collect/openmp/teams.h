/* Follows the OpenMP teams of one process: who works, who waits and for whom. It takes the events
 * of all threads in order of time, and none of them is trusted to make sense. */
#pragma once

#include "collect/openmp/instances.h"
#include "wire/openmp.h"

struct team_event {
    uint64_t clock_ns, cpu_time_ns;
    uint64_t object;
    uint32_t kind;   /* enum openmp_message, or HOOK_THREAD_END */
    uint32_t number; /* for OPENMP_OPEN a stack, and for OPENMP_WORKER_CLOCK a thread */
    uint32_t thread, stack;
};

struct teams;

struct teams *teams_new(struct instances *instances, pid_t pid);
void teams_handle(struct teams *teams, const struct team_event *event);

/* Closes the teams that are open, at the end of the process or else at that time. */
void teams_free(struct teams *teams, uint64_t clock_ns);
