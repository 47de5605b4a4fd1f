#include "collect/waits/waiter.h"

#include "base/clock.h"
#include "collect/waits/objects.h"

/* Reports of one switch, from several events of the kernel, are no further apart than this. */
#define SAME_SWITCH_NS (50 * NS_PER_US)
/* Without switches, a thread may have run for so long before a tick says so. */
#define UNREPORTED_NS (25 * NS_PER_MS)
/* Less is left to add up, as it may be only the gap between readings of two clocks. */
#define LEAST_UNEXPLAINED_NS (200 * NS_PER_US)

enum { HELD_PART_LIMIT = 256 };

void waiter_init(struct waiter *waiter, uint32_t thread, uint64_t begin_ns,
                 struct wait_outlet *outlet, struct switch_cost *cost) {
    *waiter = (struct waiter){.thread = thread,
                              .outlet = outlet,
                              .cost = cost,
                              .since_ns = begin_ns,
                              .explained_ns = begin_ns};
}

void waiter_deinit(struct waiter *waiter) { vector_deinit(&waiter->parts); }

static bool is_off_cpu(const struct waiter *waiter) {
    return waiter->whereabouts == WHEREABOUTS_BLOCKED ||
           waiter->whereabouts == WHEREABOUTS_PREEMPTED;
}

static bool may_spin(const struct waiter *waiter) {
    return waiter->call.depth > 0 && sync_kind_spins(waiter->call.site.kind);
}

/* Writing the held parts. */

static void write_wait(struct waiter *waiter, struct record_wait wait) {
    wait.thread = waiter->thread;
    wait.sync_object = sync_object_id(wait.sync_object);
    wait.stack = wait.stack ?: recorder_marker_stack(waiter->outlet->recorder, MARKER_UNSAMPLED);
    waiter->uncounted -= wait.state == WAIT_BLOCKED ? wait.count : 0;
    /* Readers pass blame back along the parts of a long wait, so those must stay as they are. */
    wait_outlet_add(waiter->outlet, wait, !waiter->was_cut);
}

static bool continues(const struct record_wait *first, const struct record_wait *next) {
    return first->duration_ns > 0 && first->end_ns == next->end_ns - next->duration_ns &&
           first->state == next->state && first->stack == next->stack &&
           first->sync_object == next->sync_object && first->flags == next->flags &&
           first->blocker_thread == next->blocker_thread &&
           first->blocker_stack == next->blocker_stack &&
           (first->ready_ns == 0 || next->ready_ns == next->duration_ns);
}

/* Lengthens `open` by the part, or else writes it and opens the next. */
static void append(struct waiter *waiter, struct record_wait *open, struct wait_part part,
                   enum wait_state counted_state) {
    struct record_wait wait = part.wait;
    if (wait.duration_ns == 0)
        return;
    wait.blocker_thread = part.blame.thread;
    wait.blocker_stack = part.blame.stack;
    if (part.blame.clock_ns && part.blame.clock_ns < wait.end_ns)
        wait.ready_ns = MIN(wait.end_ns - part.blame.clock_ns, wait.duration_ns);
    if (wait.state == counted_state && !waiter->is_counted)
        wait.count = waiter->is_counted = true;
    if (continues(open, &wait)) {
        wait.duration_ns += open->duration_ns;
        wait.ready_ns += open->ready_ns;
        wait.count += open->count;
    } else if (open->duration_ns > 0) {
        write_wait(waiter, *open);
    }
    *open = wait;
}

/* Takes the call's CPU time off the front of a rough part, as a wait spins before it sleeps. */
static struct wait_part split_off_spin(struct waiter *waiter, struct wait_part *part) {
    struct wait_part spin = *part;
    uint64_t ran_ns = MIN(waiter->call.ran_ns - waiter->call.spun_ns, part->wait.duration_ns);
    waiter->call.spun_ns += ran_ns;
    waiter->unexplained_ns += (int64_t)ran_ns;
    part->wait.duration_ns -= ran_ns;
    spin.wait.state = WAIT_SPINNING;
    spin.wait.end_ns -= part->wait.duration_ns;
    spin.wait.duration_ns = may_spin(waiter) ? ran_ns : 0;
    return spin;
}

/* A call counts once: where it first blocked, or if it never did, where it first spun. */
static enum wait_state state_to_count(const struct waiter *waiter, size_t count) {
    uint64_t running_ns = waiter->call.ran_ns - waiter->call.spun_ns, rough_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const struct wait_part *part = &waiter->parts.items[i];
        rough_ns += part->is_rough ? part->wait.duration_ns : 0;
        if (part->wait.state == WAIT_BLOCKED && (!part->is_rough || rough_ns > running_ns))
            return WAIT_BLOCKED;
    }
    return WAIT_SPINNING;
}

static void write_parts(struct waiter *waiter, size_t count) {
    if (count == 0)
        return;
    enum wait_state counted_state = state_to_count(waiter, count);
    struct wait_part *parts = waiter->parts.items;
    struct record_wait open = {0};
    for (size_t i = 0; i < count; i++) {
        if (parts[i].is_rough)
            append(waiter, &open, split_off_spin(waiter, &parts[i]), counted_state);
        append(waiter, &open, parts[i], counted_state);
    }
    if (open.duration_ns > 0)
        write_wait(waiter, open);
    waiter->parts.count -= count;
    memmove(parts, parts + count, waiter->parts.count * sizeof *parts);
    waiter->blamed_count = 0;
}

static void write_ahead_of_blame(struct waiter *waiter) {
    for (size_t i = waiter->blamed_count; i < waiter->parts.count; i++) {
        struct record_wait *wait = &waiter->parts.items[i].wait;
        if (!waiter->parts.items[i].blame.thread &&
            (wait->sync_object || wait->state == WAIT_BLOCKED)) {
            wait->flags |= WAIT_AWAITS_BLAME;
            waiter->was_cut = true;
        }
    }
    write_parts(waiter, waiter->parts.count);
}

static void finish_wait(struct waiter *waiter) {
    write_parts(waiter, waiter->parts.count);
    waiter->is_counted = waiter->was_cut = false;
    waiter->glimpse.clock_ns = 0;
}

/* It lies somewhere in the time since the last of its kind. `kept_ns` may yet prove CPU time. */
static void write_unexplained(struct waiter *waiter, uint64_t kept_ns) {
    uint64_t span_ns = waiter->since_ns - waiter->explained_ns;
    if (waiter->unexplained_ns <= (int64_t)kept_ns || span_ns <= kept_ns)
        return;
    uint64_t time_ns = MIN((uint64_t)waiter->unexplained_ns, span_ns) - kept_ns;
    waiter->unexplained_ns -= (int64_t)time_ns;
    waiter->explained_ns = waiter->since_ns - kept_ns;
    write_wait(waiter, (struct record_wait){.end_ns = waiter->explained_ns,
                                            .duration_ns = time_ns,
                                            .state = WAIT_OFF_CPU,
                                            .stack = waiter->sample_stack,
                                            .span_ns = span_ns - kept_ns});
}

static void write_switching_time(struct waiter *waiter) {
    struct recorder *recorder = waiter->outlet->recorder;
    if (waiter->switching_ns > 0)
        recorder_add_sample(recorder,
                            (struct record_sample){
                                .time_ns = waiter->switching_clock_ns,
                                .thread = waiter->thread,
                                .stack = recorder_marker_stack(recorder, MARKER_UNSAMPLED),
                                .weight_ns = waiter->switching_ns,
                                .cpu = RECORD_NO_CPU,
                            });
    waiter->switching_ns = 0;
}

/* Making parts. */

static struct wait_part *add_part(struct waiter *waiter, enum wait_state state,
                                  struct wait_site site, uint64_t end_ns, uint64_t duration_ns) {
    if (waiter->parts.count == HELD_PART_LIMIT && waiter->blamed_count > 0)
        write_parts(waiter, waiter->blamed_count);
    else if (waiter->parts.count == HELD_PART_LIMIT)
        write_ahead_of_blame(waiter);
    vector_push(&waiter->parts, (struct wait_part){.wait = {.end_ns = end_ns,
                                                            .duration_ns = duration_ns,
                                                            .state = state,
                                                            .stack = site.stack,
                                                            .sync_object = site.object}});
    return vector_last(&waiter->parts);
}

/* Where the thread was when the CPU was taken from it. */
static struct wait_site site_of_work(const struct waiter *waiter, uint32_t stack) {
    if (may_spin(waiter))
        return waiter->call.site;
    return (struct wait_site){.stack = waiter->call.depth > 0 ? waiter->call.site.stack
                                                              : stack ?: waiter->sample_stack};
}

static size_t length_class(uint64_t length_ns) {
    size_t class = 0;
    for (uint64_t limit_ns = 16 * NS_PER_US;
         length_ns > limit_ns && class < WAIT_LENGTH_CLASSES - 1; limit_ns *= 4)
        class ++;
    return class;
}

/* Glimpses miss most short waits. Those that they hit stand for the others of about that length. */
static void add_unhooked_block(struct waiter *waiter, uint64_t end_ns, uint64_t duration_ns) {
    struct wait_site *like = &waiter->glimpsed[length_class(end_ns - waiter->switched_ns)];
    if (waiter->glimpse.clock_ns)
        *like = waiter->glimpse.site;
    struct wait_site site = waiter->switch_site.stack ? waiter->switch_site : *like;
    if (!site.object && waiter->glimpse.clock_ns)
        site.object = waiter->glimpse.site.object;
    struct wait_part *part = add_part(waiter, WAIT_BLOCKED, site, end_ns, duration_ns);
    if (!waiter->switch_site.stack && (site.stack || site.object))
        part->wait.flags = WAIT_IS_SAMPLED;
}

static void add_unswitched_time(struct waiter *waiter, uint64_t end_ns, uint64_t duration_ns) {
    if (waiter->call.depth > 0) {
        /* A spin lock never sleeps. */
        enum wait_state state =
            waiter->call.site.kind == SYNC_SPIN_LOCK ? WAIT_OFF_CPU : WAIT_BLOCKED;
        add_part(waiter, state, waiter->call.site, end_ns, duration_ns)->is_rough = true;
        return;
    }
    waiter->unexplained_ns += (int64_t)duration_ns;
    if (!waiter->glimpse.clock_ns || waiter->unexplained_ns <= 0)
        return;
    uint64_t blocked_ns = MIN((uint64_t)waiter->unexplained_ns, duration_ns);
    uint64_t woke_ns = MIN(MAX(waiter->since_ns + blocked_ns, waiter->glimpse.clock_ns), end_ns);
    add_part(waiter, WAIT_BLOCKED, waiter->glimpse.site, woke_ns, blocked_ns)->wait.flags =
        WAIT_IS_SAMPLED;
    waiter->unexplained_ns -= (int64_t)blocked_ns;
}

/* Accounts for the time up to `end_ns`, in which nothing changed. */
static void close_part(struct waiter *waiter, uint64_t end_ns) {
    if (end_ns <= waiter->since_ns)
        return;
    uint64_t duration_ns = end_ns - waiter->since_ns;
    switch (waiter->whereabouts) {
    case WHEREABOUTS_UNKNOWN:
        add_unswitched_time(waiter, end_ns, duration_ns);
        break;
    case WHEREABOUTS_RUNNING:
        if (may_spin(waiter))
            add_part(waiter, WAIT_SPINNING, waiter->call.site, end_ns, duration_ns);
        break;
    case WHEREABOUTS_BLOCKED:
        if (waiter->call.depth > 0)
            add_part(waiter, WAIT_BLOCKED, waiter->call.site, end_ns, duration_ns);
        else
            add_unhooked_block(waiter, end_ns, duration_ns);
        break;
    case WHEREABOUTS_PREEMPTED:
        add_part(waiter, WAIT_PREEMPTED, site_of_work(waiter, waiter->switch_site.stack), end_ns,
                 duration_ns)
            ->wait.count = !waiter->is_preemption_counted;
        waiter->is_preemption_counted = true;
        break;
    }
    waiter->since_ns = end_ns;
}

/* As `close_part`, where the thread is known to run at `end_ns`. */
static void close_stretch(struct waiter *waiter, uint64_t end_ns) {
    if (is_off_cpu(waiter) && end_ns <= waiter->since_ns && end_ns > waiter->switched_ns &&
        waiter->switching_clock_ns == waiter->switched_ns) {
        /* The switch cannot have cost more than the stretch lasted. */
        uint64_t excess_ns = MIN(waiter->since_ns - (waiter->switched_ns + end_ns) / 2,
                                 end_ns < waiter->since_ns ? waiter->switching_ns : 0);
        waiter->since_ns -= excess_ns;
        waiter->switching_ns -= excess_ns;
        switch_cost_correct(waiter->cost, (int64_t)excess_ns);
    }
    close_part(waiter, end_ns);
}

static void move(struct waiter *waiter, uint64_t clock_ns, enum whereabouts whereabouts) {
    enum whereabouts old = waiter->whereabouts;
    if ((old == WHEREABOUTS_RUNNING) != (whereabouts == WHEREABOUTS_RUNNING))
        switch_cost_set_running(waiter->cost, clock_ns, whereabouts == WHEREABOUTS_RUNNING);
    if (old == WHEREABOUTS_UNKNOWN)
        write_unexplained(waiter, 0);
    waiter->unexplained_ns = 0;
    waiter->explained_ns = waiter->since_ns;
    waiter->whereabouts = whereabouts;
}

/* Events. */

void waiter_switch_out(struct waiter *waiter, uint64_t clock_ns, bool was_preempted,
                       struct wait_site site) {
    enum whereabouts whereabouts = was_preempted ? WHEREABOUTS_PREEMPTED : WHEREABOUTS_BLOCKED;
    if (is_off_cpu(waiter) && clock_ns - waiter->switched_ns < SAME_SWITCH_NS) {
        waiter->whereabouts = whereabouts;
        waiter->switch_site = site.stack ? site : waiter->switch_site;
        return;
    }
    if (is_off_cpu(waiter)) /* it has run, but nothing says since when */
        move(waiter, clock_ns, WHEREABOUTS_UNKNOWN);
    bool was_running = waiter->whereabouts == WHEREABOUTS_RUNNING;
    close_part(waiter, clock_ns);
    move(waiter, clock_ns, whereabouts);
    if (waiter->call.depth == 0 && clock_ns - waiter->glimpse.clock_ns >= SAME_SWITCH_NS)
        finish_wait(waiter);
    waiter->switched_ns = clock_ns;
    waiter->switch_site = site;
    waiter->is_preemption_counted = false;
    waiter->wake = (struct blame){0};

    uint64_t cost_ns = was_running ? switch_cost_take(waiter->cost) : 0;
    if (cost_ns > 0 && !pauses_cover(&waiter->outlet->recorder->pauses, clock_ns)) {
        waiter->since_ns += cost_ns;
        waiter->switching_ns += cost_ns;
        waiter->switching_clock_ns = clock_ns;
    }
}

void waiter_wake(struct waiter *waiter, struct blame waker) {
    /* A timer's interrupt finds any thread running, and that one is not to blame. */
    bool is_sleep = waiter->call.depth > 0
                        ? waiter->call.site.kind == SYNC_SLEEP
                        : waiter->glimpse.clock_ns && waiter->glimpse.site.kind == SYNC_SLEEP;
    bool is_nobody = is_sleep || !waker.thread || waker.thread == waiter->thread;
    waiter->wake = is_nobody ? (struct blame){.clock_ns = waker.clock_ns} : waker;
}

void waiter_switch_in(struct waiter *waiter, uint64_t clock_ns) {
    if (waiter->whereabouts == WHEREABOUTS_RUNNING)
        return;
    close_stretch(waiter, clock_ns);
    /* This stands unless a hook knows better. */
    for (size_t i = waiter->parts.count; i-- > waiter->blamed_count;) {
        struct wait_part *part = &waiter->parts.items[i];
        if (part->wait.state == WAIT_BLOCKED && part->wait.end_ns > waiter->switched_ns)
            part->blame = waiter->wake;
        else
            break;
    }
    waiter->wake = (struct blame){0};
    move(waiter, clock_ns, WHEREABOUTS_RUNNING);
    if (waiter->call.depth == 0)
        finish_wait(waiter);
}

void waiter_sample(struct waiter *waiter, uint64_t clock_ns, uint32_t stack) {
    waiter->sample_stack = stack ?: waiter->sample_stack;
    if (stack && waiter->call.depth == 0)
        waiter->recent_samples[waiter->sample_count++ % WAIT_RECENT_SAMPLES] =
            (struct blame){waiter->thread, stack, clock_ns};
    if (waiter->whereabouts == WHEREABOUTS_UNKNOWN && waiter->call.depth == 0) {
        close_part(waiter, clock_ns);
        finish_wait(waiter);
        if (waiter->unexplained_ns >= (int64_t)LEAST_UNEXPLAINED_NS)
            write_unexplained(waiter, 0);
    }
}

void waiter_glimpse(struct waiter *waiter, uint64_t clock_ns, struct wait_site site) {
    if (waiter->call.depth > 0)
        return;
    const struct wait_site *old = &waiter->glimpse.site;
    if (waiter->whereabouts == WHEREABOUTS_UNKNOWN && waiter->glimpse.clock_ns &&
        (old->object != site.object || old->stack != site.stack)) {
        close_part(waiter, (waiter->glimpse.clock_ns + clock_ns) / 2);
        finish_wait(waiter);
    }
    waiter->glimpse.site = site;
    waiter->glimpse.clock_ns = clock_ns;
}

/* One is left for the wait that goes on. Their time is accounted for already, and a wait cannot do
 * without any. */
void waiter_count_blocks(struct waiter *waiter, uint64_t clock_ns, uint64_t count) {
    uint64_t span_ns = waiter->counted_ns ? clock_ns - waiter->counted_ns : 0;
    waiter->counted_ns = clock_ns;
    waiter->uncounted = MAX(waiter->uncounted + (int64_t)count, 0);
    if (waiter->uncounted > 1)
        write_wait(waiter, (struct record_wait){.end_ns = clock_ns,
                                                .duration_ns = 1,
                                                .state = WAIT_BLOCKED,
                                                .stack = waiter->glimpse.site.stack,
                                                .sync_object = waiter->glimpse.site.object,
                                                .count = (uint32_t)waiter->uncounted - 1,
                                                .span_ns = span_ns,
                                                .flags = WAIT_IS_SAMPLED});
}

void waiter_charge(struct waiter *waiter, uint64_t clock_ns, uint64_t ran_ns) {
    if (waiter->whereabouts == WHEREABOUTS_RUNNING)
        return;
    if (is_off_cpu(waiter))
        move(waiter, clock_ns, WHEREABOUTS_UNKNOWN);
    waiter->unexplained_ns -= (int64_t)ran_ns;
    switch_cost_correct(waiter->cost, -(int64_t)ran_ns);
    if (waiter->call.depth == 0) {
        close_part(waiter, clock_ns);
        return;
    }
    /* The thread runs now, so the time is put here, where its sample will be found in the spin.
     * Most of the first charge in a call may be for what came before it. */
    ran_ns = MIN(waiter->call.has_ticked ? ran_ns : MIN(ran_ns, NS_PER_US),
                 clock_ns - MIN(waiter->since_ns, clock_ns));
    waiter->call.has_ticked = true;
    close_part(waiter, clock_ns - ran_ns);
    if (may_spin(waiter) && ran_ns > 0)
        add_part(waiter, WAIT_SPINNING, waiter->call.site, clock_ns, ran_ns);
    waiter->since_ns += ran_ns;
    waiter->call.ran_ns += ran_ns;
    waiter->call.spun_ns += ran_ns;
    waiter->unexplained_ns += (int64_t)ran_ns;
}

void waiter_steal(struct waiter *waiter, uint64_t clock_ns, uint64_t stolen_ns) {
    if (waiter->whereabouts != WHEREABOUTS_RUNNING || clock_ns <= waiter->since_ns)
        return;
    switch_cost_correct(waiter->cost, (int64_t)stolen_ns);
    close_part(waiter, clock_ns - stolen_ns);
    add_part(waiter, WAIT_OFF_CPU, site_of_work(waiter, 0), clock_ns, clock_ns - waiter->since_ns);
    waiter->since_ns = clock_ns;
    if (waiter->call.depth == 0)
        finish_wait(waiter);
}

void waiter_lose_track(struct waiter *waiter, uint64_t clock_ns) {
    if (waiter->whereabouts != WHEREABOUTS_RUNNING)
        return;
    close_part(waiter, clock_ns);
    move(waiter, clock_ns, WHEREABOUTS_UNKNOWN);
}

void waiter_enter(struct waiter *waiter, uint64_t clock_ns, struct wait_site site) {
    close_part(waiter, clock_ns);
    finish_wait(waiter);
    waiter->call = (__typeof__(waiter->call)){.site = site, .depth = 1, .begin_ns = clock_ns};
}

void waiter_blame(struct waiter *waiter, uint64_t clock_ns, struct blame blame) {
    close_part(waiter, clock_ns);
    for (; waiter->blamed_count < waiter->parts.count; waiter->blamed_count++) {
        struct wait_part *part = &waiter->parts.items[waiter->blamed_count];
        if (part->wait.sync_object)
            part->blame = blame;
    }
    waiter->call.blame = blame;
}

void waiter_leave(struct waiter *waiter, uint64_t clock_ns, uint64_t ran_ns, bool was_cancelled) {
    close_part(waiter, clock_ns);
    if (waiter->call.blame.clock_ns && !was_cancelled)
        waiter_blame(waiter, clock_ns, waiter->call.blame);
    /* Those who held a lock meanwhile are still why the wait timed out. */
    size_t blamed_count = sync_kind_is_held(waiter->call.site.kind) ? waiter->blamed_count : 0;
    for (size_t i = 0; was_cancelled && i < waiter->parts.count; i++) {
        struct wait_part *part = &waiter->parts.items[i];
        part->wait.flags |= WAIT_WAS_CANCELLED;
        if (i >= blamed_count)
            part->blame = (struct blame){0};
    }
    waiter->call.ran_ns = MAX(waiter->call.ran_ns, ran_ns);
    finish_wait(waiter);
    waiter->call = (__typeof__(waiter->call)){0};
}

void waiter_settle(struct waiter *waiter, uint64_t clock_ns, uint64_t patience_ns) {
    uint64_t oldest_ns = waiter->since_ns;
    if (waiter->parts.count > 0)
        oldest_ns = waiter->parts.items[0].wait.end_ns - waiter->parts.items[0].wait.duration_ns;
    if (clock_ns >= waiter->since_ns) /* else the cost of its last switch may yet be cut down */
        write_switching_time(waiter);
    bool is_working = waiter->whereabouts == WHEREABOUTS_RUNNING && !may_spin(waiter);
    if (is_working || clock_ns < oldest_ns + patience_ns)
        return;
    bool is_unknown = waiter->whereabouts == WHEREABOUTS_UNKNOWN;
    close_part(waiter, is_unknown ? clock_ns - UNREPORTED_NS : clock_ns);
    write_ahead_of_blame(waiter);
    if (is_unknown)
        write_unexplained(waiter, UNREPORTED_NS);
}

void waiter_end(struct waiter *waiter, uint64_t clock_ns) {
    close_stretch(waiter, clock_ns);
    finish_wait(waiter);
    move(waiter, clock_ns, WHEREABOUTS_UNKNOWN);
    write_switching_time(waiter);
}
