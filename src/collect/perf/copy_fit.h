/* Fits the kernel's copy of the stack to a launched program, as it runs.
 *
 * Each sample takes the whole size of the copy in its ring, and an event's size cannot be changed.
 * So once the stacks have stayed within some depth for a while, every thread gets a second event on
 * each CPU, with a smaller copy and the same ring, which takes the place of the first. That one
 * stays at hand: it is back after the round in which a stack comes near the end of the copy, or a
 * thread or program starts, whose depth nobody knows. The next fit then waits twice as long.
 *
 * Stacks that jump past the end are cut until then. So nothing is fitted where rings have ample
 * room for full copies, as is usual at the default interval. */
#pragma once

#include "collect/perf/events.h"

struct copy_fit;

/* NULL where fitting would not pay. */
struct copy_fit *copy_fit_new(struct perf_events *events, const struct tasks *tasks);
void copy_fit_free(struct copy_fit *fit);
DEFINE_AUTO_FREE(copy_fit)

/* Whether the snapshot's stack ends where it does only because it was fitted. */
bool copy_fit_has_shortened(const struct copy_fit *fit, const struct snapshot *snapshot);

/* A sample needed so much of its copy, or with `is_cut` more than it had. */
void copy_fit_see_stack(struct copy_fit *fit, const struct snapshot *snapshot, size_t reach,
                        bool is_cut);
/* Any record of PERF_ROLE_TASKS. */
void copy_fit_see_task(struct copy_fit *fit, const struct perf_record *record);
/* From now on the threads are not all known. */
void copy_fit_lose_track(struct copy_fit *fit);

/* After each round. True if other events take the samples from now on. */
bool copy_fit_regulate(struct copy_fit *fit);

/* Turns its own events off, after the last call of the above. */
void copy_fit_stop(struct copy_fit *fit);

/* NULL unless it has cost many samples their outer frames. */
struct error *copy_fit_warning(const struct copy_fit *fit);
