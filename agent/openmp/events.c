#include "openmp/events.h"

#include "base/macros.h"
#include "system.h"

enum { MAX_DEPTH = 64, MAX_HELD = 8, CROWD_COUNT = 1021, MAX_WORKERS = 8192 };

struct held_lock {
    uintptr_t lock;
    uint32_t depth;
    bool is_in_runtime;
    struct hook_kept_caller taker;
};

struct thread_state {
    uint32_t depth; /* of the teams that it has open */
    bool is_waiting, waits_for_lock;
    uintptr_t requested;
    pid_t tid;
    struct thread_state *_Atomic next_worker;
    const char *described[HOOK_STACK_SLOTS + 1]; /* the source last sent for each slot */
    struct held_lock held[MAX_HELD];
    struct team teams[MAX_DEPTH];
};

const size_t hook_thread_size = sizeof(struct thread_state);
const struct preloaded_library preloaded_library = {OPENMP_LIBRARY, OPENMP_VARIABLE, hook_retire};

/* How many threads hold or want the locks of each hash. A critical section cannot be tried, so this
 * is how contention shows. Locks that share a hash cost only a report of a wait of no length. */
static struct { _Alignas(64) _Atomic uint32_t count; } crowds[CROWD_COUNT];

static void leave(struct hook_thread *const *thread) {
    if (*thread)
        hook_leave(*thread);
}

/* Declares `thread` and `state` for the rest of a function, or returns from it. */
#define ENTER(...)                                                                                 \
    __attribute__((cleanup(leave))) struct hook_thread *thread = hook_enter();                     \
    if (!thread)                                                                                   \
        return __VA_ARGS__;                                                                        \
    __attribute__((unused)) struct thread_state *state = hook_thread_state(thread)

static void send_event(struct hook_thread *thread, enum openmp_message kind,
                       struct openmp_event event) {
    event.clock_ns = hook_clock_ns();
    if (hook_setting() && kind != OPENMP_WORKER_CLOCK) {
        event.cpu_time_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        /* That call invites preemption, which must not count as the program's work. */
        if (kind == OPENMP_JOIN || kind == OPENMP_RESUME || kind == OPENMP_TASK_BEGIN)
            event.clock_ns = hook_clock_ns();
    }
    channel_send(&thread->writer, kind, &event, sizeof event);
}

static struct openmp_event event_at(struct hook_thread *thread, struct site site, uint64_t object) {
    return (struct openmp_event){.object = object,
                                 .stack = site.caller.ip ? hook_stack(thread, site.caller) : 0,
                                 .is_in_runtime = site.is_in_runtime};
}

static uint32_t slot_of_body(struct hook_thread *thread, void (*body)(void *)) {
    return body ? hook_call_site(thread, (uintptr_t)body + 1) : 0;
}

static void send_source(struct hook_thread *thread, uint32_t body, const char *source) {
    size_t length = strnlen(source, WIRE_MAX_PAYLOAD - sizeof(struct openmp_event));
    struct openmp_event *event =
        channel_reserve(&thread->writer, OPENMP_SOURCE, sizeof *event + length);
    if (event) {
        *event = (struct openmp_event){.number = body};
        memcpy(event + 1, source, length);
        channel_commit(&thread->writer);
    }
}

struct team *team_open(struct opening opening) {
    static _Atomic uint64_t team_count;
    ENTER(NULL);
    if (state->depth++ >= MAX_DEPTH)
        return NULL;
    struct team *team = &state->teams[state->depth - 1];
    *team = (struct team){.body = opening.body,
                          .id = ++team_count,
                          .schedule = opening.schedule,
                          .was_waiting = state->is_waiting};
    slot_of_body(thread, team->body); /* now, so that it cannot take the slot of the stack */
    struct openmp_event event = event_at(thread, opening.site, team->id);
    event.number = slot_of_body(thread, team->body);
    if (opening.source && state->described[event.number] != opening.source) {
        state->described[event.number] = opening.source;
        send_source(thread, event.number, opening.source);
    }
    send_event(thread, OPENMP_OPEN, event);
    return team;
}

void team_join(struct team *team, uint32_t size) {
    ENTER();
    state->is_waiting = false;
    if (hook_setting() && state->depth == 0) {
        state->tid = SYSTEM_CALL(gettid);
        state->next_worker = atomic_exchange(&team->workers, state);
    }
    send_event(thread, OPENMP_JOIN, (struct openmp_event){.object = team->id, .number = size});
}

/* A worker cannot tell when its wait at the team's end turns into one for the next team. Threads'
 * states stay mapped, so the list is safe to follow even if one has moved on. */
static void send_worker_clocks(struct hook_thread *thread, const struct team *team) {
    enum { SCHEDULER_CLOCK_OF_THREAD = 6 };
    const struct thread_state *worker = team->workers;
    for (size_t i = 0; worker && i < MAX_WORKERS; i++, worker = worker->next_worker) {
        clockid_t clock = (clockid_t)(~(uint32_t)worker->tid << 3 | SCHEDULER_CLOCK_OF_THREAD);
        send_event(thread, OPENMP_WORKER_CLOCK,
                   (struct openmp_event){.cpu_time_ns = system_clock_ns(clock),
                                         .object = team->id,
                                         .number = worker->tid});
    }
}

void team_close(void) {
    ENTER();
    if (state->depth == 0 || --state->depth >= MAX_DEPTH)
        return;
    const struct team *team = &state->teams[state->depth];
    state->is_waiting = team->was_waiting;
    send_worker_clocks(thread, team);
    send_event(thread, OPENMP_CLOSE,
               (struct openmp_event){.object = team->id, .number = team->schedule});
}

void team_note_schedule(enum openmp_schedule schedule) {
    ENTER();
    if (state->depth > 0 && state->depth <= MAX_DEPTH)
        state->teams[state->depth - 1].schedule = schedule;
}

void wait_begin(enum openmp_message kind, struct site site) {
    ENTER();
    state->is_waiting = true;
    send_event(thread, kind, event_at(thread, site, 0));
}

void wait_end(void) {
    ENTER();
    state->is_waiting = false;
    send_event(thread, OPENMP_RESUME, (struct openmp_event){0});
}

bool task_begin(void) {
    ENTER(false);
    if (!state->is_waiting)
        return false;
    state->is_waiting = false;
    send_event(thread, OPENMP_TASK_BEGIN, (struct openmp_event){0});
    return true;
}

void task_end(void) {
    ENTER();
    state->is_waiting = true;
    send_event(thread, OPENMP_TASK_END, (struct openmp_event){0});
}

static _Atomic uint32_t *crowd_of(uintptr_t lock) { return &crowds[lock % CROWD_COUNT].count; }

/* With `lock` 0, a free entry. */
static struct held_lock *find_held(struct thread_state *state, uintptr_t lock) {
    for (struct held_lock *held = state->held; held < state->held + MAX_HELD; held++)
        if (held->lock == lock)
            return held;
    return NULL;
}

void lock_request(uintptr_t lock, struct site site) {
    ENTER();
    if (find_held(state, lock))
        return;
    state->requested = lock;
    /* An ordered section also waits for threads that have not asked for it yet. */
    state->waits_for_lock = atomic_fetch_add(crowd_of(lock), 1) > 0 || lock == OPENMP_ORDERED;
    if (state->waits_for_lock)
        send_event(thread, OPENMP_LOCK_WAIT, event_at(thread, site, lock));
}

void lock_acquired(uintptr_t lock, struct site site) {
    ENTER();
    struct held_lock *held = find_held(state, lock);
    if (held) {
        held->depth++;
        return;
    }
    if (state->requested != lock)
        atomic_fetch_add(crowd_of(lock), 1);
    else if (state->waits_for_lock)
        send_event(thread, OPENMP_RESUME, (struct openmp_event){0});
    state->requested = 0;
    held = find_held(state, 0);
    if (!held) {
        atomic_fetch_sub(crowd_of(lock), 1);
        return;
    }
    held->lock = lock;
    held->depth = 1;
    held->is_in_runtime = site.is_in_runtime;
    hook_keep_caller(thread, site.caller, &held->taker);
}

void lock_release(uintptr_t lock, struct site site) {
    ENTER();
    struct held_lock *held = find_held(state, lock);
    if (!held || --held->depth > 0)
        return;
    held->lock = 0;
    if (atomic_fetch_sub(crowd_of(lock), 1) > 1)
        send_event(
            thread, OPENMP_RELEASE,
            (struct openmp_event){.object = lock,
                                  .stack = hook_kept_stack(thread, &held->taker, site.caller),
                                  .is_in_runtime = held->is_in_runtime});
}

void report_other_tool(void) {
    ENTER();
    send_event(thread, OPENMP_DECLINED, (struct openmp_event){0});
}
