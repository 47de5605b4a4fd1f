/* The source that samples through CPU timers inside the target, and so needs no right at all. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* `target` has not been released yet. Borrows nothing of `refusal`, which says why perf events are
 * not used, and is the way out for programs that this source cannot sample. */
struct error *timer_source_open(struct session *session, const struct sampling_options *options,
                                struct target *target, const struct error *refusal,
                                struct source **out) MUST_USE;
