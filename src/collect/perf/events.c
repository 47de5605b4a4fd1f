#include "collect/perf/events.h"

#include "base/clock.h"
#include "collect/machine.h"
#include "collect/perf/attachment.h"
#include "collect/perf/budget.h"
#include "collect/perf/record.h"
#include "collect/perf/refusal.h"
#include "collect/running.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    USUAL_TASK_RING = 256 << 10,
    FEWEST_SAMPLES_IN_RING = 8,
    LARGEST_TASK_RECORD = 4096 + 256, /* a mapping with the longest path */
    SAMPLE_WITHOUT_STACK = 1536,      /* with registers and a call chain */
    WAIT_STACK_SIZE = 16 << 10,
    TAP_STACK_SIZE = 16 << 10,
    FEWEST_SAMPLES_IN_TAP = 16,
};

/* A program that is driven by a clock has a round period, and samples at a round interval would
 * keep meeting it in the same phase. At this multiple of the interval they sweep through it. */
#define OFF_BEAT 1.01618

enum reach {
    REACH_LAUNCHED,
    REACH_ATTACHED,
    REACH_SYSTEM,
};

/* The choices that the kernel may refuse, each of which has a next best. */
struct plan {
    const struct selection *selection;
    enum reach reach;
    pid_t pid; /* that the streams' own events are on: we if attached, and -1 for all */
    uint64_t interval_ns;
    bool with_stacks, with_waits;
    uint32_t stack_size;
    bool uses_cycles, sees_kernel, reports_build_ids;
    size_t ring_size;
    const struct ring_budget *budget;
    enum perf_role last_role;
    struct wake_format wake_format;
    struct perf_tap *const *taps;
    size_t tap_count;
};

static size_t ring_size(const struct plan *plan, enum perf_role role) {
    if (perf_role_is_optional(role))
        return MAX(plan->ring_size / 4, SMALLEST_RING);
    /* Where waits are of interest, switches may come by the hundred thousand each second. */
    size_t share = plan->with_waits ? 2 : 16;
    size_t for_tasks = MAX(plan->ring_size / share, MIN(plan->ring_size / 2, USUAL_TASK_RING));
    return MAX(role == PERF_ROLE_SAMPLES ? plan->ring_size : for_tasks, (size_t)getpagesize());
}

static uint32_t stack_size(const struct plan *plan) {
    return plan->with_stacks ? MIN(plan->stack_size, plan->ring_size / FEWEST_SAMPLES_IN_RING) : 0;
}

static struct perf_event_attr clock_attr(const struct plan *plan, enum perf_role role) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = plan->interval_ns,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       (plan->reach == REACH_ATTACHED ? PERF_SAMPLE_ID : 0),
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .enable_on_exec = plan->reach == REACH_LAUNCHED,
        .inherit = plan->reach != REACH_SYSTEM,
        .exclude_idle = plan->reach == REACH_SYSTEM,
        .exclude_kernel = !plan->sees_kernel,
        .exclude_hv = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        /* Waking us costs the target an interrupt, so that is kept for a ring that fills up. */
        .watermark = 1,
        .wakeup_watermark = ring_size(plan, role) / 3,
    };
}

static struct perf_event_attr tasks_attr(const struct plan *plan) {
    struct perf_event_attr attr = clock_attr(plan, PERF_ROLE_TASKS);
    /* Cycles that leave out the kernel say nothing of how long it ran: the timer must. */
    if (!plan->uses_cycles || plan->sees_kernel)
        attr.config = PERF_COUNT_SW_DUMMY;
    attr.sample_type |= PERF_SAMPLE_STREAM_ID;
    attr.context_switch = attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
    attr.build_id = plan->reports_build_ids;
    return attr;
}

static struct perf_event_attr samples_attr(const struct plan *plan) {
    struct perf_event_attr attr = clock_attr(plan, PERF_ROLE_SAMPLES);
    attr.sample_type |= PERF_SAMPLE_IP;
    if (plan->uses_cycles) {
        attr.type = PERF_TYPE_HARDWARE;
        attr.config = PERF_COUNT_HW_CPU_CYCLES;
        attr.freq = 1;
        attr.sample_freq = NS_PER_S / plan->interval_ns;
        attr.sample_type |= PERF_SAMPLE_PERIOD;
    }
    if (plan->with_stacks) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN;
        attr.exclude_callchain_kernel = !plan->sees_kernel;
        attr.sample_regs_user = perf_unwind_register_mask();
        attr.sample_stack_user = stack_size(plan);
    }
    return attr;
}

static struct perf_event_attr waits_attr(const struct plan *plan, enum perf_role role) {
    struct perf_event_attr attr = clock_attr(plan, role);
    attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    attr.sample_period = 1;
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN;
    attr.sample_regs_user = perf_unwind_register_mask();
    attr.sample_stack_user = MIN(stack_size(plan), WAIT_STACK_SIZE);
    if (role == PERF_ROLE_WAKES) {
        attr.type = PERF_TYPE_TRACEPOINT;
        attr.config = plan->wake_format.tracepoint;
        attr.sample_type |= PERF_SAMPLE_RAW;
        attr.exclude_callchain_kernel = 1;
    }
    return attr;
}

static struct perf_event_attr role_attr(const struct plan *plan, enum perf_role role) {
    return role == PERF_ROLE_TASKS     ? tasks_attr(plan)
           : role == PERF_ROLE_SAMPLES ? samples_attr(plan)
                                       : waits_attr(plan, role);
}

static size_t tap_ring_size(const struct plan *plan, const struct perf_tap *tap) {
    return MAX(plan->ring_size / tap->ring_divisor, (size_t)getpagesize());
}

static struct perf_event_attr tap_attr(const struct plan *plan, const struct perf_tap *tap,
                                       bool is_member) {
    struct perf_event_attr attr = clock_attr(plan, PERF_ROLE_SAMPLES);
    attr.type = tap->wanted.type;
    attr.config = tap->wanted.config;
    attr.config1 = tap->wanted.config1;
    attr.config2 = tap->wanted.config2;
    attr.freq = tap->wanted.freq;
    attr.sample_period = tap->wanted.sample_period;
    attr.precise_ip = tap->wanted.precise_ip;
    attr.sample_type |= tap->wanted.sample_type | PERF_SAMPLE_IP;
    attr.sample_type |= tap->shares_ring ? PERF_SAMPLE_IDENTIFIER : 0;
    attr.branch_sample_type = tap->wanted.branch_sample_type;
    attr.read_format = tap->wanted.read_format;
    attr.exclude_user = tap->wanted.exclude_user;
    attr.exclude_kernel |= tap->wanted.exclude_kernel;
    if (is_member) /* it starts with its leader */
        attr.disabled = attr.enable_on_exec = 0;
    attr.exclude_idle = attr.exclude_hv = 0; /* IBS refuses both */
    attr.wakeup_watermark = tap_ring_size(plan, tap) / 3;
    if (plan->with_stacks && !tap->omits_stacks && attr.sample_period && !attr.branch_sample_type) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN;
        attr.exclude_callchain_kernel = !plan->sees_kernel;
        attr.sample_regs_user = perf_unwind_register_mask();
        attr.sample_stack_user = MIN(MIN(stack_size(plan), TAP_STACK_SIZE),
                                     tap_ring_size(plan, tap) / FEWEST_SAMPLES_IN_TAP);
    }
    return attr;
}

int perf_open_member(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd) {
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

int perf_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu) {
    return perf_open_member(attr, pid, cpu, -1);
}

static bool is_accepted(struct perf_event_attr attr, pid_t pid) {
    AUTO(fd) int fd = perf_open_event(&attr, pid, pid < 0 ? sched_getcpu() : -1);
    return fd >= 0;
}

/* Some hypervisors offer a counter that opens and never counts. */
bool perf_cycles_are_counted(void) {
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_CPU_CYCLES,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    AUTO(fd) int fd = perf_open_event(&attr, 0, sched_getcpu());
    uint64_t count = 0;
    for (int attempt = 0; fd >= 0 && attempt < 100 && count == 0; attempt++)
        if (read(fd, &count, sizeof count) != sizeof count)
            return false;
    return count > 0;
}

static uint64_t choose_interval_ns(struct session *session, uint64_t wanted_ns) {
    /* The cap is enforced for each scheduler tick, so a rate just below it is throttled too. */
    long cap = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 0);
    uint64_t shortest_ns = cap > 0 ? NS_PER_S / cap * 5 / 4 : 0;
    if (wanted_ns >= shortest_ns)
        return (uint64_t)((double)wanted_ns * OFF_BEAT);
    session_warn(
        session,
        error_hint(error_new(ERROR_FAILED,
                             "the kernel allows under %ld samples a second, so the interval is "
                             "%.3g ms, not %.3g ms",
                             cap, (double)shortest_ns / NS_PER_MS, (double)wanted_ns / NS_PER_MS),
                   "the cap is the setting kernel.perf_event_max_sample_rate"));
    return (uint64_t)((double)shortest_ns * OFF_BEAT);
}

static struct error *make_plan(struct session *session, const struct sampling_options *options,
                               pid_t pid, const struct ring_budget *budget, struct plan *plan) {
    const struct selection *selection = session->selection;
    pid = selection->is_system_wide ? -1 : selection->pid ? 0 : pid;
    *plan = (struct plan){
        .selection = selection,
        .reach = pid < 0    ? REACH_SYSTEM
                 : pid == 0 ? REACH_ATTACHED
                            : REACH_LAUNCHED,
        .pid = pid,
        .interval_ns = options->interval_ns,
        .with_stacks = options->with_stacks,
        .with_waits = options->waits != WAITS_NONE,
        .stack_size = MIN(roundup(options->stack_size ?: COLLECT_STACK_SIZE_LIMIT, 8),
                          COLLECT_STACK_SIZE_LIMIT),
        .ring_size =
            options->with_stacks || options->waits != WAITS_NONE ? LARGEST_RING : LARGEST_RING / 16,
        .budget = budget,
        .last_role = PERF_ROLE_SAMPLES,
        .taps = session->taps.items,
        .tap_count = session->taps.count,
    };
    plan->ring_size = MIN(plan->ring_size, budget->ring_size);
    if (!is_accepted(tasks_attr(plan), MAX(pid, 0)))
        return perf_explain_refusal(errno);
    if (pid < 0 && !is_accepted(tasks_attr(plan), pid))
        return perf_explain_no_system();
    plan->interval_ns = choose_interval_ns(session, options->interval_ns);
    plan->sees_kernel = true;
    plan->sees_kernel = is_accepted(tasks_attr(plan), pid);
    plan->reports_build_ids = true; /* since Linux 5.12 */
    plan->reports_build_ids = is_accepted(tasks_attr(plan), pid);
    /* A counter's interrupt overshoots the instruction that stalled by an unknown number. */
    bool prefers_clock =
        options->mode == SAMPLING_SOFTWARE ||
        (focus_decodes_accesses(options->focus) && options->mode != SAMPLING_HARDWARE);
    plan->uses_cycles = !prefers_clock && perf_cycles_are_counted();
    if (plan->with_waits && plan->with_stacks && plan->sees_kernel &&
        is_accepted(waits_attr(plan, PERF_ROLE_DEPARTURES), pid))
        plan->last_role = wake_format_find(&plan->wake_format) &&
                                  is_accepted(waits_attr(plan, PERF_ROLE_WAKES), pid)
                              ? PERF_ROLE_WAKES
                              : PERF_ROLE_DEPARTURES;
    return NULL;
}

enum attempt {
    ATTEMPT_OPENED,
    ATTEMPT_NO_EVENT, /* these two leave errno set */
    ATTEMPT_NO_RING,
    ATTEMPT_NO_TAP, /* which now asks for less, or is left out */
};

static enum attempt open_stream(const struct plan *plan, uint32_t cpu, enum perf_role role,
                                struct perf_events *events) {
    struct perf_stream stream = {
        .cpu = cpu, .role = role, .is_selected = selection_has_cpu(plan->selection, cpu)};
    if (role != PERF_ROLE_TASKS && !stream.is_selected)
        return ATTEMPT_OPENED;
    struct perf_event_attr attr = role_attr(plan, role);
    stream.fd = stream.ring_fd = perf_open_event(&attr, plan->pid, (int)cpu);
    if (stream.fd < 0)
        return ATTEMPT_NO_EVENT;
    vector_push(&events->streams, stream);
    size_t largest_record = role == PERF_ROLE_TASKS ? LARGEST_TASK_RECORD
                                                    : attr.sample_stack_user + SAMPLE_WITHOUT_STACK;
    return perf_ring_map(&vector_last(&events->streams)->ring, stream.fd, ring_size(plan, role),
                         largest_record)
               ? ATTEMPT_OPENED
               : ATTEMPT_NO_RING;
}

static void refuse_tap(const struct plan *plan, size_t index, int errno_value) {
    struct perf_tap *tap = plan->taps[index];
    if (tap->wanted.precise_ip > 1) {
        tap->wanted.precise_ip--;
        return;
    }
    while (index > 0 && plan->taps[index - 1]->leads_next)
        index--;
    do
        plan->taps[index]->refusal = errno_value;
    while (plan->taps[index++]->leads_next);
}

static enum attempt open_taps(const struct plan *plan, uint32_t cpu, struct perf_events *events) {
    int leader_fd = -1, shared_fd = -1;
    for (size_t i = 0; i < plan->tap_count && selection_has_cpu(plan->selection, cpu); i++) {
        struct perf_tap *tap = plan->taps[i];
        if (tap->refusal || (tap->cpus && tap->cpus->count > 0 && !cpu_list_has(tap->cpus, cpu)))
            continue;
        tap->attr = tap_attr(plan, tap, leader_fd >= 0);
        int fd = perf_open_member(&tap->attr, plan->pid, (int)cpu, leader_fd);
        if (fd < 0) {
            if (errno == EMFILE)
                return ATTEMPT_NO_EVENT;
            refuse_tap(plan, i, errno);
            return ATTEMPT_NO_TAP;
        }
        leader_fd = !tap->leads_next ? -1 : leader_fd < 0 ? fd : leader_fd;
        bool writes = tap->attr.sample_period;
        shared_fd = writes && tap->shares_ring && shared_fd < 0 ? fd : shared_fd;
        int ring_fd = !writes ? -1 : tap->shares_ring ? shared_fd : fd;
        vector_push(&events->streams,
                    (struct perf_stream){fd, cpu, PERF_ROLE_TAP, true, .tap = tap, ring_fd});
        struct perf_stream *stream = vector_last(&events->streams);
        if (ring_fd == fd ? !perf_ring_map(&stream->ring, fd, tap_ring_size(plan, tap), 0)
                          : !perf_events_join(events, stream, fd))
            return ATTEMPT_NO_RING;
    }
    return ATTEMPT_OPENED;
}

static enum attempt open_streams(const struct plan *plan, const cpu_list *cpus,
                                 struct perf_events *events) {
    *events = (struct perf_events){
        .attrs = {[PERF_ROLE_TASKS] = tasks_attr(plan),
                  [PERF_ROLE_SAMPLES] = samples_attr(plan),
                  [PERF_ROLE_DEPARTURES] = waits_attr(plan, PERF_ROLE_DEPARTURES),
                  [PERF_ROLE_WAKES] = waits_attr(plan, PERF_ROLE_WAKES)},
        .interval_ns = plan->interval_ns,
        .uses_cycles = plan->uses_cycles,
        .sees_kernel = plan->sees_kernel,
        .sees_departures = plan->last_role >= PERF_ROLE_DEPARTURES,
        .wake_format = plan->wake_format,
    };
    vector_each (cpu, cpus) {
        struct plan here = *plan;
        here.ring_size = ring_budget_scale(plan->budget, *cpu, plan->ring_size);
        enum attempt attempt = open_stream(&here, *cpu, PERF_ROLE_TASKS, events);
        if (attempt == ATTEMPT_NO_EVENT && (errno == ENODEV || errno == ENXIO || errno == EINVAL))
            continue; /* the CPU is offline */
        for (enum perf_role role = PERF_ROLE_SAMPLES; role <= plan->last_role; role++)
            attempt = attempt ?: open_stream(&here, *cpu, role, events);
        attempt = attempt ?: open_taps(&here, *cpu, events);
        if (attempt != ATTEMPT_OPENED)
            return attempt;
    }
    return events->streams.count > 0 ? ATTEMPT_OPENED : ATTEMPT_NO_EVENT;
}

static struct error *open_best(struct plan *plan, const cpu_list *cpus, struct perf_events *out) {
    for (;;) {
        enum attempt attempt = open_streams(plan, cpus, out);
        if (attempt == ATTEMPT_OPENED)
            return NULL;
        int errno_value = errno;
        perf_events_deinit(out);
        if (attempt == ATTEMPT_NO_TAP)
            continue;
        if (attempt == ATTEMPT_NO_RING && plan->ring_size > SMALLEST_RING)
            plan->ring_size /= 2;
        else if (plan->tap_count > 0 && (attempt == ATTEMPT_NO_RING || errno_value == EMFILE))
            while (plan->tap_count > 0)
                plan->taps[--plan->tap_count]->refusal = errno_value;
        else if (attempt == ATTEMPT_NO_RING)
            return perf_explain_no_ring(errno_value);
        else if (plan->uses_cycles) /* a counter that counts may still be unable to interrupt */
            plan->uses_cycles = false;
        else
            return perf_explain_refusal(errno_value);
    }
}

static void allow_all_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static struct error *start(const struct plan *plan, struct session *session,
                           struct perf_events *events) {
    pid_t pid = plan->selection->pid;
    if (plan->reach == REACH_ATTACHED) {
        TRY(perf_attachment_new(events, pid, &events->attachment));
        perf_attachment_set_enabled(events->attachment, true);
    } else if (plan->reach == REACH_SYSTEM) {
        vector_each (stream, &events->streams)
            ioctl(stream->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    if (pid) /* only now, so that no mapping falls between what is read and what is reported */
        running_introduce(&session->tasks, pid);
    return NULL;
}

struct error *perf_events_open(struct session *session, const struct sampling_options *options,
                               pid_t pid, struct perf_events *out) {
    AUTO(vector) cpu_list cpus = machine_cpus();
    struct plan plan;
    allow_all_descriptors();
    AUTO(ring_budget) struct ring_budget budget = ring_budget_make(
        cpus.count, session->tasks.has_own_rank ? session->tasks.own_rank.local_size : 1);
    TRY(make_plan(session, options, pid, &budget, &plan));
    TRY(open_best(&plan, &cpus, out));
    struct error *error = start(&plan, session, out);
    if (error) {
        perf_events_deinit(out);
        return error;
    }
    vector_each (stream, &out->streams)
        if (stream->tap)
            stream->tap->is_open = true;
    if (options->mode == SAMPLING_HARDWARE && !plan.uses_cycles)
        session_warn(session, error_hint(error_new(ERROR_FAILED,
                                                   "this machine offers no hardware counters, so "
                                                   "the CPU clock triggers the samples"),
                                         "CPU time is just as right; in a VM, counters are a "
                                         "setting of the hypervisor"));
    if (plan.with_stacks && stack_size(&plan) < plan.stack_size)
        session_warn(session,
                     error_hint(error_new(ERROR_FAILED,
                                          "little memory may be locked, so samples see %u KB of "
                                          "stack, not %u KB",
                                          stack_size(&plan) / 1024, howmany(plan.stack_size, 1024)),
                                "if stacks are cut or samples lost, raise `ulimit -l`, or the "
                                "container's memory limit"));
    return NULL;
}

void perf_events_deinit(struct perf_events *events) {
    if (events->attachment)
        perf_attachment_free(MOVE(events->attachment));
    vector_each (stream, &events->streams) {
        perf_ring_deinit(&stream->ring);
        close(stream->fd);
    }
    vector_deinit(&events->streams);
    map_deinit(&events->writers);
}

void perf_events_disable(const struct perf_events *events) {
    if (events->attachment)
        perf_attachment_set_enabled(events->attachment, false);
    vector_each (stream, &events->streams)
        ioctl(stream->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void perf_events_switch(const struct perf_events *events, const struct perf_tap *tap,
                        bool is_enabled) {
    if (events->attachment) {
        perf_attachment_switch(events->attachment, tap, is_enabled);
        return;
    }
    vector_each (stream, &events->streams)
        if (perf_is_switched(stream->role, stream->tap, tap))
            ioctl(stream->fd, is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t perf_event_running_ns(int fd) {
    struct {
        uint64_t count, running_ns;
    } reading;
    return read(fd, &reading, sizeof reading) == sizeof reading ? reading.running_ns : 0;
}

uint64_t perf_events_running_ns(const struct perf_events *events) {
    uint64_t total_ns = events->attachment ? perf_attachment_running_ns(events->attachment) : 0;
    vector_each (stream, &events->streams)
        if (stream->role == PERF_ROLE_TASKS)
            total_ns += perf_event_running_ns(stream->fd);
    return total_ns;
}
