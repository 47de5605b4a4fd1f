#include "sampler/thread.h"

#include "base/macros.h"
#include "preload/sandbox.h"
#include "sampler/runtimes.h"
#include "system.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    MAX_THREADS = WIRE_MAX_BLOCKS / 2,
    GUARD_SIZE = 64 << 10,
    /* The program's own handlers may come to run on it too. */
    SIGNAL_STACK_SIZE = 256 << 10,
    /* A signal stack of the program's that is smaller may not hold our frames on top of its. */
    ROOMY_STACK_SIZE = 48 << 10,
    RESERVED = -1,
};

/* The calling thread's user and system time, which the kernel counts by scheduler ticks. Unlike
 * CLOCK_THREAD_CPUTIME_ID it advances only when a tick meets the thread, so each expiry of a timer
 * on it is a fair sample of that moment. */
#define TICK_CLOCK ((clockid_t)-4)
#define USER_TICK_CLOCK ((clockid_t)-3)
#define UNDER_A_TICK_NS 100000

static _Atomic pid_t tids[MAX_THREADS]; /* 0 where free */
static struct sampled_thread *threads[MAX_THREADS];
static _Atomic uint32_t used_count;
static atomic_bool has_adopted;
static uint64_t timer_interval_ns;
static bool sends_kernel_ticks;

void thread_prepare(uint64_t interval_ns, bool with_kernel_ticks) {
    timer_interval_ns = interval_ns;
    sends_kernel_ticks = with_kernel_ticks;
}

static stack_t signal_stack_of(struct sampled_thread *thread) {
    return (stack_t){.ss_sp = (char *)thread - SIGNAL_STACK_SIZE, .ss_size = SIGNAL_STACK_SIZE};
}

static struct sampled_thread *map_thread(uint32_t index) {
    size_t before = GUARD_SIZE + SIGNAL_STACK_SIZE;
    char *memory = system_map(before + sizeof(struct sampled_thread), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_STACK, -1);
    if (!memory)
        return NULL;
    SYSTEM_CALL(mprotect, memory, GUARD_SIZE, PROT_NONE);
    struct sampled_thread *thread = (struct sampled_thread *)(memory + before);
    thread->index = index;
    return thread;
}

struct sampled_thread *thread_reserve(void) {
    for (uint32_t index = 0; index < MAX_THREADS; index++) {
        pid_t free_tid = 0;
        if (tids[index] || !atomic_compare_exchange_strong(&tids[index], &free_tid, RESERVED))
            continue;
        for (uint32_t used = used_count; used <= index;)
            atomic_compare_exchange_weak(&used_count, &used, index + 1);
        threads[index] = threads[index] ?: map_thread(index);
        if (!threads[index])
            tids[index] = 0;
        return threads[index];
    }
    return NULL;
}

void thread_unreserve(struct sampled_thread *thread) { tids[thread->index] = 0; }

struct sampled_thread *thread_current(void) {
    if (sandbox_is_entered() || used_count == 0)
        return NULL;
    pid_t tid = SYSTEM_CALL(gettid);
    for (uint32_t index = 0, count = used_count; index < count; index++)
        if (atomic_load_explicit(&tids[index], memory_order_relaxed) == tid)
            return threads[index];
    return NULL;
}

static void report(struct sampled_thread *thread, enum sampler_message kind) {
    struct sampler_thread message = {system_clock_ns(CLOCK_MONOTONIC),
                                     system_clock_ns(CLOCK_THREAD_CPUTIME_ID),
                                     .parent_pid = SYSTEM_CALL(getppid)};
    SYSTEM_CALL(prctl, PR_GET_NAME, message.name);
    if (channel_send(&thread->writer, kind, &message, sizeof message))
        memcpy(thread->name, message.name, sizeof thread->name);
}

void thread_report_name(struct sampled_thread *thread) {
    char name[SAMPLER_NAME_SIZE] = "";
    SYSTEM_CALL(prctl, PR_GET_NAME, name);
    if (strncmp(name, thread->name, sizeof name) != 0)
        report(thread, SAMPLER_THREAD_NAME);
}

static struct timespec timespec_of(uint64_t ns) {
    return (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
}

static void start_timer(struct sampled_thread *thread, pid_t tid, uint64_t interval_ns) {
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLER_SIGNAL, ._sigev_un._tid = tid};
    /* It starts at a random point of its interval, so that short threads get their fair share. */
    uint64_t phase_ns = system_clock_ns(CLOCK_MONOTONIC) * 0x9e3779b97f4a7c15 >> 24;
    struct itimerspec times = {timespec_of(interval_ns), timespec_of(1 + phase_ns % interval_ns)};
    int timer = -1;
    if (SYSTEM_CALL(timer_create, TICK_CLOCK, &event, &timer) == 0)
        SYSTEM_CALL(timer_settime, timer, 0, &times, NULL);
    thread->timer = timer;
}

uint64_t thread_take_kernel_ticks(struct sampled_thread *thread) {
    uint64_t ticked_ns = thread->ticked_ns, user_ticked_ns = thread->user_ticked_ns;
    thread->ticked_ns = system_clock_ns(TICK_CLOCK);
    thread->user_ticked_ns = system_clock_ns(USER_TICK_CLOCK);
    return thread->user_ticked_ns == user_ticked_ns ? thread->ticked_ns - ticked_ns : 0;
}

void thread_stop_timer(struct sampled_thread *thread) {
    int timer = atomic_exchange(&thread->timer, -1);
    if (timer >= 0)
        SYSTEM_CALL(timer_delete, timer);
}

void thread_stop_all_timers(void) {
    for (uint32_t index = 0; index < used_count; index++)
        if (tids[index] > 0)
            thread_stop_timer(threads[index]);
}

/* A timer keeps a place in the user's queue of signals. If that is full, the kernel sends a fatal
 * SIGIO in place of a perf event's signal. */
static bool leaves_room_for_signals(const struct sampled_thread *thread) {
    struct rlimit limit = {0};
    SYSTEM_CALL(prlimit64, 0, RLIMIT_SIGPENDING, NULL, &limit);
    return thread->index < limit.rlim_cur / 4;
}

static void start_sampling(struct sampled_thread *thread) {
    pid_t tid = SYSTEM_CALL(gettid);
    thread->timer = -1;
    thread->lost_ticks = thread->skipped_ticks = 0;
    thread->rest_end_ns = 0;
    thread->is_signalled = false;
    thread->watches_kernel = sends_kernel_ticks && !thread->is_adopted &&
                             runtimes_needs() & RUNTIME_NEEDS_SAMPLES &&
                             leaves_room_for_signals(thread);
    if (thread->watches_kernel)
        thread_take_kernel_ticks(thread);
    report(thread, SAMPLER_THREAD_BEGIN);
    code_table_restart(&thread->walker.code, &thread->writer);
    tids[thread->index] = tid; /* from here on the handler has the writer */
    if ((timer_interval_ns > 0 || thread->watches_kernel) && channel_is_open())
        start_timer(thread, tid, timer_interval_ns ?: UNDER_A_TICK_NS);
}

int thread_set_signal_stack(struct sampled_thread *thread, const stack_t *wanted, stack_t *old) {
    stack_t real = {0}, seen = thread->program_stack;
    SYSTEM_CALL(sigaltstack, NULL, &real);
    if (real.ss_sp != signal_stack_of(thread).ss_sp)
        seen = real; /* also if it was set behind libc's back */
    else if (seen.ss_size > 0)
        seen.ss_flags = real.ss_flags;
    if (wanted) {
        /* The kernel judges the request, and says what it makes of it. */
        int result = SYSTEM_CALL(sigaltstack, wanted, NULL);
        if (result != 0)
            return result;
        SYSTEM_CALL(sigaltstack, NULL, &thread->program_stack);
        stack_t ours = signal_stack_of(thread);
        ours.ss_flags = thread->program_stack.ss_flags & ~SS_DISABLE;
        if (thread->program_stack.ss_size < ROOMY_STACK_SIZE)
            SYSTEM_CALL(sigaltstack, &ours, NULL);
    }
    if (old)
        *old = seen;
    return 0;
}

static void begin(struct sampled_thread *thread, const stack_t *present, bool is_adopted) {
    thread->is_adopted = is_adopted;
    stack_walker_begin(&thread->walker, SYSTEM_CALL(gettid) == SYSTEM_CALL(getpid));
    thread_set_signal_stack(thread, present, NULL);
    start_sampling(thread);
}

void thread_begin(struct sampled_thread *thread) {
    stack_t present = {0};
    SYSTEM_CALL(sigaltstack, NULL, &present);
    begin(thread, &present, false);
}

void thread_adopt(struct sampled_thread *thread, stack_t *present) {
    has_adopted = true;
    begin(thread, present, true);
    /* The return from the handler sets what it finds there. */
    SYSTEM_CALL(sigaltstack, NULL, present);
    present->ss_flags &= ~SS_ONSTACK;
}

void thread_reap_adopted(void) {
    pid_t pid = has_adopted ? SYSTEM_CALL(getpid) : 0;
    for (uint32_t index = 0; pid && index < used_count; index++) {
        pid_t tid = tids[index];
        if (tid > 0 && threads[index]->is_adopted && SYSTEM_CALL(tgkill, pid, tid, 0) == -ESRCH &&
            atomic_compare_exchange_strong(&tids[index], &tid, RESERVED)) {
            channel_release(&threads[index]->writer);
            thread_unreserve(threads[index]);
        }
    }
}

void thread_end(struct sampled_thread *thread) {
    tids[thread->index] = RESERVED;
    thread_stop_timer(thread);
    report(thread, SAMPLER_THREAD_END);
    channel_release(&thread->writer);
    /* The kernel refuses while the thread is on our stack, which then must not be reused. */
    stack_t real = {0};
    SYSTEM_CALL(sigaltstack, NULL, &real);
    if (real.ss_sp != signal_stack_of(thread).ss_sp ||
        SYSTEM_CALL(sigaltstack, &thread->program_stack, NULL) == 0)
        thread_unreserve(thread);
}

void thread_restart_after_fork(struct sampled_thread *thread) {
    for (uint32_t index = 0; index < used_count; index++)
        tids[index] = thread == threads[index] ? RESERVED : 0;
    if (thread)
        start_sampling(thread);
}
