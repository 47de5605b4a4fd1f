#include "collect/perf/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/memory/stalls.h"
#include "collect/perf/copy_fit.h"
#include "collect/perf/events.h"
#include "collect/perf/merge.h"
#include "collect/perf/sieve.h"
#include "collect/perf/spawners.h"
#include "collect/perf/switches.h"
#include "collect/perf/whole_stacks.h"
#include "collect/time/ledger.h"

struct perf_source {
    struct source source;
    struct session *session;
    struct perf_events events;
    struct perf_merge merge;
    struct ledger *ledger;
    struct steal steal;
    struct spawners spawners;
    struct perf_sieve sieve;
    struct perf_switches switches;
    struct whole_stacks *whole_stacks; /* NULL unless the target carries the agent */
    struct copy_fit *fit;              /* or NULL */
    uint64_t refitted_ns;              /* when other timers took over, until the ledger knows */
    struct kernel_callers kernel_callers;
    uint32_t event_id;
    uint64_t drained_ns;    /* every record before this has been handled */
    uint64_t tasks_lost_ns; /* when records about tasks were first lost */
    bool was_throttled;
};

static uint32_t unwind(struct perf_source *perf, const struct perf_record *record,
                       const struct thread *thread) {
    const struct snapshot *snapshot = &record->sample.snapshot;
    bool is_in_kernel = perf_record_is_in_kernel(record);
    if (perf->whole_stacks)
        return whole_stacks_unwind(perf->whole_stacks, thread, record->clock_ns, is_in_kernel,
                                   snapshot,
                                   perf->fit && copy_fit_has_shortened(perf->fit, snapshot));
    uint32_t stack = walker_unwind(&perf->session->walker, thread->process, snapshot);
    if (perf->session->stalls && !is_in_kernel)
        stalls_sample(perf->session->stalls, thread, record->clock_ns, stack,
                      moment_of_snapshot(snapshot));
    return stack;
}

static uint32_t stack_of(struct perf_source *perf, const struct perf_record *record,
                         const struct thread *thread) {
    if (session_will_drop(perf->session, record->clock_ns))
        return 0;
    struct walker *walker = &perf->session->walker;
    walker->clock_ns = record->clock_ns;
    if (!perf->events.attrs[PERF_ROLE_SAMPLES].sample_stack_user)
        return walker_single_frame(walker, thread->process, record->sample.address,
                                   perf_record_is_in_kernel(record));
    walker->reach = 0; /* as it stays if the agent has the stack */
    walker->ran_off_copy = false;
    uint32_t stack = unwind(perf, record, thread);
    if (perf->fit)
        copy_fit_see_stack(perf->fit, &record->sample.snapshot, walker->reach,
                           walker->ran_off_copy);
    return stack;
}

static void handle_sample(struct perf_source *perf, const struct perf_stream *stream,
                          const struct perf_record *record, const struct thread *thread) {
    if (perf->events.attrs[stream->role].type == PERF_TYPE_SOFTWARE)
        ledger_tick(perf->ledger, stream->cpu, thread->id, record->clock_ns,
                    stream->role == PERF_ROLE_SAMPLES);
    if (stream->role == PERF_ROLE_SAMPLES && thread->id) {
        ledger_sample(perf->ledger, (struct record_sample){
                                        .time_ns = record->clock_ns,
                                        .thread = thread->id,
                                        .stack = stack_of(perf, record, thread),
                                        .cpu = stream->cpu,
                                        .event = perf->event_id,
                                        .count = record->sample.period,
                                    });
    }
}

static void handle_fork(struct perf_source *perf, const struct perf_record *record,
                        const struct thread *parent) {
    if (parent->id && !perf->session->selection->is_system_wide)
        spawners_add(&perf->spawners, parent->tid);
    struct tasks *tasks = &perf->session->tasks;
    pid_t pid = record->task.pid, tid = record->task.tid;
    tasks_fork(tasks, parent, pid, tid, record->clock_ns);
    if (perf->session->waits) /* until its first turn, it lacks only a CPU */
        waits_switch_out(perf->session->waits, tasks_find(tasks, pid, tid, record->clock_ns)->id,
                         record->clock_ns, true, 0, 0);
}

static void handle_task_record(struct perf_source *perf, const struct perf_stream *stream,
                               const struct perf_record *record, struct thread *thread) {
    struct tasks *tasks = &perf->session->tasks;
    /* Each of these shows who is on the CPU. After an exec, nothing else does. */
    ledger_run(perf->ledger, stream->cpu, stream->is_selected ? thread->id : 0, record->stream_id,
               record->clock_ns);
    if (perf->session->waits)
        perf_switches_add(&perf->switches, stream->cpu, record, thread);
    if (perf_record_is_switch(record) && record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        ledger_idle(perf->ledger, stream->cpu, record->clock_ns);
    else if (record->type == PERF_RECORD_MMAP2)
        tasks_map(tasks, thread->process, &record->mapping);
    else if (record->type == PERF_RECORD_FORK)
        handle_fork(perf, record, thread);
    else if (record->type == PERF_RECORD_COMM)
        tasks_rename(tasks, tasks_find(tasks, record->task.pid, record->task.tid, record->clock_ns),
                     record->task.name);
}

static void handle_optional_record(struct perf_source *perf, const struct perf_stream *stream,
                                   const struct perf_record *record) {
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    if (stream->role == PERF_ROLE_WAKES)
        wake_report(perf->session, &perf->events.wake_format, record);
    else
        departures_add(perf->switches.departures, stream->cpu, record);
}

static void handle_tapped_record(struct perf_source *perf, const struct perf_stream *stream,
                                 const struct perf_record *record) {
    struct session *session = perf->session;
    struct perf_tap *tap = stream->tap;
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        tap->lost_count += record->lost_count;
    tap->was_throttled |= record->type == PERF_RECORD_THROTTLE;
    if (record->type != PERF_RECORD_SAMPLE || record->pid <= 0 || record->tid <= 0)
        return;
    const struct thread *thread =
        tasks_find(&session->tasks, record->pid, record->tid, record->clock_ns);
    if (!thread->id)
        return;
    session->walker.clock_ns = record->clock_ns;
    struct tapped_sample sample = {record, thread, stream->cpu};
    if (!session_will_drop(session, record->clock_ns))
        sample.stack =
            tap->attr.sample_stack_user
                ? walker_unwind(&session->walker, thread->process, &record->sample.snapshot)
                : walker_single_frame(&session->walker, thread->process, record->sample.address,
                                      perf_record_is_in_kernel(record));
    tap->on_sample(tap->context, &sample);
}

static void handle_record(struct perf_source *perf, const struct perf_stream *stream,
                          const struct perf_record *record) {
    struct tasks *tasks = &perf->session->tasks;
    if (stream->tap) {
        handle_tapped_record(perf, stream, record);
        return;
    }
    if (perf_role_is_optional(stream->role)) {
        handle_optional_record(perf, stream, record);
        return;
    }
    switch (record->type) {
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        perf->was_throttled = true;
        if (perf->events.attrs[stream->role].type == PERF_TYPE_SOFTWARE)
            ledger_throttle(perf->ledger, stream->cpu, record->type == PERF_RECORD_THROTTLE,
                            record->clock_ns);
        return;
    case PERF_RECORD_LOST: /* the ring told us sooner, unless it filled and emptied unseen */
        if (stream->role == PERF_ROLE_TASKS)
            tasks_mark_stale(tasks);
        return;
    case PERF_RECORD_EXIT:
        spawners_remove(&perf->spawners, record->task.tid);
        if (perf->whole_stacks)
            whole_stacks_forget(perf->whole_stacks, record->task.tid, record->clock_ns);
        tasks_exit(tasks, record->task.pid, record->task.tid, record->clock_ns);
        return;
    default:
        break;
    }
    if (record->pid <= 0 || record->tid <= 0) /* already reaped, or the idle task */
        return;
    if (perf_record_is_exec(record)) {
        if (perf->whole_stacks)
            whole_stacks_forget(perf->whole_stacks, record->pid, record->clock_ns);
        tasks_exec(tasks, record->pid, record->task.name, record->clock_ns);
    }
    struct thread *thread = tasks_find(tasks, record->pid, record->tid, record->clock_ns);
    if (record->type == PERF_RECORD_SAMPLE)
        handle_sample(perf, stream, record, thread);
    else
        handle_task_record(perf, stream, record, thread);
}

static bool is_wanted(struct perf_source *perf, const struct merged_record *merged) {
    const struct perf_record *record = &merged->record;
    const struct perf_stream *stream = merged->writer;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    /* On a CPU that is not selected, a thread still does not wait. */
    bool is_selected = stream->is_selected || (!is_sample && perf->session->waits);
    if ((is_sample || perf_record_is_switch(record)) &&
        (!is_selected || record->clock_ns < perf->session->recorder.origin_ns))
        return false;
    if (perf_role_is_optional(stream->role)) /* a repeat does no harm */
        return true;
    if (perf->events.attachment) {
        bool is_repeat = perf_sieve_is_repeat(
            &perf->sieve, record, stream - perf->events.streams.items,
            perf_record_event_id(merged->bytes, perf_stream_attr(&perf->events, stream)));
        perf->events.has_repeats |= is_repeat;
        return !is_repeat;
    }
    return !perf->session->selection->is_system_wide ||
           !perf_sieve_is_posthumous(&perf->sieve, record);
}

static void on_record(void *context, const struct merged_record *merged) {
    struct perf_source *perf = context;
    if (perf->refitted_ns && merged->record.clock_ns >= perf->refitted_ns) {
        ledger_restart_timers(perf->ledger, perf->refitted_ns);
        perf->refitted_ns = 0;
    }
    if (perf->fit && merged->owner->role == PERF_ROLE_TASKS)
        copy_fit_see_task(perf->fit, &merged->record);
    if (is_wanted(perf, merged))
        handle_record(perf, merged->writer, &merged->record);
}

static void on_hole(void *context, const struct merged_record *last, uint64_t end_ns) {
    struct perf_source *perf = context;
    const struct perf_stream *stream = last->owner;
    if (stream->role == PERF_ROLE_SAMPLES) {
        ledger_lose_samples(perf->ledger, stream->cpu, end_ns);
    } else if (stream->role == PERF_ROLE_TASKS) {
        ledger_lose_switches(perf->ledger, stream->cpu, end_ns);
        tasks_mark_stale(&perf->session->tasks);
        perf->tasks_lost_ns = perf->tasks_lost_ns ?: last->record.clock_ns;
        if (perf->fit)
            copy_fit_lose_track(perf->fit);
    }
}

static void regulate_taps(const struct perf_source *perf) {
    vector_each (tap, &perf->session->taps) {
        if ((*tap)->wants_rest != (*tap)->is_resting)
            perf_events_switch(&perf->events, *tap, !(*tap)->wants_rest);
        (*tap)->is_resting = (*tap)->wants_rest;
    }
}

void perf_source_drain_until(struct source *source, uint64_t horizon_ns) {
    struct perf_source *perf = (struct perf_source *)source;
    if (perf->whole_stacks)
        whole_stacks_drain(perf->whole_stacks);
    perf_merge_round(&perf->merge, horizon_ns);
    perf->drained_ns = horizon_ns;
    perf_switches_read_clocks(&perf->switches);
    regulate_taps(perf);
    if (perf->switches.departures)
        departures_regulate(perf->switches.departures, &perf->events);
}

static void drain(struct source *source) {
    struct perf_source *perf = (struct perf_source *)source;
    perf_source_drain_until(source, clock_now_ns());
    if (perf->fit && copy_fit_regulate(perf->fit) && !perf->events.uses_cycles)
        perf->refitted_ns = clock_now_ns();
}

static void settle(struct source *source) {
    struct perf_source *perf = (struct perf_source *)source;
    ledger_settle(perf->ledger, perf->drained_ns);
    steal_forget_old(&perf->steal);
    if (perf->whole_stacks)
        whole_stacks_tidy(perf->whole_stacks, perf->drained_ns);
    kernel_callers_settle(&perf->kernel_callers, false);
}

/* Without switch records the ledger cannot know who ran, but the kernel still knows how long. */
static void account_for_lost_tasks(struct perf_source *perf) {
    struct recorder *recorder = &perf->session->recorder;
    uint64_t running_ns = perf_events_running_ns(&perf->events);
    if (running_ns > recorder->cpu_time_ns && !perf->session->tasks.is_partial) {
        uint64_t missing_ns = running_ns - recorder->cpu_time_ns;
        recorder_add_sample(recorder, (struct record_sample){
                                          .time_ns = perf->tasks_lost_ns,
                                          .stack = recorder_marker_stack(recorder, MARKER_LOST),
                                          .weight_ns = missing_ns,
                                          .cpu = RECORD_NO_CPU,
                                          .count = missing_ns / perf->events.interval_ns,
                                      });
    }
    session_warn(perf->session,
                 error_hint(error_new(ERROR_FAILED, "Attune fell behind the target, and missed "
                                                    "some threads or libraries that came and went"),
                            "leave it some CPU time, or raise `ulimit -l` for larger buffers"));
}

static void stop(struct source *source) {
    struct perf_source *perf = (struct perf_source *)source;
    perf_events_disable(&perf->events);
    if (perf->fit)
        copy_fit_stop(perf->fit);
    uint64_t stopped_ns = clock_now_ns();
    perf_source_drain_until(source, stopped_ns);
    ledger_end(perf->ledger, stopped_ns);
    kernel_callers_settle(&perf->kernel_callers, true);
    if (perf->tasks_lost_ns)
        account_for_lost_tasks(perf);
    struct error *cuts = perf->fit ? copy_fit_warning(perf->fit) : NULL;
    if (cuts)
        session_warn(perf->session, cuts);
    if (perf->was_throttled)
        session_warn(perf->session,
                     error_hint(error_new(ERROR_FAILED, "the kernel throttled sampling, so there "
                                                        "are fewer samples than were asked for"),
                                "CPU time is still right; a longer sampling-interval avoids this"));
}

static void free_source(struct source *source) {
    struct perf_source *perf = (struct perf_source *)source;
    perf->session->tasks.on_thread_end = NULL;
    if (perf->whole_stacks)
        whole_stacks_free(perf->whole_stacks);
    if (perf->fit)
        copy_fit_free(perf->fit);
    perf_merge_deinit(&perf->merge);
    perf_events_deinit(&perf->events);
    ledger_free(perf->ledger);
    kernel_callers_deinit(&perf->kernel_callers);
    steal_deinit(&perf->steal);
    spawners_deinit(&perf->spawners);
    perf_sieve_deinit(&perf->sieve);
    perf_switches_deinit(&perf->switches);
    free(perf);
}

static struct record_event describe_event(const struct perf_events *events, bool has_whole_stacks) {
    uint32_t stack_size = events->attrs[PERF_ROLE_SAMPLES].sample_stack_user;
    return (struct record_event){
        .name = events->uses_cycles ? "cycles" : "cpu-clock",
        .flags = (events->sees_kernel ? EVENT_SEES_KERNEL : 0) |
                 (stack_size > 0 ? EVENT_HAS_STACKS : 0) |
                 (events->uses_cycles ? EVENT_IS_HARDWARE : 0),
        .interval_ns = events->interval_ns,
        .stack_size = has_whole_stacks ? 0 : stack_size,
    };
}

static struct perf_source *source_new(struct session *session, struct perf_events events) {
    struct perf_source *perf = NEW(struct perf_source);
    *perf = (struct perf_source){
        .source = {.drain = drain, .settle = settle, .stop = stop, .free = free_source},
        .session = session,
        .events = events,
        .switches = {session->waits, .reads_clocks = session->selection->cpus.count == 0},
        .kernel_callers = {session},
        .ledger =
            ledger_new(&session->recorder, &perf->steal, events.interval_ns, events.sees_kernel),
    };
    if (events.sees_departures)
        perf->switches.departures =
            departures_new(session, events.attrs[PERF_ROLE_DEPARTURES].sample_stack_user);
    perf_merge_init(&perf->merge, session, &perf->events,
                    (struct merge_listener){perf, on_record, on_hole});
    vector_each (tap, &session->taps)
        (*tap)->events = &perf->events;
    steal_forget_old(&perf->steal);
    if (session->waits)
        waits_add_witness(session->waits, "switches");
    ledger_pass_through(perf->ledger, &perf->kernel_callers);
    ledger_follow_tasks(perf->ledger, &session->tasks, session->waits);
    return perf;
}

struct error *perf_source_open(struct session *session, const struct sampling_options *options,
                               struct target *target, struct source **out) {
    struct perf_events events;
    TRY(perf_events_open(session, options, target->pid, &events));
    struct perf_source *perf = source_new(session, events);
    if (options->with_stacks && options->carries_agent && target->kind == TARGET_LAUNCHED)
        perf->whole_stacks = whole_stacks_new(session, target, options, events.interval_ns,
                                              &perf->kernel_callers, events.sees_kernel);
    else if (options->with_stacks && options->stack_size == 0)
        session_warn(session,
                     error_new(ERROR_FAILED, "samples see only 64 KB of stack: whole "
                                             "stacks need a program that Attune launches"));
    if (target->kind == TARGET_LAUNCHED && !session->selection->is_system_wide &&
        options->stack_size >= COLLECT_STACK_SIZE_LIMIT)
        perf->fit = copy_fit_new(&perf->events, &session->tasks);
    bool is_whole = perf->whole_stacks && whole_stacks_have_any_depth(perf->whole_stacks);
    perf->event_id = recorder_add_event(&session->recorder, describe_event(&events, is_whole));
    *out = &perf->source;
    return NULL;
}

struct source *perf_source_of_rings(struct session *session, struct perf_events events) {
    struct perf_source *perf = source_new(session, events);
    perf->event_id = recorder_add_event(&session->recorder, describe_event(&events, false));
    return &perf->source;
}

struct scouting *perf_source_scouting(struct source *source) {
    return ((struct perf_source *)source)->merge.scouting;
}
