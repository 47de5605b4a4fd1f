/* Works out who kept each waiting thread waiting. Events come in order of time, as clock readings.
 *
 * A wait for a lock is split among those who held it meanwhile. One at a barrier goes to the last
 * to arrive, one for a thread or a child to the one that ended, and any other to the last signal
 * before the waiter woke. One that never ends goes to the lock's holder, if that waits too. */
#pragma once

#include "collect/process/tasks.h"
#include "collect/waits/waiter.h"

struct blamer {
    const struct tasks *tasks;

    /* Private. */
    struct map lines;   /* of waiters, by object */
    struct map places;  /* in its line, plus 1, by thread */
    struct map holders; /* by lock: a thread that keeps it in a call, and where it took it */
    struct blame endings[64];
    size_t ending_count;
};

void blamer_deinit(struct blamer *blamer);

/* After the waiter has entered its call, and before it leaves that. */
void blamer_enter(struct blamer *blamer, struct waiter *waiter);
void blamer_leave(struct blamer *blamer, struct waiter *waiter, uint64_t clock_ns,
                  bool was_cancelled);

/* Before the thread or the recording ends, perhaps in a call. */
void blamer_abandon(struct blamer *blamer, struct waiter *waiter, uint64_t clock_ns);

void blamer_hold(struct blamer *blamer, struct waiter *waiter, uint32_t object, uint32_t stack);

/* Before the waiter is switched in. */
void blamer_wake(struct blamer *blamer, struct waiter *waiter, uint64_t clock_ns);

void blamer_release(struct blamer *blamer, const struct waiter *holder, uint32_t object,
                    uint32_t stack, uint64_t clock_ns);
void blamer_end_thread(struct blamer *blamer, const struct waiter *waiter, uint64_t clock_ns);
