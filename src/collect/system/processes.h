/* The CPU time of processes that cannot be sampled, from /proc. It reads their `stat` files and no
 * other, and writes nothing of a process that the strategy leaves out or that did not run. */
#pragma once

#include "collect/source.h"

/* It leaves the target, if there is one, and what that starts to the sampler. */
struct source *processes_source_new(struct session *session, pid_t target_pid);

/* Writes which processes the result is to have, and why some of them may be out of sight. */
void processes_describe_scope(struct recorder *recorder, const struct selection *selection);
