#include "sampler/lifetime.h"

#include "filters.h"
#include "next.h"
#include "preload/library.h"
#include "preload/sandbox.h"
#include "sampler/handler.h"
#include "sampler/runtimes.h"
#include "sampler/thread.h"
#include "system.h"

#include <errno.h>
#include <pthread.h>
#include <threads.h>
#include <unistd.h>

DECLARE_NEXT(pthread_create);
DECLARE_NEXT(thrd_create);

static struct channel_address collector;
static pthread_key_t thread_key; /* its destructor runs however a thread ends */
static bool is_started, is_forked, is_ending;
static pid_t own_pid;           /* 0 if the library is idle; the child of a vfork has another */
static atomic_bool follows_all; /* threads, from their start */
static _Atomic enum state { DORMANT, WAKING, AWAKE } state;
static _Thread_local struct sampled_thread *forking_thread
    __attribute__((tls_model("initial-exec")));

static void end_thread(void *thread) {
    if (thread == thread_current())
        thread_end(thread);
}

static void retire(void) {
    struct sampled_thread *thread = thread_current();
    if (thread)
        thread_end(thread);
    sandbox_enter();
    thread_stop_all_timers();
    handler_retire();
}

const struct preloaded_library preloaded_library = {SAMPLER_LIBRARY, SAMPLER_VARIABLE, retire};

static bool is_at_home(void) {
    return own_pid && !sandbox_is_entered() && SYSTEM_CALL(getpid) == own_pid;
}

bool lifetime_may_wake(void) {
    return is_at_home() && !is_ending && (state == DORMANT || channel_is_open());
}

static bool is_dormant(void) { return collector.setting & SAMPLER_IS_DORMANT; }

static uint64_t number_in_setting(void) {
    return collector.setting &
           ~(SAMPLER_SENDS_STATE | SAMPLER_SENDS_KERNEL_TICKS | SAMPLER_IS_DORMANT);
}

/* A filter that came without libc, or from a parent without the library, may forbid a channel. */
static bool is_confined(void) { return is_dormant() && filters_count() > number_in_setting(); }

bool lifetime_wake(void) {
    enum state dormant = DORMANT;
    if (atomic_compare_exchange_strong(&state, &dormant, WAKING)) {
        if (!is_confined() && channel_open(&collector))
            code_map_program();
        state = AWAKE;
    }
    return state == AWAKE && channel_is_open();
}

/* Until the handler can find the thread, it would take it for one to adopt. */
static void begin_thread(struct sampled_thread *thread) {
    uint64_t ours = UINT64_C(1) << (SAMPLER_SIGNAL - 1), before = 0;
    SYSTEM_CALL(rt_sigprocmask, SIG_BLOCK, &ours, &before, sizeof ours);
    if (thread_current()) {
        thread_unreserve(thread);
    } else {
        pthread_setspecific(thread_key, thread);
        thread_begin(thread);
    }
    SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}

static void follow_all_threads(void) {
    struct sampled_thread *thread =
        !atomic_exchange(&follows_all, true) && lifetime_wake() ? thread_reserve() : NULL;
    if (thread)
        begin_thread(thread);
}

static void note_forking_thread(void) { forking_thread = thread_current(); }

static void restart_in_child(void) {
    if (sandbox_is_entered())
        return;
    own_pid = SYSTEM_CALL(getpid);
    is_forked = true;
    handler_reclaim(); /* the first thread may fork before its creator has done that */
    handler_expect_glibc();
    state = DORMANT;
    if (forking_thread || follows_all)
        lifetime_wake();
    thread_restart_after_fork(forking_thread);
}

/* Another library's constructor may make a thread before ours has run. */
__attribute__((constructor)) static void start(void) {
    if (is_started)
        return;
    is_started = true;
    int saved_errno = errno;
    if (library_find_collector(&collector) && pthread_key_create(&thread_key, end_thread) == 0) {
        thread_prepare(is_dormant() ? 0 : number_in_setting(),
                       collector.setting & SAMPLER_SENDS_KERNEL_TICKS);
        handler_prepare(collector.setting & SAMPLER_SENDS_STATE);
        code_prepare();
        pthread_atfork(note_forking_thread, NULL, restart_in_child);
        own_pid = SYSTEM_CALL(getpid);
        handler_install();
        if (is_dormant())
            library_stop_insisting();
        if (runtimes_find_linked() & RUNTIME_NEEDS_SAMPLES || !is_dormant())
            follow_all_threads();
    }
    errno = saved_errno;
}

/* The collector is told, so that it does not take the wait for one of the program's. */
static void await_reader(void) {
    struct sampler_delay delay = {system_clock_ns(CLOCK_MONOTONIC)};
    uint64_t cpu_time_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!lifetime_wake())
        return;
    struct channel_writer writer = {0};
    channel_send(&writer, SAMPLER_DELAY_BEGIN, &delay, sizeof delay);
    channel_await_reader(&collector);
    delay = (struct sampler_delay){system_clock_ns(CLOCK_MONOTONIC),
                                   system_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_time_ns};
    channel_send(&writer, SAMPLER_DELAY_END, &delay, sizeof delay);
    channel_release(&writer);
}

/* After vfork the parent's thread is left alone. */
__attribute__((destructor)) static void stop(void) {
    if ((state == DORMANT && !runtimes_needs()) || !is_at_home())
        return;
    is_ending = true;
    struct sampled_thread *thread = thread_current();
    if (thread)
        thread_stop_timer(thread);
    if (runtimes_needs() & RUNTIME_NEEDS_READER)
        await_reader();
    if (thread)
        thread_end(thread);
}

DECLARE_NEXT(_exit);
__attribute__((constructor)) static void find_exit(void) { (void)NEXT(_exit); }

/* A later library may have last words too. */
EXPORTED void _exit(int status) {
    stop();
    NEXT(_exit)(status);
    for (;;)
        SYSTEM_CALL(exit_group, status);
}

/* The call is a jump, so that stacks do not show this frame. */
static void *run_thread(void *context) {
    struct sampled_thread *thread = context;
    if (!sandbox_is_entered())
        begin_thread(thread);
    return thread->routine(thread->argument);
}

static struct sampled_thread *prepare_thread(void *(*routine)(void *), void *argument) {
    start();
    if (!own_pid || sandbox_is_entered())
        return NULL;
    /* A fork may have left the loader's lock with a thread that is gone. */
    if (!is_forked && runtimes_find_loaded() & RUNTIME_NEEDS_SAMPLES)
        follow_all_threads();
    thread_reap_adopted();
    struct sampled_thread *thread = follows_all && channel_is_open() ? thread_reserve() : NULL;
    if (thread) {
        thread->routine = routine;
        thread->argument = argument;
    }
    return thread;
}

static void *(*first_routine)(void *);

/* The kernel's copy of a stack ends at the first page that was never touched. A runtime's first
 * thread starts it up, in frames with large buffers that stay unused. This maps the page of zeros
 * there, which takes no memory. The call is a jump, as in `run_thread`. */
static void *run_first_thread(void *argument) {
    enum { POPULATE_READ = 22, COPY_SIZE = 64 << 10 };
    uint64_t top = (uint64_t)__builtin_frame_address(0) & -system_page_size();
    SYSTEM_CALL(madvise, top - COPY_SIZE, COPY_SIZE, POPULATE_READ);
    return first_routine(argument);
}

static bool is_runtimes_first(void) {
    static atomic_bool was_made;
    return runtimes_needs() & RUNTIME_NEEDS_READER && !sandbox_is_entered() &&
           !atomic_exchange(&was_made, true);
}

static int finish_creating(struct sampled_thread *thread, int result) {
    handler_reclaim(); /* glibc installs its own with the first thread */
    if (thread && result != 0)
        thread_unreserve(thread);
    return result;
}

EXPORTED int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                            void *(*start_routine)(void *), void *arg) {
    struct sampled_thread *thread = prepare_thread(start_routine, arg);
    if (!thread && is_runtimes_first()) {
        first_routine = start_routine;
        start_routine = run_first_thread;
    }
    return finish_creating(
        thread,
        NEXT(pthread_create)(newthread, attr, thread ? run_thread : start_routine, thread ?: arg));
}

/* An int comes back in the same register as a pointer, so one trampoline serves both. */
EXPORTED int thrd_create(thrd_t *thr, thrd_start_t func, void *arg) {
    struct sampled_thread *thread = prepare_thread((void *(*)(void *))(void *)func, arg);
    thrd_start_t routine = thread ? (thrd_start_t)(void *)run_thread : func;
    return finish_creating(thread, NEXT(thrd_create)(thr, routine, thread ?: arg));
}

EXPORTED int sigaltstack(const stack_t *ss, stack_t *oss) {
    struct sampled_thread *thread = thread_current();
    int result =
        thread ? thread_set_signal_stack(thread, ss, oss) : (int)SYSTEM_CALL(sigaltstack, ss, oss);
    if (result < 0)
        errno = -result;
    return result < 0 ? -1 : 0;
}
