/* Spreads the walking of stacks over threads, when one cannot keep up with the rings.
 *
 * Before a round's records are merged, scouts go through the rings of samples, each ring on one
 * thread. What is left for the merge is the order of time: tasks, weights, new frames, the trace.
 */
#pragma once

#include "collect/perf/events.h"

struct scouting;

struct scouting *scouting_new(const struct session *session, struct perf_events *events);
void scouting_free(struct scouting *scouting);

/* How many threads the next round takes; it scouts only with more than one. */
size_t scouting_thread_count(const struct scouting *scouting);
void scouting_fix_thread_count(struct scouting *scouting, size_t count);

/* After the rings are refreshed, and after their records up to the horizon are handled. */
void scouting_begin_round(struct scouting *scouting, uint64_t horizon_ns);
void scouting_end_round(struct scouting *scouting);

/* For the oldest record in the stream's ring, or NULL. It lasts until the next round. */
const struct scouted_walk *scouting_find(struct scouting *scouting,
                                         const struct perf_stream *stream);
