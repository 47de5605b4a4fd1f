/* Works out who kept each waiting thread waiting. Events come in order of time, as clock readings.
 *
 * A wait for a lock is split among those who held it meanwhile. One at a barrier goes to the last
 * to arrive, one for a thread or a child to the one that ended, and any other to the last signal
 * before the waiter woke. */
#pragma once

#include "collect/process/tasks.h"
#include "collect/waits/waiter.h"

struct blamer {
    const struct tasks *tasks;

    /* Private. */
    struct map lines;  /* of waiters, by object */
    struct map places; /* in its line, plus 1, by thread */
    struct blame endings[64];
    size_t ending_count;
};

void blamer_deinit(struct blamer *blamer);

/* After the waiter has entered its call, and before it leaves that. */
void blamer_enter(struct blamer *blamer, struct waiter *waiter);
void blamer_leave(struct blamer *blamer, struct waiter *waiter, uint64_t clock_ns);

/* In place of `blamer_leave`, for a call that did not get what it waited for. */
void blamer_forget(struct blamer *blamer, const struct waiter *waiter);

/* Before the waiter is switched in. */
void blamer_wake(struct blamer *blamer, struct waiter *waiter, uint64_t clock_ns);

void blamer_release(struct blamer *blamer, uint32_t object, struct blame release);
void blamer_end_thread(struct blamer *blamer, const struct waiter *waiter, uint64_t clock_ns);
