#include "collect/agent/timers.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/obstacle.h"
#include "collect/agent/sampler.h"
#include "collect/machine.h"
#include "collect/memory/stalls.h"
#include "collect/time/ledger.h"
#include "collect/waits/waits.h"

struct timer_source {
    struct source source;
    struct session *session;
    const struct target *target;
    struct sampler *sampler;
    struct ledger *ledger;
    uint64_t interval_ns;
    bool times_blocking; /* the wait or call of a thread that is killed ends with its process */
    uint32_t event_id;
    char *way_out;
    bool has_warned;
};

static struct thread *charge(struct timer_source *timers, const struct sampler_event *event) {
    struct thread *thread =
        tasks_find(&timers->session->tasks, event->pid, event->tid, event->clock_ns);
    ledger_charge(timers->ledger, thread->id, event->clock_ns, event->ran_ns);
    return thread;
}

/* CPU time that the ledger is not to weigh is still no wait. */
static void charge_outside_ledger(struct timer_source *timers, const struct sampler_event *event) {
    struct session *session = timers->session;
    if (session->waits)
        waits_charge(session->waits,
                     tasks_find(&session->tasks, event->pid, event->tid, event->clock_ns)->id,
                     event->clock_ns, event->ran_ns);
}

static void on_renamed(void *context, const struct sampler_event *event) {
    struct timer_source *timers = context;
    tasks_rename(&timers->session->tasks, charge(timers, event), event->name);
}

static void on_began(void *context, const struct sampler_event *event, const char *program) {
    struct timer_source *timers = context;
    struct session *session = timers->session;
    if (program)
        tasks_exec(&session->tasks, event->pid, tasks_whole_name(event->name, program),
                   event->clock_ns);
    struct thread *thread = tasks_find(&session->tasks, event->pid, event->tid, event->clock_ns);
    thread->process->awaits_code = false;
    thread->process->parent_pid = thread->process->parent_pid ?: event->parent_pid;
    tasks_rename(&session->tasks, thread, event->name);
    /* The loader, and other libraries' constructors, ran before the first timer. */
    if (event->ran_ns < timers->interval_ns / 2) {
        ledger_charge(timers->ledger, thread->id, event->clock_ns, event->ran_ns);
        return;
    }
    charge_outside_ledger(timers, event);
    if (thread->id)
        recorder_add_sample(&session->recorder, (struct record_sample){
                                                    .time_ns = event->clock_ns,
                                                    .thread = thread->id,
                                                    .stack = recorder_marker_stack(
                                                        &session->recorder, MARKER_UNSAMPLED),
                                                    .weight_ns = event->ran_ns,
                                                    .cpu = RECORD_NO_CPU,
                                                });
}

static void on_sampled(void *context, const struct sampler_event *event, uint32_t stack,
                       uint32_t cpu, uint32_t ticks, uint32_t lost_ticks) {
    struct timer_source *timers = context;
    if (!selection_has_cpu(timers->session->selection, cpu)) {
        charge_outside_ledger(timers, event);
        return;
    }
    const struct thread *thread = charge(timers, event);
    if (event->moment)
        stalls_sample(timers->session->stalls, thread, event->clock_ns, stack, *event->moment);
    struct record_sample sample = {
        .time_ns = event->clock_ns,
        .thread = thread->id,
        .stack = stack,
        .cpu = MIN(cpu, CPU_NUMBER_LIMIT - 1),
        .event = timers->event_id,
        .count = ticks * timers->interval_ns,
    };
    ledger_count_ticks(timers->ledger, sample, ticks, lost_ticks);
}

static void on_ended(void *context, const struct sampler_event *event) {
    struct timer_source *timers = context;
    on_renamed(timers, event);
    tasks_exit(&timers->session->tasks, event->pid, event->tid, event->clock_ns);
}

static void drain(struct source *source) {
    struct timer_source *timers = (struct timer_source *)source;
    sampler_drain(timers->sampler);
    if (timers->times_blocking)
        sampler_close_ended(timers->sampler);
}

static void settle(struct source *source) {
    struct timer_source *timers = (struct timer_source *)source;
    sampler_close_ended(timers->sampler);
    ledger_settle(timers->ledger, clock_now_ns());
}

static void warn(struct timer_source *timers, struct error *trouble) {
    timers->has_warned = true;
    session_warn(timers->session, error_hint(trouble, "%s", timers->way_out));
}

static void stop(struct source *source) {
    struct timer_source *timers = (struct timer_source *)source;
    sampler_drain(timers->sampler);
    bool was_loaded = sampler_was_loaded(timers->sampler);
    sampler_free(MOVE(timers->sampler));
    ledger_end(timers->ledger, clock_now_ns());
    uint64_t seen_ns = timers->session->recorder.cpu_time_ns, all_ns = timers->target->cpu_time_ns;
    if (timers->has_warned)
        return;
    if (!was_loaded)
        warn(timers, error_new(ERROR_FAILED, "the target did not load Attune's sampler, so it has "
                                             "no samples"));
    else if (!timers->session->tasks.is_partial && all_ns > seen_ns + seen_ns / 4 + 50 * NS_PER_MS)
        warn(timers, error_new(ERROR_FAILED,
                               "%.0f%% of the CPU time was where CPU timers cannot sample, such "
                               "as in static, set-user-ID, 32-bit, musl or sandboxed programs",
                               100 - 100 * (double)seen_ns / (double)all_ns));
}

static void free_source(struct source *source) {
    struct timer_source *timers = (struct timer_source *)source;
    if (timers->sampler)
        sampler_free(timers->sampler);
    timers->session->tasks.on_thread_end = NULL;
    ledger_free(timers->ledger);
    free(timers->way_out);
    free(timers);
}

/* The kernel looks at CPU timers once a scheduler tick, so a whole number of those. */
static uint64_t choose_interval_ns(uint64_t wanted_ns) {
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    uint64_t tick_ns = MAX((uint64_t)resolution.tv_nsec, NS_PER_MS);
    return MAX(wanted_ns / tick_ns, 1) * tick_ns;
}

struct error *timer_source_open(struct session *session, const struct sampling_options *options,
                                struct target *target, const struct error *refusal,
                                struct source **out) {
    AUTO(free) struct timer_source *timers = NEW(struct timer_source);
    *timers = (struct timer_source){
        .source = {.drain = drain, .settle = settle, .stop = stop, .free = free_source},
        .session = session,
        .target = target,
        .interval_ns = choose_interval_ns(options->interval_ns),
        .times_blocking = session->waits || options->focus == FOCUS_IO,
    };
    TRY(sampler_new(session, target, timers->interval_ns, options,
                    (struct sampler_listener){timers, on_began, on_renamed, on_sampled, on_ended},
                    &timers->sampler));
    timers->way_out = string_format("perf events can sample it: %s", refusal->hint);
    timers->ledger = ledger_new(&session->recorder, NULL, timers->interval_ns, true);
    timers->event_id = recorder_add_event(
        &session->recorder,
        (struct record_event){.name = "cpu-timer",
                              .flags = EVENT_IS_CPU_TIMER |
                                       (options->with_stacks ? EVENT_HAS_STACKS : 0),
                              .interval_ns = timers->interval_ns});
    ledger_follow_tasks(timers->ledger, &session->tasks, session->waits);
    struct error *obstacle = obstacle_to_preloading(target->program, target->directory);
    if (obstacle)
        warn(timers, error_wrap(obstacle, "CPU timers cannot sample %s", target->program));
    *out = &MOVE(timers)->source;
    return NULL;
}
