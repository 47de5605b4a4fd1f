#include "collect/waits/outlet.h"

#include "base/clock.h"

#define LONG_WAIT_NS NS_PER_MS
#define SHORTEST_MERGE_NS (10 * NS_PER_MS)

enum {
    /* Thousands of threads that wait for one another make more pairs than are worth keeping. */
    MERGED_WITH_BLOCKER_THREAD = 1 << 13,
    MERGED_LIMIT = 1 << 16,
    /* What a flood leaves owing. While it lasts, all waits of its length are merged. */
    OVERDRAFT = WAIT_BUDGET_PER_SECOND / 10,
};

void wait_outlet_deinit(struct wait_outlet *outlet) {
    interner_deinit(&outlet->likenesses);
    vector_deinit(&outlet->merged);
}

static uint64_t begin_of(const struct record_wait *wait) {
    return wait->end_ns - MAX(wait->span_ns, wait->duration_ns);
}

static void write_wait(struct recorder *recorder, struct record_wait wait) {
    wait.end_ns = recorder_time_ns(recorder, wait.end_ns);
    if (wait.span_ns == wait.duration_ns && wait.count <= 1)
        wait.span_ns = 0;
    trace_writer_add(recorder->writer, &(struct record){RECORD_WAIT, .wait = wait});
}

void wait_outlet_settle(struct wait_outlet *outlet, uint64_t clock_ns) {
    uint64_t affordable_ns = outlet->merged.count * (NS_PER_S / WAIT_BUDGET_PER_SECOND);
    if (outlet->merged.count < MERGED_LIMIT &&
        clock_ns < outlet->merging_since_ns + MAX(affordable_ns, SHORTEST_MERGE_NS))
        return;
    vector_each (wait, &outlet->merged)
        write_wait(outlet->recorder, *wait);
    outlet->merged.count = 0;
    interner_deinit(&outlet->likenesses);
}

static void merge(struct wait_outlet *outlet, struct record_wait wait) {
    if (outlet->merged.count > 0)
        wait_outlet_settle(outlet, wait.end_ns);
    if (outlet->merged.count == 0)
        outlet->merging_since_ns = wait.end_ns;
    uint32_t likeness[] = {wait.blocker_thread, wait.thread,        wait.state, wait.stack,
                           wait.sync_object,    wait.blocker_stack, wait.flags};
    struct bytes key = bytes_of(likeness, sizeof likeness);
    if (outlet->merged.count >= MERGED_WITH_BLOCKER_THREAD &&
        !interner_find(&outlet->likenesses, key))
        likeness[0] = wait.blocker_thread = 0;
    bool is_new;
    uint32_t index = interner_add(&outlet->likenesses, key, &is_new) - 1;
    if (is_new) {
        vector_push(&outlet->merged, wait);
        return;
    }
    struct record_wait *sum = &outlet->merged.items[index];
    uint64_t begin_ns = MIN(begin_of(sum), begin_of(&wait));
    sum->end_ns = MAX(sum->end_ns, wait.end_ns);
    sum->span_ns = sum->end_ns - begin_ns;
    sum->duration_ns += wait.duration_ns;
    sum->ready_ns += wait.ready_ns;
    sum->count += wait.count;
}

static bool can_afford(struct wait_budget *budget, uint64_t clock_ns) {
    if (clock_ns > budget->clock_ns) {
        double earned = (double)(clock_ns - budget->clock_ns) * WAIT_BUDGET_PER_SECOND / NS_PER_S;
        budget->spent = MAX(budget->spent - earned, 0);
        budget->clock_ns = clock_ns;
    }
    budget->spent = MIN(budget->spent + 1, WAIT_BUDGET_AT_START + OVERDRAFT);
    return budget->spent <= WAIT_BUDGET_AT_START;
}

static struct record_wait part_between(struct record_wait wait, uint64_t begin_ns,
                                       uint64_t end_ns) {
    uint64_t length_ns = end_ns - begin_ns, after_ns = wait.end_ns - end_ns;
    wait.duration_ns =
        wait.span_ns ? (__uint128_t)wait.duration_ns * length_ns / wait.span_ns : length_ns;
    wait.span_ns = wait.span_ns ? length_ns : 0;
    wait.ready_ns = MIN(wait.ready_ns - MIN(after_ns, wait.ready_ns), wait.duration_ns);
    wait.end_ns = end_ns;
    return wait;
}

void wait_outlet_add(struct wait_outlet *outlet, struct record_wait wait, bool may_merge) {
    struct recorder *recorder = outlet->recorder;
    if (map_get(&recorder->ignored_threads, wait.thread))
        return;
    for (uint64_t begin_ns = MAX(begin_of(&wait), recorder->origin_ns), end_ns;
         begin_ns < wait.end_ns; begin_ns = end_ns) {
        end_ns = MIN(pauses_next_request_ns(&recorder->pauses, begin_ns), wait.end_ns);
        if (pauses_cover(&recorder->pauses, begin_ns))
            continue;
        struct record_wait part = part_between(wait, begin_ns, end_ns);
        bool is_long = part.duration_ns >= LONG_WAIT_NS;
        if (may_merge &&
            !can_afford(is_long ? &outlet->long_budget : &outlet->short_budget, end_ns))
            merge(outlet, part);
        else
            write_wait(recorder, part);
        wait.count = 0;
    }
}
