/* Times the frames of a GL context with a timestamp after each swap and one before the next.
 *
 * Results are read once they are there. It makes only calls that the context is known to allow, and
 * none that reads a flag which reading clears: not the error, the reset status or GPU_DISJOINT. */
#pragma once

#include "frames/report.h"

typedef void *gl_finder(const char *name);

struct gl_timer;

/* Before a swap, with the current context or NULL. Fills in what `present` says of the device, and
 * returns the timer if the next frame can be timed. */
struct gl_timer *gl_timer_end_frame(void *context, gl_finder *find, struct frames_present *present);

void gl_timer_begin_frame(struct gl_timer *timer);

/* From any thread: the handle may come to mean another context. */
void gl_timer_forget(void *context);
