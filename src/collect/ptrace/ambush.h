/* Takes a busy thread off its CPU at a moment that it has no part in, so that it stands at a fair
 * sample of its CPU time.
 *
 * Only a timer on its own CPU does that. A request from another CPU is noticed at the end of a
 * system call if one comes before the interrupt does, and the scheduler likes to push a thread off
 * in the calls that update its account. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* Once, in the single-threaded process that is to call `ambush_thread`. */
void ambush_prepare(void);

/* Naps on that CPU with the signal mask. False if the thread is not the one that gave way at the
 * end of the nap. True also where that cannot be tried, since a skewed sample is better than none.
 */
bool ambush_thread(pid_t pid, pid_t tid, unsigned cpu, const sigset_t *mask);
