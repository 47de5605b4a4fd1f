/* Who woke how often. A wake-up is the end of a wait in which a thread was blocked. */
#pragma once

#include "query/query.h"

enum wake_cause {
    WAKE_UNKNOWN,
    WAKE_TIMER, /* a sleep, or any wait that timed out */
    WAKE_POLL,
    WAKE_IO,
    WAKE_THREAD,
    WAKE_OTHER,
    WAKE_CAUSE_COUNT,
};

/* One line of code under one caller, or of a thread the one that woke it most. */
struct waker {
    uint32_t thread; /* 0 for code */
    uint32_t function, file, line;
    uint32_t caller; /* a function of the user's, or 0 */
    enum wake_cause cause;
    uint64_t count;
    uint64_t site_count; /* the part of that which is of this line and cause */
    double seconds;      /* that its rate is over: a thread's life, or else the run */
};
typedef VECTOR(struct waker) waker_list;

struct wakers {
    waker_list threads, sites; /* the most wake-ups first */
    uint64_t count, counts[WAKE_CAUSE_COUNT];
    uint64_t sampled_count; /* whose stacks and causes are estimates */
    double seconds;
};

void wakers_init(struct wakers *wakers, const struct profile *profile, const struct query *query);
void wakers_deinit(struct wakers *wakers);

/* No value without any time. */
struct value wake_rate(uint64_t count, double seconds);
