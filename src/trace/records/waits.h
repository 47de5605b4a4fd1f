/* The records of waits, and of what they were for. trace/record.h has the rules that they follow.
 */
#pragma once

#include <stdint.h>

enum sync_kind {
    SYNC_USER = 0, /* reported by the program, through the ITT API */
    SYNC_MUTEX = 1,
    SYNC_RWLOCK = 2,
    SYNC_SPIN_LOCK = 3,
    SYNC_CONDITION = 4,
    SYNC_SEMAPHORE = 5,
    SYNC_BARRIER = 6,
    SYNC_ONCE = 7,
    SYNC_FUTEX = 8,    /* a word whose purpose is unknown */
    SYNC_THREAD = 9,   /* its end */
    SYNC_PROCESS = 10, /* a child's end */
    SYNC_SLEEP = 11,
    SYNC_POLL = 12, /* select, poll and epoll */
    SYNC_FILE = 13,
    SYNC_SOCKET = 14,
    SYNC_PIPE = 15,
    SYNC_SIGNAL = 16,
    SYNC_KERNEL = 17, /* any other system call, or a page fault */
    SYNC_OPENMP_BARRIER = 18,
    SYNC_OPENMP_LOCK = 19,  /* also a critical or ordered section */
    SYNC_OPENMP_IDLE = 20,  /* a worker between regions */
    SYNC_GIL = 21,          /* CPython's global interpreter lock */
    SYNC_RUNTIME_IDLE = 22, /* a thread of a runtime's own, such as its compiler, has no work */
    SYNC_KIND_COUNT,
};

/* Something that a thread waited for. */
struct record_sync_object {
    uint32_t id;
    uint32_t process;
    uint64_t address;        /* 0 if it is not in memory, or stands for several */
    const char *type, *name; /* as the program gave them, or a file's path; either may be "" */
    uint32_t kind;           /* enum sync_kind */
    uint32_t stack;          /* where it was made, or else first waited for; may be 0 */
    uint32_t module;         /* whose static data it lies in, or 0 */
    uint64_t link_address;   /* in that module */
    uint32_t was_made_there; /* at `stack` */
};

enum wait_state {
    WAIT_BLOCKED = 0,   /* it gave up the CPU; the wait lasts until it runs again */
    WAIT_PREEMPTED = 1, /* it could have run, but another thread had the CPU */
    WAIT_OFF_CPU = 2,   /* one or the other, or the hypervisor had the CPU */
    WAIT_SPINNING = 3,  /* it ran, but only to wait; the time is in samples too */
    WAIT_STATE_COUNT,
};

enum wait_flag {
    WAIT_IS_SAMPLED = 1 << 0,    /* its stack and object are those that a glimpse of it showed */
    WAIT_WAS_CANCELLED = 1 << 1, /* the thread gave up, as at a timeout */
    WAIT_AWAITS_BLAME = 1 << 2,  /* it went on, and its blocker is that of its next part */
};

/* Time in which a thread made no progress, written once it is over. Those of one thread do not
 * overlap, unless they are merged. A wait comes in several parts if it is long, or if the thread or
 * code to blame changes: parts after the first have `count` 0. */
struct record_wait {
    uint64_t end_ns;
    uint64_t duration_ns;
    uint32_t thread;
    uint32_t state; /* enum wait_state */
    uint32_t stack;
    uint32_t sync_object;
    uint32_t count;
    uint32_t blocker_thread, blocker_stack; /* what held or signalled the object; either may be 0 */
    uint64_t ready_ns;                      /* the last part of it, after the blocker had let go */
    uint64_t span_ns; /* 0, unless many alike were merged: they lie within so long before the end */
    uint32_t flags;   /* enum wait_flag */
};
