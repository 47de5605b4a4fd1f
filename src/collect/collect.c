#include "collect/collect.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/collection.h"
#include "collect/counters/runs.h"
#include "collect/machine.h"
#include "collect/priority.h"
#include "collect/running.h"
#include "collect/waits/waits.h"
#include "trace/property.h"

#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/file.h>

/* Short, so that the binaries of a short-lived process can still be found. */
enum { DRAIN_INTERVAL_MS = 10, QUIET_INTERVAL_MS = 50, IDLE_INTERVAL_MS = 100 };
#define FLUSH_INTERVAL_NS (250 * NS_PER_MS)

static const int changed_signals[CHANGED_SIGNAL_COUNT] = {SIGCHLD, SIGXFSZ, SIGPIPE, SIGBUS};

static void surroundings_save(struct surroundings *surroundings) {
    for (size_t i = 0; i < COUNT_OF(changed_signals); i++)
        sigaction(changed_signals[i], NULL, &surroundings->actions[i]);
    getrlimit(RLIMIT_NOFILE, &surroundings->file_limit);
}

void surroundings_change(void) {
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    held_file_survive_truncation();
}

void surroundings_restore(const struct surroundings *surroundings) {
    for (size_t i = 0; i < COUNT_OF(changed_signals); i++)
        sigaction(changed_signals[i], &surroundings->actions[i], NULL);
    setrlimit(RLIMIT_NOFILE, &surroundings->file_limit);
}

static struct collection *collection_new(const struct collect_options *options) {
    struct collection *collection = NEW(struct collection);
    surroundings_save(&collection->surroundings);
    struct session *session = &collection->session;
    recorder_init(&session->recorder, options->trace_fd, options->trace_name);
    session->recorder.holds_samples = true;
    modules_init(&session->modules, &session->recorder);
    session->tasks = (struct tasks){.recorder = &session->recorder, .modules = &session->modules};
    walker_init(&session->walker, &session->recorder, &session->modules);
    if (options->sampling.waits != WAITS_NONE)
        session->waits = waits_new(&session->recorder, &session->tasks);
    session->listener = options->listener;
    session->counts_wake_ups = options->sampling.focus == FOCUS_POWER;
    session->epoll_fd = -1;
    return collection;
}

void collection_free(struct collection *collection) {
    struct session *session = &collection->session;
    vector_each (source, &collection->sources)
        (*source)->free(*source);
    vector_deinit(&collection->sources);
    steering_deinit(&collection->steering);
    hindrance_deinit(&collection->hindrance);
    target_deinit(&collection->target);
    auto_fd(&session->epoll_fd);
    if (session->waits)
        waits_free(session->waits);
    vector_deinit(&session->taps);
    walker_deinit(&session->walker);
    tasks_deinit(&session->tasks);
    modules_deinit(&session->modules);
    recorder_deinit(&session->recorder);
    surroundings_restore(&collection->surroundings);
    free(collection);
}

static char *const *argv_of(const struct collect_options *options, struct arena *arena) {
    static char *const whole_system[] = {"[System]", NULL};
    pid_t pid = options->selection.pid;
    return pid ? running_argv(pid, arena) : options->argv ?: whole_system;
}

static void describe_run(struct recorder *recorder, const struct collect_options *options,
                         char *const *argv) {
    AUTO(buffer) struct buffer arguments = {0};
    for (char *const *word = argv + 1; *word; word++) {
        buffer_append_string(&arguments, arguments.size > 0 ? " " : "");
        buffer_append_shell_word(&arguments, *word);
    }
    recorder_add_property(recorder, PROPERTY_VERSION, ATTUNE_VERSION);
    recorder_add_property(recorder, PROPERTY_PROGRAM, "%s", argv[0]);
    recorder_add_property(recorder, PROPERTY_ARGUMENTS, "%s", buffer_string(&arguments));
    recorder_add_property(recorder, PROPERTY_START_TIME, "%" PRIu64, clock_read_ns(CLOCK_REALTIME));
    for (size_t i = 0; i < options->property_count; i++)
        recorder_add_property(recorder, options->properties[i].key, "%s",
                              options->properties[i].value);
    machine_describe(recorder);
}

/* The kernel's total is of the whole run, and so holds only if all of that was recorded. */
static void record_kernel_time(struct session *session, const struct target *target) {
    if (target->cpu_time_ns > 0 && !session->tasks.is_partial &&
        session->tasks.strategy.rules.count == 0 && !pauses_were_any(&session->recorder.pauses))
        recorder_add_property(&session->recorder, PROPERTY_KERNEL_TIME, "%" PRIu64,
                              target->kernel_time_ns);
}

static void stop_sources(struct collection *collection) {
    vector_each (source, &collection->sources)
        if ((*source)->stop)
            (*source)->stop(*source);
    vector_each (source, &collection->sources)
        (*source)->free(*source);
    collection->sources.count = 0;
    if (collection->session.waits)
        waits_end(collection->session.waits, clock_now_ns());
    recorder_seal(&collection->session.recorder, clock_now_ns());
    unseen_record(&collection->unseen, &collection->session, collection->target.cpu_time_ns);
    record_kernel_time(&collection->session, &collection->target);
    steering_note_stopped(&collection->steering);
}

void collection_write_end(struct collection *collection, struct record_end end) {
    struct session *session = &collection->session;
    /* The samples go first, so that a file that has its end has them too. */
    struct error *error = recorder_flush(&session->recorder);
    trace_writer_add(session->recorder.writer, &(struct record){RECORD_END, .end = end});
    error = error ?: recorder_flush(&session->recorder);
    collection->has_written_end = !error;
    collection->written_end = end;
    if (error)
        session_warn(session, error_wrap(error, "the end of the recording is lost"));
    else /* a failure costs only room, since readers cut the trace themselves */
        error_free(steering_trim(&collection->steering, end.time_ns, true));
}

static void write_end(struct collection *collection, struct record_end end) {
    struct session *session = &collection->session;
    recorder_seal(&session->recorder, clock_now_ns());
    hindrance_record(&collection->hindrance, session, end.time_ns);
    collection_write_end(collection, end);
    flock(session->recorder.fd, LOCK_UN); /* closing would leave the lock with the witness */
}

static uint64_t elapsed_ns(const struct session *session) {
    return recorder_time_ns(&session->recorder, clock_now_ns());
}

/* Stores what was recorded so far, and stops recording if there is no room for more. */
static void flush(struct collection *collection) {
    struct session *session = &collection->session;
    struct recorder *recorder = &session->recorder;
    uint64_t sealed_ns = session->steered_ns - SESSION_LATENESS_NS;
    struct collect_progress progress = {.elapsed_ns = recorder_time_ns(recorder, sealed_ns)};
    vector_each (source, &collection->sources)
        if ((*source)->settle)
            (*source)->settle(*source);
    if (session->waits)
        waits_settle(session->waits, sealed_ns);
    recorder_seal(recorder, sealed_ns);
    hindrance_record(&collection->hindrance, session, progress.elapsed_ns);
    TRACE_ADD(recorder->writer, RECORD_PROGRESS, progress, progress.elapsed_ns);
    struct error *write_error = recorder_flush(recorder);
    struct error *error =
        write_error ?: steering_trim(&collection->steering, progress.elapsed_ns, false);
    error = error ?: recorder_check_room(recorder) ?: steering_check_size(&collection->steering);
    if (error) {
        stop_sources(collection);
        session_warn(session, error_wrap(error, "recording stopped early, and the target ran on"));
        if (!write_error) /* after a gap in the file, nothing more would make sense */
            write_end(collection, (struct record_end){elapsed_ns(session), END_STOPPED});
        return;
    }
    progress.sample_count = recorder->sample_count;
    progress.lost_count = recorder->lost_count;
    progress.trace_bytes = recorder->stored_bytes;
    if (session->listener.progress)
        session->listener.progress(session->listener.context, &progress);
}

static void gather(struct collection *collection) {
    vector_each (source, &collection->sources)
        if ((*source)->gather)
            (*source)->gather(*source);
}

static void drain(struct collection *collection, bool those_that_steer) {
    vector_each (source, &collection->sources)
        if ((*source)->steers == those_that_steer && (*source)->drain)
            (*source)->drain(*source);
}

/* A recording that ends of itself leaves a launched target to be waited for, as usual. */
static bool is_over(const struct collection *collection) {
    const struct target *target = &collection->target;
    return target->has_ended || target->is_abandoned || collection->steering.asked_to_stop ||
           (collection->sources.count == 0 && target->kind != TARGET_LAUNCHED);
}

static void record_until_end(struct collection *collection) {
    struct target *target = &collection->target;
    struct session *session = &collection->session;
    uint64_t flushed_ns = clock_now_ns();
    while (!is_over(collection)) {
        struct epoll_event ready[64];
        int timeout_ms = collection->sources.count == 0 ? IDLE_INTERVAL_MS
                         : session->counts_wake_ups     ? QUIET_INTERVAL_MS
                                                        : DRAIN_INTERVAL_MS;
        int count = epoll_wait(session->epoll_fd, ready, COUNT_OF(ready), timeout_ms);
        for (int i = 0; i < count; i++)
            if (ready[i].data.fd == target->signal_fd)
                target_handle_signals(target);
        uint64_t now_ns = clock_now_ns();
        collection->end.time_ns = recorder_time_ns(&session->recorder, now_ns);
        steering_poll(&collection->steering);
        gather(collection);
        drain(collection, true);
        session->steered_ns = now_ns;
        unseen_poll(&collection->unseen, session);
        drain(collection, false);
        if (collection->sources.count == 0 || is_over(collection))
            continue;
        if (session->waits)
            waits_advance(session->waits, now_ns - SESSION_LATENESS_NS);
        if (session->should_stop) {
            stop_sources(collection);
            write_end(collection, (struct record_end){collection->end.time_ns, END_DETACHED});
        } else if (now_ns - flushed_ns >= FLUSH_INTERVAL_NS) {
            flush(collection);
            flushed_ns = clock_now_ns();
        }
    }
}

static void warn_of_hidden_program(struct session *session) {
    if (session->tasks.hidden_program)
        session_warn(session, error_hint(error_new(ERROR_FAILED,
                                                   "the kernel hid %s, and what it started, from "
                                                   "sampling: it is set-user-ID or unreadable",
                                                   session->tasks.hidden_program),
                                         "run Attune itself with those rights, as in "
                                         "`sudo attune collect -- PROGRAM`"));
}

static void warn_of_survivors(struct session *session, const struct target *target) {
    if (target->kind != TARGET_LAUNCHED)
        return;
    size_t running = session->selection->is_system_wide ? 0 : tasks_count_running(&session->tasks);
    if (target->is_abandoned)
        session_warn(session,
                     error_hint(error_new(ERROR_FAILED, "the target was still running when "
                                                        "recording stopped"),
                                "to end it, run `kill %d`", target->pid));
    else if (target->has_ended && running > 0)
        session_warn(session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%zu %s that the target started outlived it and the "
                                          "recording",
                                          running, running == 1 ? "process" : "processes"),
                                "to profile all of their run, have the target wait for them"));
}

static enum end_reason reason_for_end(const struct collection *collection) {
    const struct target *target = &collection->target;
    if (target->has_ended)
        return target->end.reason;
    if (target->is_abandoned && target->kind == TARGET_LAUNCHED)
        return END_STOPPED;
    return collection->was_interrupted ? END_DETACHED : END_DURATION;
}

static void finish(struct collection *collection) {
    struct session *session = &collection->session;
    const struct target *target = &collection->target;
    collection->was_interrupted =
        target->first_stop_request_ns != 0 || collection->steering.was_commanded;
    collection->end.reason = reason_for_end(collection);
    collection->end.status = target->end.status;
    if (collection->sources.count == 0)
        return;
    stop_sources(collection);
    warn_of_hidden_program(session);
    warn_of_survivors(session, target);
    write_end(collection, collection->end);
}

struct error *collection_record(const struct collect_options *options,
                                const struct counter_plan *plan, unsigned run,
                                struct collection **out) {
    AUTO(collection) struct collection *collection = collection_new(options);
    collection->plan = plan;
    collection->run = run;
    struct session *session = &collection->session;
    struct target *target = &collection->target;
    /* The target is forked first, so that it inherits none of the changes that follow. */
    TRY(options->argv ? target_prepare(target, options->argv, options->working_directory)
                      : target_attach(target, options->selection.pid));
    surroundings_change();
    AUTO(priority) struct priority priority = priority_raise();

    session->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (session->epoll_fd < 0)
        return error_from_errno("cannot wait for samples");
    session_watch(session, target->signal_fd);
    AUTO(arena) struct arena arena = {0};
    char *const *argv = argv_of(options, &arena);
    describe_run(&session->recorder, options, argv);
    steering_init(&collection->steering, session, options, target->pid, argv[0]);
    TRY(collection_open_sources(collection, options));
    hindrance_init(&collection->hindrance, session, target->pid);
    TRY(recorder_check_room(&session->recorder));
    TRY(recorder_flush(&session->recorder));

    session->recorder.origin_ns = clock_now_ns();
    unseen_init(&collection->unseen, target->pid);
    unseen_poll(&collection->unseen, session);
    TRY(target_release(target));
    if (session->listener.started)
        session->listener.started(session->listener.context);
    record_until_end(collection);
    finish(collection);
    if (target->kind != TARGET_LAUNCHED || target->has_ended || target->is_abandoned)
        target_deinit(target); /* so that Ctrl-C ends the finalizing */
    *out = MOVE(collection);
    return NULL;
}

struct error *collect_run(const struct collect_options *options, struct collection **out) {
    return options->counters ? runs_collect(options, out)
                             : collection_record(options, NULL, 0, out);
}

struct record_end collection_end(const struct collection *collection) {
    return collection->end;
}

pid_t collection_running_target(const struct collection *collection) {
    return collection->target.pid;
}

void collection_announce_result(struct collection *collection) {
    steering_deinit(&collection->steering);
}

void collection_wait(struct collection *collection) {
    struct target *target = &collection->target;
    target_wait(target);
    collection->was_interrupted |= target->first_stop_request_ns != 0;
    if (target->has_ended)
        collection->end =
            (struct record_end){collection->end.time_ns, target->end.reason, target->end.status};
}

bool collection_was_interrupted(const struct collection *collection) {
    return collection->was_interrupted;
}

const struct bytes *collection_binaries(struct collection *collection, size_t *count) {
    return modules_binaries(&collection->session.modules, count);
}
