#include "collect/openmp/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/hooked.h"
#include "collect/openmp/teams.h"
#include "collect/waits/waits.h"

#include <inttypes.h>

extern const struct bytes embedded_openmp;

struct queued_event {
    struct team_event event;
    size_t number; /* in order of arrival */
};

/* An event is committed before any that it causes is timed. So once all threads have been read, the
 * events from before the reading began can be put in order, with no cause missing. */
struct openmp_process {
    struct teams *teams;
    VECTOR(struct queued_event) queue;
    size_t event_count;
    bool has_ended;
};

struct openmp_source {
    struct source source;
    struct session *session;
    struct source *hooked;
    struct instances instances;
    VECTOR(struct openmp_process *) processes;
    bool has_other_tool;
};

static void enqueue(struct openmp_source *openmp, struct hooked_process *hooked,
                    struct team_event event) {
    struct openmp_process *process = hooked->state;
    if (!process) {
        process = hooked->state = NEW(struct openmp_process);
        process->teams = teams_new(&openmp->instances, hooked->pid);
        vector_push(&openmp->processes, process);
    }
    vector_push(&process->queue, (struct queued_event){event, process->event_count++});
}

/* Without the innermost frames, as far as they are in one module. */
static uint32_t leave_runtime(const struct recorder *recorder, uint32_t stack) {
    uint32_t runtime = stack ? recorder_innermost_frame(recorder, stack).module : 0;
    while (stack && recorder_innermost_frame(recorder, stack).module == runtime)
        stack = recorder_innermost_frame(recorder, stack).parent;
    return stack;
}

static void on_message(void *context, struct hooked_thread *thread, uint32_t kind,
                       struct cursor *payload) {
    struct openmp_source *openmp = context;
    struct session *session = openmp->session;
    struct openmp_event in;
    cursor_copy(payload, &in, sizeof in);
    if (kind == OPENMP_SOURCE) {
        instances_describe(&openmp->instances, hooked_stack(thread, in.number),
                           cursor_bytes(payload, cursor_left(payload)));
        return;
    }
    openmp->has_other_tool |= kind == OPENMP_DECLINED;
    struct team_event event = {in.clock_ns,
                               in.cpu_time_ns,
                               in.object,
                               kind,
                               in.number,
                               hooked_thread_id(thread, in.clock_ns),
                               hooked_stack(thread, in.stack)};
    /* A time in the future would hold its event for ever. */
    if (!event.thread || in.clock_ns > session->steered_ns + 3600 * NS_PER_S)
        return;
    if (in.is_in_runtime)
        event.stack = leave_runtime(&session->recorder, event.stack);
    if (kind == OPENMP_OPEN)
        event.number = hooked_stack(thread, in.number);
    if (kind == OPENMP_WORKER_CLOCK)
        event.number =
            tasks_thread_at(&session->tasks, thread->process->pid, (pid_t)in.number, in.clock_ns);
    thread->state = openmp;
    enqueue(openmp, thread->process, event);
}

static void on_thread_end(void *context, struct hooked_thread *thread, uint64_t clock_ns) {
    if (thread->state && clock_ns)
        enqueue(context, thread->process,
                (struct team_event){clock_ns, .kind = HOOK_THREAD_END,
                                    .thread = hooked_thread_id(thread, clock_ns)});
}

static void on_process_end(void *context, struct hooked_process *hooked) {
    (void)context;
    if (hooked->state)
        ((struct openmp_process *)hooked->state)->has_ended = true;
}

static void on_stop(void *context, uint64_t dropped_count) {
    struct openmp_source *openmp = context;
    if (dropped_count > 0)
        session_warn(openmp->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%" PRIu64 " OpenMP events were lost, so the times of "
                                          "regions are incomplete",
                                          dropped_count),
                                "leave a CPU free for Attune, or use larger tasks and regions"));
    if (openmp->has_other_tool)
        session_warn(openmp->session,
                     error_hint(error_new(ERROR_FAILED, "OpenMP regions are unavailable, as the "
                                                        "program has an OMPT tool of its own"),
                                "run it without that tool: unset OMP_TOOL_LIBRARIES"));
}

static void on_free(void *context) { (void)context; }

static int compare_events(const void *left, const void *right) {
    const struct queued_event *a = left, *b = right;
    return COMPARE(a->event.clock_ns, b->event.clock_ns) ?: COMPARE(a->number, b->number);
}

static void handle_events(struct openmp_process *process, uint64_t before_ns) {
    vector_sort(&process->queue, compare_events);
    size_t kept = 0;
    vector_each (queued, &process->queue) {
        if (queued->event.clock_ns < before_ns)
            teams_handle(process->teams, &queued->event);
        else
            process->queue.items[kept++] = *queued;
    }
    process->queue.count = kept;
}

static void handle_processes(struct openmp_source *openmp) {
    size_t kept = 0;
    vector_each (entry, &openmp->processes) {
        struct openmp_process *process = *entry;
        handle_events(process, process->has_ended ? UINT64_MAX : openmp->session->steered_ns);
        if (!process->has_ended) {
            openmp->processes.items[kept++] = process;
            continue;
        }
        teams_free(process->teams, clock_now_ns());
        vector_deinit(&process->queue);
        free(process);
    }
    openmp->processes.count = kept;
}

static void gather(struct source *source) {
    struct source *hooked = ((struct openmp_source *)source)->hooked;
    hooked->gather(hooked);
}

static void drain(struct source *source) {
    struct openmp_source *openmp = (struct openmp_source *)source;
    openmp->hooked->drain(openmp->hooked);
    handle_processes(openmp);
}

static void settle(struct source *source) {
    struct openmp_source *openmp = (struct openmp_source *)source;
    openmp->hooked->settle(openmp->hooked);
    instances_write(&openmp->instances, openmp->session->steered_ns - SESSION_LATENESS_NS);
}

static void stop(struct source *source) {
    struct openmp_source *openmp = (struct openmp_source *)source;
    openmp->hooked->stop(openmp->hooked);
    handle_processes(openmp);
    instances_write(&openmp->instances, clock_now_ns());
}

static void free_source(struct source *source) {
    struct openmp_source *openmp = (struct openmp_source *)source;
    openmp->hooked->free(openmp->hooked);
    handle_processes(openmp);
    instances_deinit(&openmp->instances);
    vector_deinit(&openmp->processes);
    free(openmp);
}

struct source *openmp_source_open(struct session *session, struct target *target) {
    AUTO(free) struct openmp_source *openmp = NEW(struct openmp_source);
    *openmp = (struct openmp_source){
        {drain, settle, stop, free_source, .gather = gather}, session, .instances = {session}};
    bool needs_cpu_times = session->waits && !waits_has_witness(session->waits, "switches");
    struct error *error = hooked_source_open(
        session, target,
        (struct hooked_library){OPENMP_LIBRARY, OPENMP_VARIABLE, embedded_openmp, needs_cpu_times},
        (struct hooked_listener){openmp, on_message, on_thread_end, on_process_end, on_stop,
                                 on_free},
        &openmp->hooked);
    if (!error)
        return &MOVE(openmp)->source;
    session_warn(session, error_wrap(error, "OpenMP regions are unavailable"));
    return NULL;
}
