/* Page faults, with their stacks and addresses, and the kernel's own count for their total.
 *
 * One event samples every fault while they are few, and rests while they are many. Another always
 * samples one in some dozens, which stands for them all if the first one saw none of them. What
 * neither saw is [Unsampled]: without perf events, all of them. */
#pragma once

#include "collect/memory/space.h"

/* To be opened before the sampler, and drained after it. Unless it `samples`, it only counts. */
struct source *fault_source_new(struct session *session, struct space *space,
                                const struct target *target, bool samples);
