#include "collect/perf/whole_stacks.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/sampler.h"
#include "collect/memory/stalls.h"
#include "collect/perf/events.h"
#include "collect/procfs.h"
#include "wire/sampler.h"

#include <fcntl.h>
#include <sys/ioctl.h>

/* A little shorter than the samples' interval, so that nearly each finds a new stack, and the two
 * timers never stay in step. */
#define INTERVAL_FRACTION 0.937

/* Past this the sampler has fallen silent, and its last stack says nothing of the present. */
enum { MOST_USES = 3 };
/* A thread that stays silent has blocked the signal behind libc's back. Its signals queue up, and
 * a full queue is fatal, so they stop until it answers. */
enum { LONGEST_SILENCE = 16 };

struct timed_stack {
    uint64_t clock_ns;
    uint32_t stack;
    bool has_access;
    struct space_access access; /* that the thread waited for at that moment */
};

struct signalled_thread {
    int fd;
    VECTOR(struct timed_stack) waiting;
    struct timed_stack last;
    uint32_t uses;
    bool is_muted;
    uint64_t ended_ns;
};

struct whole_stacks {
    struct session *session;
    struct sampler *sampler;
    uint64_t interval_ns;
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

static int start_signalling(const struct whole_stacks *stacks, pid_t tid) {
    struct perf_event_attr attr = signal_attr(stacks->interval_ns);
    AUTO(fd) int fd = perf_open_event(&attr, tid, -1);
    /* The thread may have called exec since it told us of its handler. */
    if (fd < 0 || !has_signal("SigCgt", tid) ||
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

static void on_began(void *context, const struct sampler_event *event, const char *program) {
    (void)program;
    struct whole_stacks *stacks = context;
    struct signalled_thread *thread = map_get_pointer(&stacks->threads, event->tid);
    if (thread) {
        auto_fd(&thread->fd);
    } else {
        thread = NEW(struct signalled_thread);
        map_put_pointer(&stacks->threads, event->tid, thread);
    }
    thread->ended_ns = 0;
    thread->uses = 0;
    thread->is_muted = false;
    thread->fd = start_signalling(stacks, event->tid);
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
    struct timed_stack timed = {event->clock_ns, stack};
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

struct error *whole_stacks_new(struct session *session, struct target *target,
                               const struct sampling_options *options, uint64_t interval_ns,
                               struct whole_stacks **out) {
    struct perf_event_attr attr = signal_attr(interval_ns);
    AUTO(fd) int trial = perf_open_event(&attr, target->pid, -1);
    if (trial < 0)
        return error_hint(error_from_errno("cannot open a perf event that ends at exec"),
                          "whole stacks need Linux 5.13 or later");
    AUTO(free) struct whole_stacks *stacks = NEW(struct whole_stacks);
    stacks->session = session;
    stacks->interval_ns = (uint64_t)((double)interval_ns * INTERVAL_FRACTION);
    TRY(sampler_new(session, target, 0, options,
                    (struct sampler_listener){stacks, on_began, on_renamed, on_sampled, on_ended},
                    &stacks->sampler));
    *out = MOVE(stacks);
    return NULL;
}

void whole_stacks_free(struct whole_stacks *stacks) {
    sampler_free(stacks->sampler);
    map_each (entry, &stacks->threads)
        free_thread(entry->pointer);
    map_deinit(&stacks->threads);
    free(stacks);
}

void whole_stacks_drain(struct whole_stacks *stacks) { sampler_drain(stacks->sampler); }

static void catch_up(struct signalled_thread *thread, uint64_t clock_ns) {
    size_t count = 0;
    while (count < thread->waiting.count && thread->waiting.items[count].clock_ns <= clock_ns)
        count++;
    if (count == 0)
        return;
    thread->last = thread->waiting.items[count - 1];
    thread->uses = 0;
    thread->waiting.count -= count;
    memmove(thread->waiting.items, thread->waiting.items + count,
            thread->waiting.count * sizeof *thread->waiting.items);
}

void whole_stacks_tidy(struct whole_stacks *stacks, uint64_t handled_ns) {
    sampler_close_ended(stacks->sampler);
    AUTO(vector) VECTOR(pid_t) ended = {0};
    map_each (entry, &stacks->threads) {
        struct signalled_thread *thread = entry->pointer;
        catch_up(thread, handled_ns);
        if (thread->ended_ns && thread->ended_ns < handled_ns)
            vector_push(&ended, (pid_t)entry->key);
    }
    vector_each (tid, &ended) {
        free_thread(map_get_pointer(&stacks->threads, *tid));
        map_remove(&stacks->threads, *tid);
    }
}

static uint32_t take(struct signalled_thread *thread, pid_t tid) {
    /* Only a signal that is pending will bring the answer that ends the muting. */
    if (thread->uses % LONGEST_SILENCE == LONGEST_SILENCE - 1 && thread->waiting.count == 0 &&
        !thread->is_muted && has_signal("SigPnd", tid))
        thread->is_muted = ioctl(thread->fd, PERF_EVENT_IOC_DISABLE, 0) == 0;
    return thread->uses++ < MOST_USES ? thread->last.stack : 0;
}

static bool is_in_sampler(const struct session *session, const struct process *process,
                          uint64_t address) {
    const struct range *range = range_table_find(&process->code, address);
    return range && strstr(session->modules.all.items[range->value]->record.path, SAMPLER_LIBRARY);
}

uint32_t whole_stacks_unwind(struct whole_stacks *stacks, const struct thread *thread,
                             uint64_t clock_ns, bool is_in_kernel, struct snapshot snapshot) {
    struct session *session = stacks->session;
    struct signalled_thread *signalled = map_get_pointer(&stacks->threads, thread->tid);
    uint32_t whole = 0;
    if (signalled) {
        catch_up(signalled, clock_ns);
        const struct timed_stack *next = signalled->waiting.items;
        if (signalled->uses < MOST_USES)
            snapshot.nearby_stacks[0] = signalled->last.stack;
        if (signalled->waiting.count > 0 &&
            next->clock_ns < clock_ns + MOST_USES * stacks->interval_ns)
            snapshot.nearby_stacks[1] = next->stack;
        /* The handler's system calls are charged as the rest of its time is. */
        if (!is_in_kernel ||
            is_in_sampler(session, thread->process, snapshot.registers.values[X86_RIP]))
            whole = take(signalled, thread->tid);
    }
    if (whole && signalled->last.has_access)
        stalls_charge(session->stalls, thread, clock_ns, signalled->last.access);
    if (whole)
        return whole;
    uint32_t stack = walker_unwind(&session->walker, thread->process, &snapshot);
    if (session->stalls && !is_in_kernel)
        stalls_sample(session->stalls, thread, clock_ns, stack, moment_of_snapshot(&snapshot));
    return stack;
}

void whole_stacks_forget(struct whole_stacks *stacks, pid_t tid, uint64_t clock_ns) {
    struct signalled_thread *thread = map_get_pointer(&stacks->threads, tid);
    if (thread) {
        catch_up(thread, clock_ns);
        thread->last.stack = 0;
    }
}
