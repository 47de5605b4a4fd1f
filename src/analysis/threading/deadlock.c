#include "analysis/threading/deadlock.h"

#include "base/clock.h"
#include "base/memory.h"
#include "metric/occupancy/occupancy.h"

/* Open waits are closed as the recording ends, and the threads of a killed program end in turn. */
#define END_SLACK_NS (50 * NS_PER_MS)
#define LEAST_STUCK_NS (200 * NS_PER_MS)

struct stuck {
    const struct record_wait *wait; /* NULL if the thread is not */
    uint64_t since_ns;
    uint32_t walk; /* that reached it first */
};

/* By thread, the wait that it was blocked in at the end. The caller frees the array. */
static struct stuck *find_stuck(const struct profile *profile) {
    struct stuck *threads = NEW_ARRAY(struct stuck, profile->threads.count);
    AUTO(free) struct stuck *latest = NEW_ARRAY(struct stuck, profile->threads.count);
    vector_each (wait, &profile->waits) {
        struct stuck *run = &latest[wait->thread];
        if (wait->state == WAIT_PREEMPTED || wait->state == WAIT_OFF_CPU || wait->span_ns)
            continue;
        if (!run->wait || run->wait->sync_object != wait->sync_object || wait->count > 0)
            run->since_ns = wait->end_ns - wait->duration_ns;
        run->wait = wait;
        if (wait->end_ns + END_SLACK_NS >= profile->elapsed_ns &&
            wait->end_ns - run->since_ns >= LEAST_STUCK_NS)
            threads[wait->thread] = *run;
    }
    threads[0].wait = NULL;
    return threads;
}

static enum wait_role role_of(const struct profile *profile, const struct record_wait *wait) {
    return occupancy_of(profile)->roles[wait->sync_object];
}

static void add(struct deadlock *deadlock, const struct stuck *stuck) {
    vector_push(&deadlock->waits, stuck->wait);
    deadlock->since_ns = MAX(deadlock->since_ns, stuck->since_ns);
}

/* Only a lock and a join name the one thread that can end the wait. */
static uint32_t awaited(const struct profile *profile, const struct stuck *stuck) {
    enum wait_role role = stuck->wait ? role_of(profile, stuck->wait) : WAIT_FOR_WORK;
    return role == WAIT_FOR_HOLDER || role == WAIT_FOR_END ? stuck->wait->blocker_thread : 0;
}

static bool find_cycle(struct deadlock *deadlock, const struct profile *profile,
                       struct stuck *threads) {
    for (uint32_t start = 1; start < profile->threads.count; start++) {
        uint32_t thread = start;
        for (; thread && !threads[thread].walk; thread = awaited(profile, &threads[thread]))
            threads[thread].walk = start;
        if (!thread || threads[thread].walk != start)
            continue;
        uint32_t member = thread;
        do {
            add(deadlock, &threads[member]);
            member = awaited(profile, &threads[member]);
        } while (member != thread);
        return true;
    }
    return false;
}

/* Whether every thread that is left waits for something that only another of them can give. */
static bool is_frozen(const struct profile *profile, const struct stuck *threads) {
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        const struct record_wait *wait = threads[id].wait;
        if (profile->threads.items[id].end_ns + END_SLACK_NS < profile->elapsed_ns)
            continue;
        if (!wait)
            return false;
        enum sync_kind kind = profile->sync_objects.items[wait->sync_object].kind;
        if (role_of(profile, wait) == WAIT_FOR_WORK && kind != SYNC_CONDITION &&
            kind != SYNC_SEMAPHORE && kind != SYNC_FUTEX)
            return false;
    }
    return true;
}

void deadlock_find(struct deadlock *deadlock, const struct profile *profile) {
    *deadlock = (struct deadlock){0};
    if (profile->has_end && profile->end.reason == END_TARGET_EXITED)
        return;
    AUTO(free) struct stuck *threads = find_stuck(profile);
    deadlock->is_cycle = find_cycle(deadlock, profile, threads);
    if (deadlock->is_cycle || !is_frozen(profile, threads))
        return;
    for (uint32_t id = 1; id < profile->threads.count; id++)
        if (threads[id].wait && role_of(profile, threads[id].wait) == WAIT_FOR_HOLDER)
            add(deadlock, &threads[id]);
}

void deadlock_deinit(struct deadlock *deadlock) { vector_deinit(&deadlock->waits); }
