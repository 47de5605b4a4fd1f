#include "collect/perf/whole_stacks.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/sampler.h"
#include "collect/memory/stalls.h"
#include "collect/perf/events.h"
#include "collect/procfs.h"
#include "unwind/cpu.h"
#include "wire/sampler.h"

#include <fcntl.h>
#include <sys/ioctl.h>

/* A little shorter than the samples' interval, so that nearly each finds a new stack, and the two
 * timers never stay in step. */
#define INTERVAL_FRACTION 0.937
/* Signals that come faster than they can be delivered queue up, and a full queue is fatal. */
#define SHORTEST_INTERVAL_NS (100 * NS_PER_US)

/* Past this the sampler has fallen silent, and its last stack says nothing of the present. */
enum { MOST_USES = 3 };
/* Python's frames have no other source, and at first come only with the scheduler's ticks. */
enum { MORE_WOVEN_USES = 9 };
/* A thread that stays silent has blocked the signal behind libc's back. Its signals queue up, and
 * a full queue is fatal, so they stop until it answers. */
enum { LONGEST_SILENCE = 16, LEAST_QUEUE_ROOM = 4 * LONGEST_SILENCE };
/* In intervals. One that runs so long without waking has another handler, as Go without cgo has. */
enum { PATIENCE = 64 };
/* A thread is woken by its third cut stack, unless those are fewer than 1 in 50 of its samples. */
enum { NEED_PER_CUT = 50, NEED_TO_WAKE = 2 * NEED_PER_CUT + 1 };

struct timed_stack {
    uint64_t clock_ns;
    uint32_t stack;
    uint32_t most_uses;
    bool is_woven, has_access;
    struct space_access access;      /* that the thread waited for at that moment */
    uint64_t kernel_ns, system_call; /* of a tick that came in the kernel */
};

struct signalled_thread {
    int fd;
    VECTOR(struct timed_stack) waiting;
    struct timed_stack last;
    uint32_t uses;
    uint32_t need;            /* grows with each cut stack, until it is woken */
    uint64_t patience_end_ns; /* for its first answer; 0 once that has come */
    bool is_muted;
    uint64_t began_ns, ended_ns; /* the first is 0 until it is woken, or that was tried */
};

struct whole_stacks {
    struct session *session;
    struct sampler *sampler; /* NULL if it could not be placed */
    struct error *obstacle;  /* to signalling, until it has been told */
    struct kernel_callers *callers;
    bool can_signal, follows_depth, sees_kernel, has_lacked_room;
    uint64_t interval_ns;
    uint32_t samples_per_signal;
    struct map threads; /* by tid */
};

static struct perf_event_attr signal_attr(uint64_t interval_ns) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = interval_ns,
        .disabled = 1,
        /* A signal that is raised in the kernel would interrupt a system call. */
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .remove_on_exec = 1, /* the next program has no handler yet */
    };
}

/* Whether our signal is in one of the thread's sets. */
static bool has_signal(const char *set, pid_t tid) {
    AUTO(free) char *status = file_read_text("/proc/%d/status", tid);
    AUTO(free) char *bits = procfs_field(status, set);
    return bits && strtoull(bits, NULL, 16) >> (SAMPLER_SIGNAL - 1) & 1;
}

struct survey {
    bool has_sampler, has_valgrind;
};

static void survey_mapping(void *context, const struct mapping *mapping) {
    struct survey *survey = context;
    survey->has_sampler |= strstr(mapping->path, SAMPLER_LIBRARY) != NULL;
    survey->has_valgrind |= strstr(mapping->path, "vgpreload_core") != NULL;
}

static uint64_t count_filters(pid_t tid) {
    AUTO(free) char *status = file_read_text("/proc/%d/status", tid);
    return procfs_number(status, "Seccomp_filters") + procfs_number(status, "Seccomp");
}

/* Valgrind catches every signal, and a filter of the program's may forbid what waking takes. */
static bool can_be_woken(pid_t tid) {
    struct survey survey = {0};
    procfs_visit_code(tid, survey_mapping, &survey);
    return survey.has_sampler && !survey.has_valgrind &&
           count_filters(tid) == count_filters(getpid());
}

/* The queue is shared by all of a user's processes. */
static bool has_room_for_signals(pid_t tid) {
    AUTO(free) char *status = file_read_text("/proc/%d/status", tid);
    AUTO(free) char *queue = procfs_field(status, "SigQ");
    const char *slash = queue ? strchr(queue, '/') : NULL;
    return !slash || strtoull(slash + 1, NULL, 10) >= strtoull(queue, NULL, 10) + LEAST_QUEUE_ROOM;
}

static void tell_obstacle(struct whole_stacks *stacks) {
    if (stacks->obstacle)
        session_warn(stacks->session,
                     error_wrap(MOVE(stacks->obstacle), "samples see only 64 KB of stack, and no "
                                                        "frames of Python"));
}

static int start_signalling(struct whole_stacks *stacks, pid_t tid, bool is_dormant) {
    bool lacks_room = stacks->can_signal && !has_room_for_signals(tid);
    if (lacks_room && !stacks->has_lacked_room)
        stacks->obstacle =
            error_hint(error_new(ERROR_FAILED, "the queue of signals is too full for some threads"),
                       "raise `ulimit -i`");
    stacks->has_lacked_room |= lacks_room;
    tell_obstacle(stacks);
    struct perf_event_attr attr = signal_attr(stacks->interval_ns);
    AUTO(fd) int fd = stacks->can_signal && !lacks_room ? perf_open_event(&attr, tid, -1) : -1;
    /* The thread may have called exec since we heard of it; from now on that ends the event. */
    if (fd < 0 || !has_signal("SigCgt", tid) || (is_dormant && !can_be_woken(tid)) ||
        fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) != 0 ||
        fcntl(fd, F_SETSIG, SAMPLER_SIGNAL) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
        return -1;
    return MOVE_FD(fd);
}

static void free_thread(struct signalled_thread *thread) {
    auto_fd(&thread->fd);
    vector_deinit(&thread->waiting);
    free(thread);
}

static struct signalled_thread *find_thread(struct whole_stacks *stacks, pid_t tid) {
    struct signalled_thread *thread = map_get_pointer(&stacks->threads, tid);
    if (!thread) {
        thread = NEW(struct signalled_thread);
        thread->fd = -1;
        map_put_pointer(&stacks->threads, tid, thread);
    }
    return thread;
}

static void begin(struct whole_stacks *stacks, pid_t tid, uint64_t clock_ns, bool is_dormant) {
    struct signalled_thread *thread = find_thread(stacks, tid);
    auto_fd(&thread->fd);
    thread->began_ns = clock_ns;
    thread->ended_ns = 0;
    thread->uses = 0;
    thread->is_muted = false;
    thread->patience_end_ns = is_dormant ? clock_now_ns() + PATIENCE * stacks->interval_ns : 0;
    thread->fd = start_signalling(stacks, tid, is_dormant);
}

static void on_began(void *context, const struct sampler_event *event, const char *program) {
    (void)program;
    begin(context, event->tid, event->clock_ns, false);
}

static void on_renamed(void *context, const struct sampler_event *event) {
    (void)context, (void)event; /* perf events report that */
}

static void on_sampled(void *context, const struct sampler_event *event, uint32_t stack,
                       uint32_t cpu, uint32_t ticks, uint32_t lost_ticks) {
    (void)cpu, (void)ticks, (void)lost_ticks;
    struct whole_stacks *stacks = context;
    struct signalled_thread *thread = map_get_pointer(&stacks->threads, event->tid);
    if (!thread)
        return;
    uint64_t intervals =
        MOST_USES + event->rest_ns / stacks->interval_ns + (event->is_woven ? MORE_WOVEN_USES : 0);
    struct timed_stack timed = {event->clock_ns,
                                stack,
                                intervals * stacks->samples_per_signal,
                                event->is_woven,
                                .kernel_ns = event->kernel_ns,
                                .system_call = event->system_call};
    timed.has_access = event->moment && stalls_find(stacks->session->stalls, event->tid, stack,
                                                    *event->moment, &timed.access);
    vector_push(&thread->waiting, timed);
    if (thread->is_muted)
        thread->is_muted = ioctl(thread->fd, PERF_EVENT_IOC_ENABLE, 0) != 0;
}

static void on_ended(void *context, const struct sampler_event *event) {
    struct whole_stacks *stacks = context;
    struct signalled_thread *thread = map_get_pointer(&stacks->threads, event->tid);
    if (!thread)
        return;
    AUTO(fd) int fd = MOVE_FD(thread->fd);
    thread->ended_ns = event->clock_ns;
    vector_push(&thread->waiting, (struct timed_stack){event->clock_ns, 0});
}

static struct error *try_signal_event(const struct whole_stacks *stacks, pid_t pid) {
    struct perf_event_attr attr = signal_attr(stacks->interval_ns);
    AUTO(fd) int trial = perf_open_event(&attr, pid, -1);
    return trial >= 0 ? NULL
                      : error_hint(error_from_errno("cannot open a perf event that ends at exec"),
                                   "whole stacks need Linux 5.13 or later");
}

struct whole_stacks *whole_stacks_new(struct session *session, struct target *target,
                                      const struct sampling_options *options, uint64_t interval_ns,
                                      struct kernel_callers *callers, bool sees_kernel) {
    struct whole_stacks *stacks = NEW(struct whole_stacks);
    *stacks = (struct whole_stacks){session, .callers = callers, .sees_kernel = sees_kernel};
    stacks->interval_ns =
        MAX((uint64_t)((double)interval_ns * INTERVAL_FRACTION), SHORTEST_INTERVAL_NS);
    stacks->samples_per_signal = MAX(stacks->interval_ns / interval_ns, 1);
    /* Whoever asks for a smaller copy wants no more than that. */
    stacks->follows_depth =
        options->stack_size == 0 || options->stack_size >= COLLECT_STACK_SIZE_LIMIT;
    stacks->obstacle = try_signal_event(stacks, target->pid);
    /* On a kernel that is too old for the event, a tick's signal may interrupt a system call. */
    struct sampler_listener listener = {stacks,     on_began,
                                        on_renamed, on_sampled,
                                        on_ended,   .wants_kernel_ticks = !stacks->obstacle};
    struct error *error = sampler_new(session, target, 0, options, listener, &stacks->sampler);
    if (error && stacks->obstacle)
        error_free(MOVE(stacks->obstacle));
    stacks->obstacle = error ?: stacks->obstacle;
    stacks->can_signal = !stacks->obstacle;
    if (options->stack_size == 0)
        tell_obstacle(stacks);
    return stacks;
}

void whole_stacks_free(struct whole_stacks *stacks) {
    stacks->can_signal = false;
    if (stacks->obstacle)
        error_free(MOVE(stacks->obstacle));
    if (stacks->sampler)
        sampler_free(stacks->sampler);
    map_each (entry, &stacks->threads)
        free_thread(entry->pointer);
    map_deinit(&stacks->threads);
    free(stacks);
}

bool whole_stacks_have_any_depth(const struct whole_stacks *stacks) {
    return stacks->can_signal && stacks->follows_depth;
}

void whole_stacks_drain(struct whole_stacks *stacks) {
    if (stacks->sampler)
        sampler_drain(stacks->sampler);
}

static void pass(struct whole_stacks *stacks, struct signalled_thread *thread, pid_t tid,
                 const struct timed_stack *timed) {
    const struct thread *live = tasks_live_tid(&stacks->session->tasks, tid);
    uint32_t id = live ? live->id : 0;
    if (id)
        kernel_callers_see(stacks->callers, id, timed->clock_ns, timed->is_woven);
    if (timed->kernel_ns > 0) {
        kernel_callers_add_tick(stacks->callers, id,
                                (struct kernel_tick){timed->clock_ns, timed->kernel_ns,
                                                     stacks->sees_kernel ? timed->system_call : 0,
                                                     timed->stack});
    } else {
        thread->last = *timed;
        thread->uses = 0;
    }
}

static void catch_up(struct whole_stacks *stacks, struct signalled_thread *thread, pid_t tid,
                     uint64_t clock_ns) {
    size_t count = 0;
    while (count < thread->waiting.count && thread->waiting.items[count].clock_ns <= clock_ns)
        pass(stacks, thread, tid, &thread->waiting.items[count++]);
    if (count == 0)
        return;
    thread->waiting.count -= count;
    memmove(thread->waiting.items, thread->waiting.items + count,
            thread->waiting.count * sizeof *thread->waiting.items);
}

void whole_stacks_tidy(struct whole_stacks *stacks, uint64_t handled_ns) {
    if (stacks->sampler)
        sampler_close_ended(stacks->sampler);
    AUTO(vector) VECTOR(pid_t) ended = {0};
    map_each (entry, &stacks->threads) {
        struct signalled_thread *thread = entry->pointer;
        catch_up(stacks, thread, (pid_t)entry->key, handled_ns);
        if (thread->ended_ns && thread->ended_ns < handled_ns)
            vector_push(&ended, (pid_t)entry->key);
    }
    vector_each (tid, &ended) {
        free_thread(map_get_pointer(&stacks->threads, *tid));
        map_remove(&stacks->threads, *tid);
    }
}

static bool is_fresh(const struct signalled_thread *thread) {
    return thread->uses < thread->last.most_uses;
}

/* Until a thread has a last stack, its next is as fair a sample. */
static uint32_t first_woven_stack(const struct signalled_thread *thread) {
    vector_each (next, &thread->waiting)
        if (next->kernel_ns == 0)
            return next->is_woven && thread->uses < MORE_WOVEN_USES ? next->stack : 0;
    return 0;
}

static uint32_t take(struct signalled_thread *thread, pid_t tid) {
    /* Only a signal that is pending will bring the answer that ends the muting. */
    if (thread->uses % LONGEST_SILENCE == LONGEST_SILENCE - 1 && thread->waiting.count == 0 &&
        thread->fd >= 0 && !thread->is_muted && has_signal("SigPnd", tid))
        thread->is_muted = ioctl(thread->fd, PERF_EVENT_IOC_DISABLE, 0) == 0;
    uint32_t stack = !thread->last.clock_ns ? first_woven_stack(thread)
                     : is_fresh(thread)     ? thread->last.stack
                                            : 0;
    thread->uses++;
    return stack;
}

static void give_up_if_deaf(struct signalled_thread *thread, uint64_t clock_ns) {
    if (thread->patience_end_ns && clock_ns > thread->patience_end_ns && thread->uses > PATIENCE)
        auto_fd(&(int){MOVE_FD(thread->fd)});
}

static bool is_in_sampler(const struct session *session, const struct process *process,
                          uint64_t address) {
    const struct range *range = range_table_find(&process->code, address);
    return range && strstr(session->modules.all.items[range->value]->record.path, SAMPLER_LIBRARY);
}

static bool has_guest_in_need(const struct process *process) {
    guests_each (guest, &process->guests)
        if (guest->needs_agent)
            return true;
    return false;
}

/* After the walk of a sample's own copy. `signalled` may be NULL. */
static void wake_if_needed(struct whole_stacks *stacks, const struct thread *thread,
                           struct signalled_thread *signalled, uint64_t clock_ns,
                           bool is_shortened) {
    bool is_cut = stacks->follows_depth && stacks->session->walker.ran_off_copy && !is_shortened;
    bool is_needed = has_guest_in_need(thread->process);
    if (signalled ? signalled->began_ns : !is_cut && !is_needed)
        return;
    signalled = find_thread(stacks, thread->tid);
    signalled->need = is_cut ? signalled->need + NEED_PER_CUT : MAX(signalled->need, 1) - 1;
    if (is_needed || signalled->need >= NEED_TO_WAKE)
        begin(stacks, thread->tid, clock_ns, true);
}

uint32_t whole_stacks_unwind(struct whole_stacks *stacks, const struct thread *thread,
                             uint64_t clock_ns, bool is_in_kernel, const struct snapshot *taken,
                             bool is_shortened) {
    struct snapshot snapshot = *taken;
    struct session *session = stacks->session;
    struct signalled_thread *signalled = map_get_pointer(&stacks->threads, thread->tid);
    uint32_t whole = 0;
    if (signalled && signalled->began_ns) {
        catch_up(stacks, signalled, thread->tid, clock_ns);
        give_up_if_deaf(signalled, clock_ns);
        const struct timed_stack *next = signalled->waiting.items;
        if (is_fresh(signalled) && !signalled->last.is_woven)
            snapshot.nearby_stacks[0] = signalled->last.stack;
        if (signalled->waiting.count > 0 && !next->is_woven &&
            next->clock_ns < clock_ns + MOST_USES * stacks->interval_ns)
            snapshot.nearby_stacks[1] = next->stack;
        /* The handler's system calls are charged as the rest of its time is. */
        if (!is_in_kernel ||
            is_in_sampler(session, thread->process, snapshot.registers.values[CPU_PC]))
            whole = take(signalled, thread->tid);
    }
    if (whole && signalled->last.has_access)
        stalls_charge(session->stalls, thread, clock_ns, signalled->last.access);
    if (whole)
        return whole;
    uint32_t user_stack = walker_unwind_user(&session->walker, thread->process, &snapshot);
    uint32_t stack = walker_push_kernel_frames(&session->walker, user_stack, snapshot.kernel_chain);
    if (snapshot.registers.known)
        kernel_callers_describe(stacks->callers, thread->id, stack, user_stack,
                                cpu_system_call_return(&snapshot.registers));
    wake_if_needed(stacks, thread, signalled, clock_ns, is_shortened);
    if (session->stalls && !is_in_kernel)
        stalls_sample(session->stalls, thread, clock_ns, stack, moment_of_snapshot(&snapshot));
    return stack;
}

void whole_stacks_forget(struct whole_stacks *stacks, pid_t tid, uint64_t clock_ns) {
    struct signalled_thread *thread = map_get_pointer(&stacks->threads, tid);
    if (!thread)
        return;
    catch_up(stacks, thread, tid, clock_ns);
    thread->last.stack = 0;
    if (thread->began_ns <= clock_ns) { /* or else its id has begun anew since */
        map_remove(&stacks->threads, tid);
        free_thread(thread);
    }
}
