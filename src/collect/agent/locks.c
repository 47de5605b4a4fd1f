#include "collect/agent/locks.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/hooked.h"
#include "collect/waits/waits.h"
#include "wire/locks.h"

#include <inttypes.h>
#include <xxhash.h>

extern const struct bytes embedded_locks;

enum { MAX_REMEMBERED_OBJECTS = 1 << 16 }; /* in a process */
enum { SHORTEST_WAIT_NS = 1000 };          /* below this, the object was as good as free */

static const enum sync_kind sync_kinds[LOCKS_KIND_COUNT] = {
    [LOCKS_MUTEX] = SYNC_MUTEX,
    [LOCKS_RWLOCK] = SYNC_RWLOCK,
    [LOCKS_SPIN_LOCK] = SYNC_SPIN_LOCK,
    [LOCKS_CONDITION] = SYNC_CONDITION,
    [LOCKS_SEMAPHORE] = SYNC_SEMAPHORE,
    [LOCKS_BARRIER] = SYNC_BARRIER,
    [LOCKS_ONCE] = SYNC_ONCE,
    [LOCKS_FUTEX] = SYNC_FUTEX,
    [LOCKS_USER] = SYNC_USER,
    [LOCKS_THREAD] = SYNC_THREAD,
    [LOCKS_PROCESS] = SYNC_PROCESS,
    [LOCKS_SLEEP] = SYNC_SLEEP,
    [LOCKS_POLL] = SYNC_POLL,
    [LOCKS_SIGNAL] = SYNC_SIGNAL,
    [LOCKS_GIL] = SYNC_GIL,
    [LOCKS_IDLE] = SYNC_RUNTIME_IDLE,
};

/* A message, with ids of the trace. */
struct event {
    struct locks_event in;
    struct hooked_process *process;
    uint32_t thread, stack, birth;
    uint32_t identity;       /* which tells apart the objects that come and go at one address */
    const char *type, *name; /* from the program, or NULL; they last for the batch */
};

struct program {
    struct map objects; /* by kind and address: an object's id, and its identity */
    struct map waits;   /* by thread: when the one that it is in began, plus 1 */
};

/* The end of a wait that may yet go on. */
struct lapse {
    struct locks_leave in;
    uint32_t thread;
};

struct locks {
    struct session *session;
    struct event pending; /* the latest wait, which may yet prove too brief; thread 0 if none */
    /* Of objects whose waits have not been read yet. An object is known by its first waiter. */
    VECTOR(struct event) early_releases, early_holds;
    VECTOR(struct lapse) lapses;
    struct map resumed_ns; /* by thread: its CPU time in the earlier parts of its wait */
};

static struct program *program_of(struct hooked_process *process) {
    return process->state = process->state ?: NEW(struct program);
}

static uint64_t key_of(const struct event *event) {
    return event->in.address * LOCKS_KIND_COUNT + event->in.kind + 1;
}

/* 0 if it is new, or another has been made in its place. */
static uint32_t known_object(const struct event *event) {
    uint64_t known = map_get(&program_of(event->process)->objects, key_of(event));
    return !event->in.is_birth_known || (uint32_t)known == event->identity ? known >> 32 : 0;
}

static uint32_t add_object(struct locks *locks, const struct event *event) {
    struct session *session = locks->session;
    struct map *objects = &program_of(event->process)->objects;
    const struct process *process = &event->process->seen;
    if (map_get(objects, key_of(event)))
        waits_forget_object(session->waits, process, event->in.address);
    bool is_users = event->in.kind == LOCKS_USER; /* the program may rename it */
    uint32_t id =
        waits_find_object(session->waits, process,
                          (struct record_sync_object){.address = event->in.address,
                                                      .type = is_users ? NULL : event->type,
                                                      .name = is_users ? NULL : event->name,
                                                      .kind = sync_kinds[event->in.kind],
                                                      .stack = event->birth ?: event->stack,
                                                      .was_made_there = event->birth != 0});
    if (id && is_users && event->type && (*event->type || *event->name))
        waits_define_object(session->waits, (struct record_sync_object){
                                                id, process->id, event->in.address, event->type,
                                                event->name, SYNC_USER, event->stack});
    if (objects->count == MAX_REMEMBERED_OBJECTS) {
        map_deinit(objects);
        *objects = (struct map){0};
    }
    map_put(objects, key_of(event), (uint64_t)id << 32 | event->identity);
    return id;
}

static void pass_on_pending(struct locks *locks) {
    const struct event *event = &locks->pending;
    if (event->thread)
        waits_enter(locks->session->waits, event->thread, event->in.clock_ns,
                    known_object(event) ?: add_object(locks, event), event->stack);
    locks->pending.thread = 0;
}

/* A lock matters only while its holder is still in the wait, and once somebody has waited for it.
 */
static void pass_on_holds(struct locks *locks) {
    size_t kept_count = 0;
    vector_each (hold, &locks->early_holds) {
        if (map_get(&program_of(hold->process)->waits, hold->thread) != hold->in.clock_ns + 1)
            continue;
        uint32_t object = known_object(hold);
        if (object)
            waits_hold(locks->session->waits, hold->thread, hold->in.clock_ns, object, hold->stack);
        else
            locks->early_holds.items[kept_count++] = *hold;
    }
    locks->early_holds.count = kept_count;
}

/* If an object is still unknown, its first wait was too brief or comes in a later batch: a
 * condition's waiter tells of its wait for the mutex only once it runs again. */
static void pass_on_releases(struct locks *locks, const struct hooked_process *ended) {
    uint64_t now_ns = clock_now_ns();
    size_t kept_count = 0;
    vector_each (event, &locks->early_releases) {
        uint32_t object = known_object(event);
        if (object)
            waits_release(locks->session->waits, event->thread, event->in.clock_ns, object,
                          event->stack);
        else if (event->process != ended && now_ns - event->in.clock_ns < SESSION_LATENESS_NS)
            locks->early_releases.items[kept_count++] = *event;
    }
    locks->early_releases.count = kept_count;
}

static void pass_on_leave(struct locks *locks, uint32_t thread, struct locks_leave in) {
    in.ran_ns += map_get(&locks->resumed_ns, thread);
    map_remove(&locks->resumed_ns, thread);
    waits_leave(locks->session->waits, thread, in.clock_ns, in.ran_ns, in.was_cancelled);
}

static void pass_on_lapses(struct locks *locks, uint64_t before_ns) {
    size_t kept_count = 0;
    vector_each (lapse, &locks->lapses)
        if (lapse->in.clock_ns < before_ns)
            pass_on_leave(locks, lapse->thread, lapse->in);
        else
            locks->lapses.items[kept_count++] = *lapse;
    locks->lapses.count = kept_count;
}

/* Whether the wait is the thread's last one, which goes on. */
static bool resume(struct locks *locks, const struct event *event) {
    vector_each (lapse, &locks->lapses) {
        if (lapse->thread != event->thread)
            continue;
        uint64_t ran_ns = map_get(&locks->resumed_ns, lapse->thread) + lapse->in.ran_ns;
        if (!event->in.resumes)
            pass_on_leave(locks, lapse->thread, lapse->in);
        else if (ran_ns > 0)
            map_put(&locks->resumed_ns, lapse->thread, ran_ns);
        *lapse = locks->lapses.items[--locks->lapses.count];
        return event->in.resumes;
    }
    return false;
}

static void finish_batch(void *context) {
    struct locks *locks = context;
    pass_on_pending(locks);
    pass_on_lapses(locks, clock_now_ns() - SESSION_LATENESS_NS / 2);
    pass_on_releases(locks, NULL);
    pass_on_holds(locks);
}

static bool read_event(struct hooked_thread *thread, struct cursor *payload, struct event *out) {
    *out = (struct event){.process = thread->process};
    cursor_copy(payload, &out->in, sizeof out->in);
    out->thread = hooked_thread_id(thread, out->in.clock_ns);
    out->stack = hooked_stack(thread, out->in.stack);
    out->birth = out->in.is_birth_known ? hooked_stack(thread, out->in.birth) : 0;
    out->identity = out->birth ?: out->in.serial;
    if (cursor_left(payload) > 0) {
        out->type = cursor_string(payload);
        out->name = cursor_string(payload);
        if (payload->failed)
            return false;
        out->identity = XXH3_64bits(out->type, out->name + strlen(out->name) - out->type);
        out->in.is_birth_known = true;
    }
    return out->thread && out->in.kind < LOCKS_KIND_COUNT && out->in.clock_ns <= INT64_MAX &&
           !payload->failed;
}

static void enter(struct locks *locks, const struct event *event) {
    struct map *waits = &program_of(event->process)->waits;
    pass_on_pending(locks);
    if (map_get(waits, event->thread)) /* the end of the last one was dropped */
        pass_on_leave(locks, event->thread,
                      (struct locks_leave){event->in.clock_ns, .was_cancelled = true});
    map_put(waits, event->thread, event->in.clock_ns + 1);
    if (!resume(locks, event))
        locks->pending = *event;
}

static void leave(struct locks *locks, struct hooked_thread *thread, struct cursor *payload) {
    struct locks_leave in;
    cursor_copy(payload, &in, sizeof in);
    struct map *waits = &program_of(thread->process)->waits;
    uint32_t id = hooked_thread_id(thread, in.clock_ns);
    if (!id || !map_get(waits, id))
        return;
    map_remove(waits, id);
    const struct event *pending = &locks->pending;
    /* The last to reach a barrier does not wait, but is the one to blame. */
    if (pending->thread == id && in.clock_ns - pending->in.clock_ns < SHORTEST_WAIT_NS &&
        pending->in.kind != LOCKS_BARRIER) {
        locks->pending.thread = 0;
        return;
    }
    pass_on_pending(locks);
    if (in.may_resume)
        vector_push(&locks->lapses, (struct lapse){in, id});
    else
        pass_on_leave(locks, id, in);
}

static void on_message(void *context, struct hooked_thread *thread, uint32_t kind,
                       struct cursor *payload) {
    struct locks *locks = context;
    struct event event;
    if (kind == LOCKS_LEAVE) {
        leave(locks, thread, payload);
    } else if (kind == LOCKS_ENTER && read_event(thread, payload, &event)) {
        enter(locks, &event);
    } else if (kind == LOCKS_HOLD && read_event(thread, payload, &event)) {
        vector_push(&locks->early_holds, event);
    } else if (kind == LOCKS_RELEASE && read_event(thread, payload, &event)) {
        uint32_t object = known_object(&event);
        if (object)
            waits_release(locks->session->waits, event.thread, event.in.clock_ns, object,
                          event.stack);
        else
            vector_push(&locks->early_releases, event);
    }
}

static void on_process_began(void *context) {
    struct locks *locks = context;
    waits_add_witness(locks->session->waits, "hooks");
}

static void on_process_ended(void *context, struct hooked_process *process) {
    struct program *program = program_of(process);
    finish_batch(context);
    pass_on_releases(context, process);
    map_deinit(&program->waits);
    map_deinit(&program->objects);
    *program = (struct program){0};
    pass_on_holds(context); /* which drops those of this process */
    free(program);
}

static void on_stopped(void *context, uint64_t dropped_count) {
    struct locks *locks = context;
    pass_on_lapses(locks, UINT64_MAX);
    if (dropped_count > 0)
        session_warn(locks->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%" PRIu64 " reports of waits were dropped, so some "
                                          "waits lack their object and blocker or have another's",
                                          dropped_count),
                                "leave Attune a CPU of its own"));
}

static void free_locks(void *context) {
    struct locks *locks = context;
    vector_deinit(&locks->early_releases);
    vector_deinit(&locks->early_holds);
    vector_deinit(&locks->lapses);
    map_deinit(&locks->resumed_ns);
    free(locks);
}

struct source *locks_source_open(struct session *session, struct target *target) {
    bool has_switches = waits_has_witness(session->waits, "switches");
    struct locks *locks = NEW(struct locks);
    locks->session = session;
    struct source *source = NULL;
    struct error *error = hooked_source_open(
        session, target,
        (struct hooked_library){LOCKS_LIBRARY, LOCKS_VARIABLE, embedded_locks, !has_switches},
        (struct hooked_listener){locks, on_message, .process_began = on_process_began,
                                 .process_ended = on_process_ended, .stopped = on_stopped,
                                 .free = free_locks, .drained = finish_batch},
        &source);
    if (error) {
        free_locks(locks);
        session_warn(session, error_wrap(error, "waits have no blockers"));
    }
    return source;
}
