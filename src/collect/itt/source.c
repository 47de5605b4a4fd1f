#include "collect/itt/source.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "collect/agent/library.h"
#include "collect/itt/journal.h"
#include "collect/itt/methods.h"
#include "collect/procfs.h"

#include <inttypes.h>
#include <sys/eventfd.h>

extern const struct bytes embedded_itt;

#define WRITING_TIME_NS (2 * NS_PER_MS) /* in one round; the rings of samples hold tens */

/* One program in one process. */
struct program {
    struct journal_process *journal;
    struct methods *methods;
    uint32_t process_id; /* in the trace, once a sample has met one of its methods */
    pid_t pid;
};

struct itt_source {
    struct source source;
    struct session *session;
    struct hub *hub;
    struct journal *journal;
    struct map programs;            /* by pid */
    VECTOR(struct program *) ended; /* whose last samples may not have been read yet */
    struct map libraries;           /* indexes of the modules that are our library */
    struct map silent;              /* pids that were invited and have not come */
    size_t module_count;            /* that were looked at for it */
    uint64_t read_ns;               /* every message before this has been taken */
    uint64_t muted_ns;
    bool is_detached;
    int wake_fd;
};

struct itt_guest {
    struct guest guest;
    struct itt_source *itt;
    const struct process *process;
};

static void on_opened(void *context, struct link *link, struct link *previous) {
    (void)previous;
    struct itt_source *itt = context;
    struct program *program = link->state = NEW(struct program);
    *program = (struct program){journal_open_process(link->pid),
                                methods_new(&itt->session->walker.managed, link->uid, link->gid),
                                .pid = link->pid};
    map_put_pointer(&itt->programs, link->pid, program);
    map_remove(&itt->silent, link->pid);
}

static void on_closed(void *context, struct link *link) {
    struct itt_source *itt = context;
    struct program *program = link->state;
    journal_close_process(itt->journal, program->journal, link);
    vector_push(&itt->ended, program);
}

static void forget_ended(struct itt_source *itt) {
    vector_each (program, &itt->ended) {
        if (map_get_pointer(&itt->programs, (*program)->pid) == *program)
            map_remove(&itt->programs, (*program)->pid);
        methods_free((*program)->methods);
        free(*program);
    }
    itt->ended.count = 0;
}

static void steer(struct itt_source *itt, enum itt_message kind, struct bytes payload) {
    struct cursor cursor = cursor_over(payload);
    uint64_t sent_ns = cursor_u64(&cursor), clock_ns = MIN(sent_ns, clock_now_ns());
    if (kind == ITT_MUTED)
        itt->muted_ns = itt->muted_ns ?: clock_ns;
    else if (kind != ITT_RESUME)
        session_pause(itt->session, clock_ns);
    else if (!itt->is_detached)
        session_resume(itt->session, clock_ns);
    if (kind == ITT_DETACH) {
        itt->is_detached = true;
        session_request_stop(itt->session);
    }
}

static void on_message(void *context, struct link *link, pid_t tid, uint32_t kind,
                       struct bytes payload) {
    struct itt_source *itt = context;
    struct program *program = link->state;
    if (kind >= ITT_PAUSE && kind <= ITT_MUTED)
        steer(itt, kind, payload);
    else if (kind == ITT_METHOD_PIECE)
        methods_add_piece(program->methods, tid, payload);
    else
        journal_take(itt->journal, program->journal, link, tid, kind, payload);
}

static void read_messages(struct itt_source *itt) {
    itt->read_ns = clock_now_ns();
    hub_drain(itt->hub);
}

/* Code is reported before it runs, so its report is there by the time that its sample is. */
static bool push_method(struct guest *base, const struct guest_frame *frame, uint32_t *stack) {
    struct itt_guest *guest = (struct itt_guest *)base;
    struct itt_source *itt = guest->itt;
    if (itt->hub && frame->clock_ns > itt->read_ns)
        read_messages(itt);
    struct program *program = map_get_pointer(&itt->programs, guest->process->pid);
    if (!program || (program->process_id && program->process_id != guest->process->id))
        return false; /* an exec has brought a program that reports nothing */
    if (!methods_push(program->methods, frame->address, frame->clock_ns ?: clock_now_ns(), stack))
        return false;
    program->process_id = guest->process->id;
    return true;
}

static void free_guest(struct guest *guest) { free(guest); }

static struct guest *enter(void *context, const struct process *process, struct module *home,
                           const struct range *code) {
    (void)home, (void)code;
    struct itt_guest *guest = NEW(struct itt_guest);
    *guest = (struct itt_guest){{push_method, free_guest}, context, process};
    return &guest->guest;
}

static void drain(struct source *source) {
    struct itt_source *itt = (struct itt_source *)source;
    read_messages(itt);
    if (journal_write(itt->journal, clock_now_ns() + WRITING_TIME_NS))
        eventfd_write(itt->wake_fd, 1);
}

static void invite_if_loaded(void *context, const struct process *process) {
    struct itt_source *itt = context;
    if (!process->id || map_get(&itt->programs, process->pid))
        return;
    vector_each (range, &process->code.ranges) {
        if (!map_get(&itt->libraries, range->value))
            continue;
        AUTO(free) char *door = string_format(ITT_DOOR_PREFIX "%d", procfs_inner_pid(process->pid));
        hub_invite(itt->hub, process->pid, door);
        map_put(&itt->silent, process->pid, true);
        return;
    }
}

/* A process that we did not launch has the library if its user saw to that. */
static void invite_processes(struct itt_source *itt) {
    const struct modules *modules = &itt->session->modules;
    for (; itt->module_count < modules->all.count; itt->module_count++)
        if (strcmp(basename(modules->all.items[itt->module_count]->record.path), ITT_LIBRARY) == 0)
            map_put(&itt->libraries, itt->module_count, true);
    if (itt->libraries.count > 0)
        tasks_visit_processes(&itt->session->tasks, invite_if_loaded, itt);
}

static void drain_attached(struct source *source) {
    invite_processes((struct itt_source *)source);
    drain(source);
}

static void settle(struct source *source) {
    struct itt_source *itt = (struct itt_source *)source;
    forget_ended(itt);
    hub_close_ended(itt->hub);
}

static void warn_of_gaps(struct itt_source *itt, uint64_t dropped_count) {
    struct session *session = itt->session;
    if (dropped_count > 0)
        session_warn(session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%" PRIu64 " tasks or other ITT records were dropped, so "
                                          "their counts and times are too low",
                                          dropped_count),
                                "make fewer of them, or leave Attune a CPU of its own"));
    uint64_t unowned_count = journal_unowned_count(itt->journal);
    if (unowned_count > 0)
        session_warn(
            session,
            error_hint(error_new(ERROR_FAILED,
                                 "%" PRIu64 " tasks or other ITT records came from threads "
                                 "that could not be identified, and are left out",
                                 unowned_count),
                       "if the program has a pid namespace of its own, run Attune in it"));
    if (itt->silent.count > 0)
        session_warn(
            session,
            error_hint(error_new(ERROR_FAILED,
                                 "%zu %s Attune's ITT library did not join the recording, "
                                 "so tasks and names of generated code are missing",
                                 itt->silent.count,
                                 itt->silent.count == 1 ? "process with" : "processes with"),
                       "a process joins at its next ITT or JIT call, from Attune's network "
                       "namespace; record for longer, or launch it with Attune"));
    if (itt->muted_ns)
        session_warn(
            session,
            error_hint(error_new(ERROR_FAILED,
                                 "OpenMP regions came more than %d times a second, so as not to "
                                 "slow them, those after %.3f s are not recorded as frames",
                                 ITT_REGION_RATE_LIMIT,
                                 (double)recorder_time_ns(&session->recorder, itt->muted_ns) / 1e9),
                       "samples are not affected; `-knob trace-runtimes=true` records them all"));
    size_t ignored_count = session->recorder.ignored_threads.count;
    if (ignored_count > 0)
        session_warn(
            session,
            error_hint(error_new(ERROR_FAILED,
                                 "%zu %s left out, as the program asked with "
                                 "__itt_thread_ignore",
                                 ignored_count, ignored_count == 1 ? "thread is" : "threads are"),
                       "with -no-agent, ITT calls have no effect"));
}

static void stop(struct source *source) {
    struct itt_source *itt = (struct itt_source *)source;
    hub_drain(itt->hub);
    uint64_t dropped_count = hub_dropped_count(itt->hub);
    hub_free(MOVE(itt->hub));
    for (int round = 0; round < 2; round++)
        journal_write(itt->journal, UINT64_MAX);
    warn_of_gaps(itt, dropped_count + journal_dropped_count(itt->journal));
}

static void free_source(struct source *source) {
    struct itt_source *itt = (struct itt_source *)source;
    if (itt->hub)
        hub_free(itt->hub);
    journal_free(itt->journal);
    forget_ended(itt);
    vector_deinit(&itt->ended);
    map_deinit(&itt->programs);
    map_deinit(&itt->libraries);
    map_deinit(&itt->silent);
    auto_fd(&itt->wake_fd);
    free(itt);
}

static struct error *offer_library(struct itt_source *itt, struct target *target,
                                   bool traces_runtimes) {
    AUTO(free) char *path = NULL;
    TRY(library_place(ITT_LIBRARY, embedded_itt, &path));
    AUTO(free) char *status = file_read_text("/proc/self/status");
    uint64_t filter_count = procfs_number(status, "Seccomp_filters");
    AUTO(free) char *address = hub_address(itt->hub, filter_count << 1 | traces_runtimes);
    target_set_variable(target, ITT_VARIABLE, address);
    target_set_variable(target, "INTEL_LIBITTNOTIFY64", path);
    target_set_variable(target, "INTEL_JIT_PROFILER64", path);
    return NULL;
}

struct source *itt_source_open(struct session *session, struct target *target,
                               bool traces_runtimes) {
    bool is_launch = target->kind == TARGET_LAUNCHED;
    struct itt_source *itt = NEW(struct itt_source);
    *itt = (struct itt_source){
        .source = {is_launch ? drain : drain_attached, settle, stop, free_source, .steers = true},
        .session = session,
        .journal = journal_new(session),
        .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    AUTO(error) struct error *error =
        hub_new(session, (struct hub_listener){itt, on_opened, on_message, on_closed}, &itt->hub);
    if (!error && is_launch)
        error = offer_library(itt, target, traces_runtimes);
    if (error) {
        AUTO(free) char *note = string_format("ITT calls are not recorded: %s.", error->message);
        session->listener.note(session->listener.context, note);
        free_source(&itt->source);
        return NULL;
    }
    session_watch(session, itt->wake_fd);
    runtimes_add(&session->walker.runtimes, (struct runtime){itt, .enter = enter});
    return &itt->source;
}
