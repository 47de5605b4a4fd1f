/* The perf events on the threads of a process that is running already. Each thread gets one for
 * every stream, which writes to that stream's ring and is inherited by all that the thread starts.
 *
 * That can be more descriptors than one process may have, so helper processes keep them. */
#pragma once

#include "collect/perf/events.h"

struct perf_attachment;

/* The events are disabled at first. A thread that starts meanwhile may have two for one stream,
 * one inherited and one of its own: `perf_sieve` removes what the second one writes. */
struct error *perf_attachment_new(struct perf_events *events, pid_t pid,
                                  struct perf_attachment **out) MUST_USE;
void perf_attachment_free(struct perf_attachment *attachment);
DEFINE_AUTO_FREE(perf_attachment)

void perf_attachment_set_enabled(struct perf_attachment *attachment, bool is_enabled);
/* As `perf_events_switch`. */
void perf_attachment_switch(struct perf_attachment *attachment, const struct perf_tap *tap,
                            bool is_enabled);

/* As `perf_events_read`. */
struct perf_reading perf_attachment_read(struct perf_attachment *attachment,
                                         const struct perf_tap *tap);

/* For how long the events have run, as the kernel counted it. */
uint64_t perf_attachment_running_ns(struct perf_attachment *attachment);
