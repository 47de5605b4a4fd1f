#include "collect/ptrace/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/memory/stalls.h"
#include "collect/ptrace/activity.h"
#include "collect/ptrace/tracer.h"
#include "collect/runtimes/python/outside.h"
#include "collect/time/ledger.h"
#include "collect/time/pacer.h"

#include <errno.h>

/* However many threads run, looking for them takes at most this part of a CPU. */
enum { LOOKING_SHARE_DIVISOR = 4 };

/* A stop costs the thread some ten times what a perf event's sample does. */
enum { INTERVAL_MULTIPLE = 4 };

struct ptrace_source {
    struct source source;
    struct session *session;
    struct sampling_options options;
    struct tracer *tracer;
    struct activity *activity;
    struct ledger *ledger;
    struct steal steal;
    struct map refreshed; /* pids whose mappings were read since the last flush */
    uint32_t event_id;
    struct pacer pacer;
    uint64_t unseen_ns; /* and not yet written */
};

static void on_ran(void *context, const struct thread *thread, uint64_t time_ns) {
    struct ptrace_source *source = context;
    ledger_charge(source->ledger, thread->id, clock_now_ns(), time_ns);
}

static void on_ran_unseen(void *context, uint64_t time_ns) {
    struct ptrace_source *source = context;
    if (!session_is_paused(source->session) && source->session->selection->cpus.count == 0)
        source->unseen_ns += time_ns;
}

static void on_due(void *context, struct watched_thread *thread, bool may_have_slept,
                   bool is_busy) {
    struct ptrace_source *source = context;
    struct capture *capture = tracer_reserve(source->tracer);
    if (!capture)
        return;
    capture->pid = thread->pid;
    capture->tid = thread->tid;
    capture->with_stack = source->options.with_stacks;
    capture->may_have_slept = may_have_slept;
    capture->is_busy = is_busy;
    struct process *process = tasks_process(&source->session->tasks, thread->pid);
    const struct python_guest *python =
        process && capture->with_stack ? python_of(source->session, process) : NULL;
    capture->python = python ? python->python : (struct python){0};
    thread->is_asked = true;
    tracer_submit(source->tracer, capture);
}

static bool counts_now(void *context, const struct watched_thread *thread) {
    const struct session *session = ((struct ptrace_source *)context)->session;
    struct procfs_stat stat;
    return !session_is_paused(session) && (session->selection->cpus.count == 0 ||
                                           (procfs_read_stat(thread->pid, thread->tid, &stat) &&
                                            selection_has_cpu(session->selection, stat.cpu)));
}

static uint32_t stack_of(struct ptrace_source *source, const struct thread *thread,
                         struct capture *capture) {
    const struct user_regs_struct *user = &capture->registers;
    struct walker *walker = &source->session->walker;
    struct process *process = tasks_find_code(&source->session->tasks, capture->pid, user->rip);
    if (!capture->with_stack)
        return walker_single_frame(walker, process, user->rip, false);
    const struct python_guest *guest = python_of(source->session, process);
    struct python_overlay python = python_overlay_of(guest, &capture->sighting);
    struct snapshot snapshot = {
        .registers = {.values = {user->rax, user->rdx, user->rcx, user->rbx, user->rsi, user->rdi,
                                 user->rbp, user->rsp, user->r8, user->r9, user->r10, user->r11,
                                 user->r12, user->r13, user->r14, user->r15, user->rip},
                      .known = (UINT64_C(1) << (X86_RIP + 1)) - 1},
        .flags = user->eflags,
        .stack = bytes_of(capture->stack, capture->stack_size),
        .overlay = guest && capture->python.layout ? &python.overlay : NULL,
    };
    uint32_t stack = walker_unwind(walker, process, &snapshot);
    if (source->session->stalls)
        stalls_sample(source->session->stalls, thread, capture->clock_ns, stack,
                      moment_of_snapshot(&snapshot));
    return stack;
}

static void take_captures(struct ptrace_source *source) {
    for (struct capture *capture; (capture = tracer_take(source->tracer));) {
        uint32_t count = activity_end_capture(source->activity, capture);
        if (count == 0)
            continue;
        struct thread *thread =
            tasks_find(&source->session->tasks, capture->pid, capture->tid, capture->clock_ns);
        /* Nothing tells us of new names and libraries. */
        tasks_rename(&source->session->tasks, thread, capture->stat.name);
        if (!map_get(&source->refreshed, capture->pid))
            tasks_refresh_code(&source->session->tasks, thread->process);
        map_put(&source->refreshed, capture->pid, true);
        struct record_sample sample = {
            .time_ns = capture->clock_ns,
            .thread = thread->id,
            .stack = stack_of(source, thread, capture),
            .cpu = MIN(capture->stat.cpu, CPU_NUMBER_LIMIT - 1),
            .event = source->event_id,
            .count = count * source->options.interval_ns,
        };
        ledger_count_ticks(source->ledger, sample, count, 0);
    }
}

static void drain(struct source *base) {
    struct ptrace_source *source = (struct ptrace_source *)base;
    take_captures(source);
    if (!pacer_begin_look(&source->pacer))
        return;
    activity_look(source->activity);
    pacer_end_look(&source->pacer);
}

static void settle(struct source *base) {
    struct ptrace_source *source = (struct ptrace_source *)base;
    struct recorder *recorder = &source->session->recorder;
    ledger_settle(source->ledger, clock_now_ns());
    if (source->unseen_ns > 0)
        recorder_add_sample(recorder,
                            (struct record_sample){
                                .time_ns = clock_now_ns(),
                                .stack = recorder_marker_stack(recorder, MARKER_UNSAMPLED),
                                .weight_ns = source->unseen_ns,
                                .cpu = RECORD_NO_CPU,
                            });
    source->unseen_ns = 0;
    map_deinit(&source->refreshed);
}

static void stop(struct source *base) {
    struct ptrace_source *source = (struct ptrace_source *)base;
    take_captures(source);
    activity_finish(source->activity);
    settle(base);
    ledger_end(source->ledger, clock_now_ns());
}

static void free_source(struct source *base) {
    struct ptrace_source *source = (struct ptrace_source *)base;
    source->session->tasks.on_thread_end = NULL;
    tracer_free(source->tracer);
    activity_free(source->activity);
    ledger_free(source->ledger);
    steal_deinit(&source->steal);
    map_deinit(&source->refreshed);
    pacer_deinit(&source->pacer);
    free(source);
}

static struct error *explain_refusal(pid_t pid, int errno_value) {
    long scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    AUTO(free) char *status = file_read_text("/proc/%d/status", pid);
    AUTO(free) char *own_status = file_read_text("/proc/self/status");
    pid_t tracer = (pid_t)procfs_number(status, "TracerPid");
    if (tracer)
        return error_hint(error_new(ERROR_FAILED, "process %d traces it already", tracer),
                          "detach that debugger");
    if (scope >= 3 || (scope > 0 && geteuid() != 0))
        return error_hint(
            error_new(ERROR_FAILED, "kernel.yama.ptrace_scope is %ld, which forbids ptrace", scope),
            scope >= 3 ? "restart the machine with a lower setting"
                       : "run Attune under sudo, or run `sudo sysctl kernel.yama.ptrace_scope=0`");
    if (procfs_number(own_status, "Seccomp"))
        return error_hint(error_new(ERROR_FAILED, "ptrace is refused too, by a seccomp filter or "
                                                  "for lack of CAP_SYS_PTRACE"),
                          "start the container with `--cap-add SYS_PTRACE`");
    errno = errno_value;
    return error_hint(error_from_errno("a security policy denies ptrace"),
                      "look for the denial with `sudo dmesg`");
}

static struct error *check_rights(pid_t pid, const struct error *perf_refusal) {
    int errno_value = tracer_probe(pid);
    if (errno_value == 0)
        return NULL;
    AUTO(error) struct error *refusal = explain_refusal(pid, errno_value);
    return error_hint(error_new(ERROR_FAILED, "cannot attach to process %d: %s; and %s", pid,
                                perf_refusal->message, refusal->message),
                      "%s; or %s; or let Attune launch the program, which needs neither",
                      refusal->hint, perf_refusal->hint ?: "allow perf events");
}

struct error *ptrace_source_open(struct session *session, const struct sampling_options *options,
                                 pid_t pid, const struct error *perf_refusal, struct source **out) {
    if (perf_refusal)
        TRY(check_rights(pid, perf_refusal));
    else if (tracer_probe(pid) != 0)
        return error_new(ERROR_FAILED, "ptrace is refused");
    if (access("/proc/self/schedstat", R_OK) != 0)
        return error_hint(error_new(ERROR_FAILED, "this kernel does not tell the CPU time of "
                                                  "threads: it lacks CONFIG_SCHED_INFO"),
                          "let Attune launch the program");
    uint64_t interval_ns = options->interval_ns * INTERVAL_MULTIPLE;
    AUTO(pacer) struct pacer pacer;
    TRY(pacer_init(&pacer, session, interval_ns, LOOKING_SHARE_DIVISOR));
    struct tracer *tracer;
    TRY(tracer_new(&tracer));
    struct ptrace_source *source = NEW(struct ptrace_source);
    struct record_event event = {.name = "ptrace",
                                 .flags = EVENT_SEES_KERNEL |
                                          (options->with_stacks ? EVENT_HAS_STACKS : 0),
                                 .interval_ns = interval_ns};
    *source = (struct ptrace_source){
        .source = {.drain = drain, .settle = settle, .stop = stop, .free = free_source},
        .session = session,
        .options = *options,
        .tracer = tracer,
        .ledger = ledger_new(&session->recorder, &source->steal, interval_ns, true),
        .event_id = recorder_add_event(&session->recorder, event),
        .pacer = pacer,
    };
    pacer.fd = -1;
    source->options.interval_ns = interval_ns;
    source->activity =
        activity_new(&session->tasks, pid, interval_ns,
                     (struct activity_listener){source, counts_now, on_ran, on_ran_unseen, on_due});
    ledger_follow_tasks(source->ledger, &session->tasks, session->waits);
    *out = &source->source;
    return NULL;
}
