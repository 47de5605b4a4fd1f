/* Keeps the timers of threads that start other tasks their own.
 *
 * When the kernel switches from a task to one whose events are all copies of its own, it swaps
 * their events rather than stop and start them. A brief child so takes its parent's timer, and the
 * progress towards the parent's next sample ends with the child: a shell or a build tool would
 * hardly be sampled. An event that children do not inherit tells the parent from them. It makes
 * switches dearer, so it waits until some task has ended: a pool that is started once needs none.
 */
#pragma once

#include "base/map.h"

#include <stdbool.h>
#include <sys/types.h>

/* Starts zeroed. */
struct spawners {
    struct map fds; /* by tid, plus 1 */
    bool has_seen_end;
};

void spawners_deinit(struct spawners *spawners);

/* The thread has started a task, and may well start more; or any thread has ended. */
void spawners_add(struct spawners *spawners, pid_t tid);
void spawners_remove(struct spawners *spawners, pid_t tid);
