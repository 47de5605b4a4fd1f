#include "collect/openmp/teams.h"

#include "base/memory.h"
#include "collect/waits/waits.h"

enum { MAX_NESTING = 1 << 12 }; /* of teams, and of waits within tasks */

struct pending_wait {
    uint32_t kind; /* the message that began it, or 0 for none */
    uint32_t object, stack;
};

/* A thread in a team. */
struct member {
    struct team *team;
    struct team_thread *thread;
    uint64_t joined_ns;
    uint64_t imbalance_ns, lock_ns;
    uint32_t barrier_count; /* that it has passed */
};

struct team {
    uint64_t begin_ns;
    uint32_t stack, body; /* `body` has one frame, or is 0 */
    uint32_t size, flags;
    uint32_t arrivals[2]; /* at the even and the odd barriers, since one may be left late */
    uint32_t task_wait_count;
    uint32_t barrier, tasks;         /* sync objects, once they are needed */
    VECTOR(struct member *) members; /* the opener first */
};

struct team_thread {
    uint32_t id;
    bool has_ended;
    uint64_t clock_ns, cpu_time_ns; /* of its latest event */
    struct pending_wait wait;
    uint64_t wait_begin_ns, wait_cpu_time_ns;
    VECTOR(struct member *) memberships;     /* the innermost last */
    VECTOR(struct pending_wait) interrupted; /* by the tasks that it runs */
};

struct teams {
    struct instances *instances;
    struct session *session;
    pid_t pid;
    struct map open, threads; /* by their ids */
    struct interner object_keys;
    VECTOR(uint32_t) objects;
    uint32_t idle_object;
};

struct teams *teams_new(struct instances *instances, pid_t pid) {
    struct teams *teams = NEW(struct teams);
    *teams = (struct teams){instances, instances->session, pid};
    return teams;
}

static struct member *innermost(const struct team_thread *thread) {
    return thread->memberships.count > 0 ? *vector_last(&thread->memberships) : NULL;
}

/* `owner` tells apart the objects of teams that are open at once at the same place. */
static uint32_t find_object(struct teams *teams, const struct team_thread *thread,
                            struct record_sync_object object, uint64_t owner) {
    if (!teams->session->waits)
        return 0;
    uint64_t key[] = {object.kind, (uintptr_t)object.name, object.address, owner};
    bool is_new;
    uint32_t id = interner_add(&teams->object_keys, bytes_of(key, sizeof key), &is_new);
    if (!is_new)
        return teams->objects.items[id - 1];
    struct tasks *tasks = &teams->session->tasks;
    const struct process *process =
        object.address ? tasks_find_code(tasks, teams->pid, object.address) : NULL;
    object.process = tasks_life(tasks, thread->id)->process;
    vector_push(&teams->objects, process ? waits_find_object(teams->session->waits, process, object)
                                         : waits_define_object(teams->session->waits, object));
    return *vector_last(&teams->objects);
}

static uint32_t find_lock(struct teams *teams, const struct team_thread *thread,
                          const struct team_event *event) {
    static const char *const names[] = {"", "critical", "ordered", "atomic"};
    bool is_nameless = event->object < OPENMP_NAMELESS_END;
    return find_object(teams, thread,
                       (struct record_sync_object){.kind = SYNC_OPENMP_LOCK,
                                                   .address = is_nameless ? 0 : event->object,
                                                   .name = names[is_nameless ? event->object : 0],
                                                   .stack = event->stack},
                       0);
}

static uint32_t find_team_object(struct teams *teams, struct team *team, bool is_for_tasks) {
    uint32_t *id = is_for_tasks ? &team->tasks : &team->barrier;
    const struct team_thread *opener = team->members.items[0]->thread;
    if (!*id)
        *id = find_object(teams, opener,
                          (struct record_sync_object){.kind = SYNC_OPENMP_BARRIER,
                                                      .name = is_for_tasks ? "taskwait" : "",
                                                      .stack = team->stack},
                          map_pair(opener->id, team->body ?: team->stack));
    return *id;
}

static void release(struct teams *teams, const struct team_thread *thread, uint32_t object,
                    uint32_t stack) {
    if (object)
        waits_release(teams->session->waits, thread->id, thread->clock_ns, object, stack);
}

static void end_wait(struct teams *teams, struct team_thread *thread) {
    struct member *member = innermost(thread);
    if (!thread->wait.kind)
        return;
    if (member) {
        *(thread->wait.kind == OPENMP_LOCK_WAIT ? &member->lock_ns : &member->imbalance_ns) +=
            thread->clock_ns - thread->wait_begin_ns;
        member->team->task_wait_count -= thread->wait.kind == OPENMP_TASK_WAIT;
    }
    if (thread->wait.object)
        waits_leave(teams->session->waits, thread->id, thread->clock_ns,
                    thread->cpu_time_ns - thread->wait_cpu_time_ns, false);
    thread->wait = (struct pending_wait){0};
}

static void begin_wait(struct teams *teams, struct team_thread *thread, struct pending_wait wait) {
    end_wait(teams, thread);
    thread->wait = wait;
    thread->wait_begin_ns = thread->clock_ns;
    thread->wait_cpu_time_ns = thread->cpu_time_ns;
    if (wait.object)
        waits_enter(teams->session->waits, thread->id, thread->clock_ns, wait.object, wait.stack);
    if (innermost(thread))
        innermost(thread)->team->task_wait_count += wait.kind == OPENMP_TASK_WAIT;
}

/* What a thread that reaches the end of its team was running. */
static uint32_t stack_of_body(struct teams *teams, const struct team *team) {
    struct recorder *recorder = &teams->session->recorder;
    if (!team->body)
        return team->stack;
    struct recorded_frame frame = recorder_innermost_frame(recorder, team->body);
    return recorder_push_frame(recorder, team->stack, frame.module, frame.offset);
}

/* The last thread to arrive lets the others go. One that ends a task there arrives anew. */
static void wait_in_team(struct teams *teams, struct team_thread *thread, uint32_t kind,
                         uint32_t stack) {
    struct member *member = innermost(thread);
    if (!member)
        return;
    struct team *team = member->team;
    uint32_t object = find_team_object(teams, team, kind == OPENMP_TASK_WAIT);
    if (kind == OPENMP_BARRIER && ++team->arrivals[member->barrier_count % 2] >= team->size &&
        object && team->size > 1)
        release(teams, thread, object,
                stack && stack != team->stack ? stack : stack_of_body(teams, team));
    begin_wait(teams, thread, (struct pending_wait){kind, object, stack ?: team->stack});
}

static void leave_wait(struct teams *teams, struct team_thread *thread, bool is_over) {
    struct member *member = innermost(thread);
    if (!member && thread->wait.kind != OPENMP_LOCK_WAIT) /* it is idle until it joins a team */
        return;
    if (member && thread->wait.kind == OPENMP_BARRIER) {
        member->team->arrivals[member->barrier_count % 2]--;
        member->barrier_count += is_over;
    }
    end_wait(teams, thread);
}

static void end_task(struct teams *teams, struct team_thread *thread) {
    struct member *member = innermost(thread);
    if (thread->interrupted.count == 0)
        return;
    struct pending_wait wait = thread->interrupted.items[--thread->interrupted.count];
    if (member && member->team->task_wait_count > 0)
        release(teams, thread, member->team->tasks, wait.stack);
    if (wait.kind == OPENMP_BARRIER || wait.kind == OPENMP_TASK_WAIT)
        wait_in_team(teams, thread, wait.kind, wait.stack);
}

static void add_member(struct teams *teams, struct team *team, struct team_thread *thread) {
    end_wait(teams, thread);
    struct member *member = NEW(struct member);
    *member = (struct member){team, thread, MAX(thread->clock_ns, team->begin_ns)};
    vector_push(&team->members, member);
    vector_push(&thread->memberships, member);
}

static void open_team(struct teams *teams, struct team_thread *thread,
                      const struct team_event *event) {
    if (map_get(&teams->open, event->object) || thread->memberships.count >= MAX_NESTING)
        return;
    struct team *team = NEW(struct team);
    *team = (struct team){thread->clock_ns, event->stack, event->number,
                          .flags = innermost(thread) ? REGION_IS_NESTED : 0};
    map_put_pointer(&teams->open, event->object, team);
    add_member(teams, team, thread);
    release(teams, thread, teams->idle_object, event->stack);
}

static void join_team(struct teams *teams, struct team_thread *thread,
                      const struct team_event *event) {
    struct team *team = map_get_pointer(&teams->open, event->object);
    if (!team || thread->memberships.count >= MAX_NESTING)
        return;
    team->size = event->number;
    if (!innermost(thread) || innermost(thread)->team != team)
        add_member(teams, team, thread);
    innermost(thread)->imbalance_ns = thread->clock_ns - MIN(thread->clock_ns, team->begin_ns);
}

static void remove_member(struct teams *teams, struct member *member, uint64_t clock_ns) {
    struct team_thread *thread = member->thread;
    thread->clock_ns = MAX(thread->clock_ns, clock_ns);
    if (innermost(thread) == member)
        end_wait(teams, thread);
    size_t kept = 0;
    vector_each (other, &thread->memberships)
        if (*other != member)
            thread->memberships.items[kept++] = *other;
    thread->memberships.count = kept;
}

static void close_team(struct teams *teams, struct team *team, uint64_t clock_ns, uint32_t schedule,
                       bool do_workers_stay) {
    uint32_t region = instances_region(teams->instances, team->body ?: team->stack, schedule);
    const struct team_thread *opener = team->members.items[0]->thread;
    clock_ns = MAX(clock_ns, team->begin_ns + 1);
    vector_each (entry, &team->members) {
        AUTO(free) struct member *member = *entry;
        struct team_thread *thread = member->thread;
        remove_member(teams, member, clock_ns);
        instances_add(teams->instances,
                      (struct record_region_part){
                          clock_ns, clock_ns - MIN(member->joined_ns, clock_ns - 1),
                          clock_ns - team->begin_ns, region, thread->id, opener->id, team->stack, 1,
                          MAX(team->size, 1), member->imbalance_ns, member->lock_ns, team->flags});
        if (thread == opener || innermost(thread) || thread->has_ended || !do_workers_stay)
            continue;
        if (!teams->idle_object)
            teams->idle_object = find_object(
                teams, thread,
                (struct record_sync_object){.kind = SYNC_OPENMP_IDLE, .name = "worker"}, 0);
        begin_wait(teams, thread, (struct pending_wait){OPENMP_CLOSE, teams->idle_object});
    }
    vector_deinit(&team->members);
    free(team);
}

static struct team_thread *find_thread(struct teams *teams, uint32_t id) {
    struct team_thread *thread = map_get_pointer(&teams->threads, id);
    if (!thread) {
        thread = NEW(struct team_thread);
        thread->id = id;
        map_put_pointer(&teams->threads, id, thread);
    }
    return thread;
}

static void free_thread(struct team_thread *thread) {
    vector_deinit(&thread->memberships);
    vector_deinit(&thread->interrupted);
    free(thread);
}

/* A nested team's worker may end before its team closes. The rest is still imbalance. */
static void end_thread(struct teams *teams, struct team_thread *thread) {
    uint32_t kind = thread->wait.kind;
    end_wait(teams, thread);
    if (innermost(thread)) {
        thread->has_ended = true;
        begin_wait(teams, thread, (struct pending_wait){kind});
        return;
    }
    map_remove(&teams->threads, thread->id);
    free_thread(thread);
}

void teams_handle(struct teams *teams, const struct team_event *event) {
    bool is_of_other = event->kind == OPENMP_WORKER_CLOCK;
    struct team_thread *thread = is_of_other ? map_get_pointer(&teams->threads, event->number)
                                             : find_thread(teams, event->thread);
    if (!thread)
        return;
    thread->clock_ns = MAX(thread->clock_ns, event->clock_ns);
    thread->cpu_time_ns = MAX(thread->cpu_time_ns, event->cpu_time_ns);
    switch (event->kind) {
    case OPENMP_OPEN:
        open_team(teams, thread, event);
        break;
    case OPENMP_JOIN:
        join_team(teams, thread, event);
        break;
    case OPENMP_CLOSE: {
        struct team *team = map_get_pointer(&teams->open, event->object);
        map_remove(&teams->open, event->object);
        if (team)
            close_team(teams, team, thread->clock_ns, event->number, true);
        break;
    }
    case OPENMP_BARRIER:
    case OPENMP_TASK_WAIT:
        wait_in_team(teams, thread, event->kind, event->stack);
        break;
    case OPENMP_LOCK_WAIT:
        begin_wait(
            teams, thread,
            (struct pending_wait){event->kind, find_lock(teams, thread, event), event->stack});
        break;
    case OPENMP_RESUME:
        leave_wait(teams, thread, true);
        break;
    case OPENMP_TASK_BEGIN:
        if (thread->interrupted.count < MAX_NESTING)
            vector_push(&thread->interrupted, thread->wait);
        leave_wait(teams, thread, false);
        break;
    case OPENMP_TASK_END:
        end_task(teams, thread);
        break;
    case OPENMP_RELEASE:
        release(teams, thread, find_lock(teams, thread, event), event->stack);
        break;
    case HOOK_THREAD_END:
        end_thread(teams, thread);
        break;
    default:
        break;
    }
}

void teams_free(struct teams *teams, uint64_t clock_ns) {
    struct session *session = teams->session;
    map_each (entry, &teams->open) {
        struct team *team = entry->pointer;
        uint64_t end_ns = tasks_life(&session->tasks, team->members.items[0]->thread->id)->end_ns;
        /* Their waits end with the threads, which the waits know of. */
        vector_each (member, &team->members)
            (*member)->thread->wait.object = 0;
        close_team(teams, team, end_ns ? session->recorder.origin_ns + end_ns : clock_ns, 0, false);
    }
    map_each (entry, &teams->threads)
        free_thread(entry->pointer);
    map_deinit(&teams->open);
    map_deinit(&teams->threads);
    interner_deinit(&teams->object_keys);
    vector_deinit(&teams->objects);
    free(teams);
}
