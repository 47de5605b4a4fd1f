/* Watchpoints in the debug registers of one thread. Each reports the first two writes to its word,
 * and is then removed by the kernel. The thread gets no signal. But while any is set, its `rep
 * movs` and `rep stos` may go byte by byte, in memcpy and in the kernel too: keep that time short.
 */
#pragma once

#include "collect/calls/traps.h"
#include "collect/perf/record.h"
#include "collect/perf/ring.h"

enum {
    WATCHPOINT_COUNT = TRAP_BREAKPOINT_LIMIT - 1, /* the program may have a use for one */
    WATCHPOINT_WORD = 8,
};

struct watchpoints {
    int fds[WATCHPOINT_COUNT];
    size_t count;
    struct perf_ring ring;
};

/* Whether they work here. */
struct error *watchpoints_try(void) MUST_USE;

/* False, with errno set, unless the first was set. The others may find no free register. */
bool watchpoints_arm(struct watchpoints *watchpoints, pid_t tid,
                     const uint64_t words[WATCHPOINT_COUNT]);

/* The sample was taken just after the write. `gap_ns` is the time since the last to that word, or
 * 0. */
typedef void watchpoint_report(void *context, struct perf_record *sample, uint64_t gap_ns);

/* `report` may be NULL. */
void watchpoints_disarm(struct watchpoints *watchpoints, watchpoint_report *report, void *context);
