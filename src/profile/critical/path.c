#include "profile/critical/path.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/critical/displacement.h"
#include "profile/moments.h"
#include "profile/profile.h"

/* A wait is a hiccup if waiter and blocker had been independent for so many times its length. */
enum { HICCUP_RATIO = 20 };
/* After so many hand-overs in that time, they count as dependent. */
enum { HICCUP_MAX_STEPS = 256 };

struct position {
    uint32_t thread; /* 0 before the start of the run */
    uint64_t time_ns;
};

/* Another thread let this one go on. */
struct handover {
    uint64_t time_ns;
    uint64_t wait_begin_ns;
    uint32_t blocker;
    bool is_displacement;
};

struct lane {
    size_t first, count; /* of the graph's handovers */
    size_t near;         /* where the last search ended */
    uint32_t origin;     /* the thread that it started from */
    uint64_t idle_ns;    /* as one of a runtime's own */
};

struct graph {
    const struct profile *profile;
    VECTOR(struct handover) handovers; /* by thread, then by time */
    struct lane *lanes;                /* by thread */
};

static void graph_deinit(struct graph *graph) {
    vector_deinit(&graph->handovers);
    free(graph->lanes);
}
DEFINE_AUTO_DEINIT(graph)

/* The parts of one wait are judged together, so `begin_ns` is that of the first. */
static void add_handover(struct graph *graph, const struct record_wait *wait, uint64_t begin_ns) {
    uint64_t time_ns = wait->end_ns - wait->ready_ns;
    if (!wait->blocker_thread || wait->blocker_thread == wait->thread || wait->span_ns ||
        begin_ns >= time_ns)
        return;
    /* What came during its wake-up held up nothing. */
    struct lane *lane = &graph->lanes[wait->thread];
    if (lane->count == 0)
        lane->first = graph->handovers.count;
    while (graph->handovers.count > lane->first &&
           vector_last(&graph->handovers)->time_ns > time_ns)
        graph->handovers.count--;
    vector_push(&graph->handovers, (struct handover){time_ns, begin_ns, wait->blocker_thread,
                                                     wait->state == WAIT_PREEMPTED});
    lane->count = graph->handovers.count - lane->first;
}

/* With CPU timers, there may be gaps between the parts of a blocked wait. */
static bool goes_on(const struct record_wait *wait, const struct record_wait *last) {
    return last && last->thread == wait->thread && wait->count == 0 &&
           wait->sync_object == last->sync_object &&
           (wait->end_ns - wait->duration_ns == last->end_ns ||
            (wait->state == WAIT_BLOCKED && last->state == WAIT_BLOCKED));
}

/* Drops the threads that have ended from a list by age, and returns the oldest if it is older. */
static uint32_t find_elder(const struct profile *profile, const uint32_t *next, uint32_t *oldest,
                           uint64_t time_ns) {
    while (*oldest && profile->threads.items[*oldest].end_ns < time_ns)
        *oldest = next[*oldest];
    return profile->threads.items[*oldest].begin_ns < time_ns ? *oldest : 0;
}

/* Where the recording does not say, it is the oldest living thread of its process, or of all. */
static void find_origins(struct graph *graph) {
    const struct profile *profile = graph->profile;
    const struct profile_thread *threads = profile->threads.items;
    size_t count = profile->threads.count;
    AUTO(free) struct moment *starts = NEW_ARRAY(struct moment, count);
    for (size_t id = 1; id < count; id++)
        starts[id] = (struct moment){threads[id].begin_ns, id};
    moments_sort(starts, count);
    AUTO(free) uint32_t *next = NEW_ARRAY(uint32_t, count);
    AUTO(free) uint32_t *next_in_process = NEW_ARRAY(uint32_t, count);
    AUTO(free) uint32_t *oldest_in_process = NEW_ARRAY(uint32_t, profile->processes.count);
    uint32_t oldest = 0;
    for (size_t i = count; i-- > 1;) {
        uint32_t id = starts[i].index;
        next[id] = oldest;
        next_in_process[id] = oldest_in_process[threads[id].process];
        oldest = oldest_in_process[threads[id].process] = id;
    }
    for (size_t i = 1; i < count; i++) {
        const struct profile_thread *thread = &threads[starts[i].index];
        uint32_t sibling = find_elder(profile, next_in_process, &oldest_in_process[thread->process],
                                      thread->begin_ns);
        uint32_t stranger = find_elder(profile, next, &oldest, thread->begin_ns);
        graph->lanes[starts[i].index].origin =
            thread->continues ?: thread->creator ?: sibling ?: stranger;
    }
}

static void graph_init(struct graph *graph, const struct profile *profile) {
    *graph = (struct graph){profile, .lanes = NEW_ARRAY(struct lane, profile->threads.count)};
    const struct record_wait *last = NULL;
    uint64_t begin_ns = 0;
    AUTO(map) struct map displacements = displacements_find(profile);
    vector_each (wait, &profile->waits) {
        begin_ns = goes_on(wait, last) ? begin_ns : wait->end_ns - wait->duration_ns;
        uint64_t next = wait->state == WAIT_PREEMPTED
                            ? map_get(&displacements, wait - profile->waits.items + 1)
                            : 0;
        struct record_wait blamed =
            next ? displacement_blame(wait, &profile->waits.items[next - 1]) : *wait;
        add_handover(graph, &blamed, begin_ns);
        if (profile->sync_objects.items[wait->sync_object].kind == SYNC_RUNTIME_IDLE)
            graph->lanes[wait->thread].idle_ns += wait->duration_ns;
        last = wait;
    }
    find_origins(graph);
}

/* The thread's last one that began before that time, or NULL. */
static const struct handover *handover_before(struct graph *graph, struct position at) {
    struct lane *lane = &graph->lanes[at.thread];
    if (lane->count == 0)
        return NULL;
    const struct handover *own = &graph->handovers.items[lane->first];
    size_t ended = lane->near =
        moments_before(own, sizeof *own, lane->count, lane->near, at.time_ns);
    /* A wake-up is noted a little after the waker has lost its CPU, and does not lead back. */
    if (ended < lane->count && own[ended].wait_begin_ns < at.time_ns && !own[ended].is_displacement)
        return &own[ended];
    return ended > 0 ? &own[ended - 1] : NULL;
}

/* Where the path comes from, which is never later. `cause` is NULL at the start of a thread. */
static struct position step_back(struct graph *graph, struct position at,
                                 const struct handover **cause) {
    const struct profile_thread *thread = &graph->profile->threads.items[at.thread];
    *cause = handover_before(graph, at);
    if (*cause)
        return (struct position){(*cause)->blocker, MIN((*cause)->time_ns, at.time_ns)};
    return (struct position){graph->lanes[at.thread].origin, MIN(thread->begin_ns, at.time_ns)};
}

/* Traces both threads back, the later first, to see whether their paths meet in time. */
static bool is_hiccup(struct graph *graph, struct position waiter, struct position blocker) {
    uint64_t reach_ns = HICCUP_RATIO * MIN(blocker.time_ns - waiter.time_ns, UINT64_MAX / 64);
    uint64_t floor_ns = waiter.time_ns > reach_ns ? waiter.time_ns - reach_ns : 0;
    for (int i = 0; i < HICCUP_MAX_STEPS && waiter.thread != blocker.thread; i++) {
        const struct handover *unused;
        struct position none = {0};
        struct position from_waiter = waiter.thread ? step_back(graph, waiter, &unused) : none;
        struct position from_blocker = blocker.thread ? step_back(graph, blocker, &unused) : none;
        if (MAX(from_waiter.time_ns, from_blocker.time_ns) < floor_ns)
            return true;
        if (!blocker.thread || from_waiter.time_ns > from_blocker.time_ns)
            waiter = from_waiter;
        else
            blocker = from_blocker;
    }
    return false;
}

/* Such a thread matters only while another waits for it, whatever it did before. */
static bool is_service(const struct graph *graph, uint32_t id) {
    const struct profile_thread *thread = &graph->profile->threads.items[id];
    return graph->lanes[id].idle_ns > (thread->end_ns - thread->begin_ns) / 2;
}

/* How long the threads of an exiting process may take to go. Each needs a CPU for that. */
static uint64_t exit_ns(const struct profile *profile) {
    return MAX(10 * NS_PER_MS, (profile->elapsed_ns - profile->begin_ns) / 50);
}

/* Whether its life ended in a wait that was no hiccup, for nobody that is known. */
static bool is_parked(const struct profile *profile, const struct record_wait *last_wait) {
    if (!last_wait || last_wait->blocker_thread || (last_wait->flags & WAIT_WAS_CANCELLED) ||
        profile->sync_objects.items[last_wait->sync_object].kind == SYNC_SLEEP ||
        last_wait->end_ns + exit_ns(profile) < profile->threads.items[last_wait->thread].end_ns)
        return false;
    const struct record_wait *first = last_wait;
    while (first > profile->waits.items && first->count == 0 && first[-1].thread == first->thread)
        first--;
    uint64_t length_ns = last_wait->end_ns - first->end_ns + first->duration_ns;
    return length_ns > (profile->elapsed_ns - profile->begin_ns) / HICCUP_RATIO;
}

/* The first thread of those that lasted to the end; but one that worked before a parked one. */
static uint32_t find_last_thread(const struct profile *profile) {
    size_t count = profile->threads.count;
    AUTO(free) size_t *last_waits = NEW_ARRAY(size_t, count); /* from 1 */
    for (size_t i = 0; i < profile->waits.count; i++)
        if (profile->waits.items[i].state == WAIT_BLOCKED)
            last_waits[profile->waits.items[i].thread] = i + 1;
    AUTO(free) bool *is_replaced = NEW_ARRAY(bool, count);
    AUTO(free) uint64_t *first_ns = NEW_ARRAY(uint64_t, count); /* its start, through execs */
    uint64_t end_ns = 0;
    for (uint32_t i = 1; i < count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        is_replaced[thread->continues] = true;
        first_ns[i] = thread->continues ? first_ns[thread->continues] : thread->begin_ns;
        end_ns = MAX(end_ns, thread->end_ns);
    }
    uint32_t best = 0;
    bool best_is_parked = true;
    for (uint32_t i = 1; i < count; i++) {
        if (is_replaced[i] || thread_is_stand_in(&profile->threads.items[i]) ||
            profile->threads.items[i].end_ns + exit_ns(profile) < end_ns)
            continue;
        bool parked =
            is_parked(profile, last_waits[i] ? &profile->waits.items[last_waits[i] - 1] : NULL);
        if (!best || (COMPARE(parked, best_is_parked) ?: COMPARE(first_ns[i], first_ns[best])) < 0)
            best = i, best_is_parked = parked;
    }
    return best;
}

static void add_segment(struct critical_path *path, struct position at, uint64_t begin_ns) {
    if (begin_ns >= at.time_ns)
        return;
    struct critical_segment *later = path->segments.count ? vector_last(&path->segments) : NULL;
    if (later && later->thread == at.thread && later->begin_ns == at.time_ns)
        later->begin_ns = begin_ns;
    else
        vector_push(&path->segments, (struct critical_segment){at.thread, begin_ns, at.time_ns});
}

static void walk_back(struct graph *graph, struct position at, struct critical_path *path) {
    AUTO(vector) VECTOR(struct position) returns = {0}; /* to waiters; the latest is last */
    uint64_t begin_ns = graph->profile->begin_ns;
    /* Threads that wait for each other at one moment, as in a deadlock, lead nowhere. */
    size_t idle_steps = 0;
    while (at.thread && at.time_ns > begin_ns) {
        const struct handover *cause;
        struct position from = step_back(graph, at, &cause);
        idle_steps = from.time_ns < at.time_ns ? 0 : idle_steps + 1;
        if (idle_steps > MIN(graph->profile->threads.count, HICCUP_MAX_STEPS)) {
            from = (struct position){cause ? at.thread : 0, cause ? cause->wait_begin_ns : 0};
            cause = NULL;
        }
        struct position back = returns.count ? *vector_last(&returns) : (struct position){0};
        if (back.thread && (from.time_ns <= back.time_ns || !from.thread)) {
            from = back;
            returns.count--;
        } else if (cause && cause->wait_begin_ns > back.time_ns) {
            struct position waiter = {at.thread, cause->wait_begin_ns};
            if (is_service(graph, from.thread) || is_hiccup(graph, waiter, from))
                vector_push(&returns, waiter);
        }
        add_segment(path, at, MAX(from.time_ns, begin_ns));
        at = from;
    }
}

void critical_path_trace(struct profile *profile) {
    struct critical_path *path = &profile->critical_path;
    path->last_thread = find_last_thread(profile);
    AUTO(graph) struct graph graph;
    graph_init(&graph, profile);
    walk_back(
        &graph,
        (struct position){path->last_thread, profile->threads.items[path->last_thread].end_ns},
        path);
    for (size_t i = 0, count = path->segments.count; i < count / 2; i++) {
        struct critical_segment early = path->segments.items[count - 1 - i];
        path->segments.items[count - 1 - i] = path->segments.items[i];
        path->segments.items[i] = early;
    }
}
