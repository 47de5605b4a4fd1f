/* One look at a blocked thread from outside. It is neither stopped nor woken: /proc tells its
 * system call, stack pointer and pc, and its stack holds still for as long as it does not run. */
#pragma once

#include "collect/procfs.h"
#include "collect/source.h"

struct glimpse {
    uint64_t clock_ns; /* at which the thread was blocked */
    uint32_t object, stack;
};

/* The descriptors of a thread's files in /proc; -1 while they are not open. */
struct glimpse_files {
    int schedule_fd, call_fd;
};

enum glimpse_outcome {
    GLIMPSE_TAKEN,
    GLIMPSE_MISSED,  /* the thread ran, or has ended */
    GLIMPSE_REFUSED, /* for lack of the right to trace it */
};

/* `arrivals` is from the thread's schedule, which the caller has just read. */
enum glimpse_outcome glimpse_take(struct session *session, const struct thread *thread,
                                  struct glimpse_files *files, uint64_t arrivals, bool with_stack,
                                  struct glimpse *out);
