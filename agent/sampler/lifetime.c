/* Starts sampling when the library is loaded, and follows threads and forks from then on. */
#include "next.h"
#include "preload/library.h"
#include "preload/sandbox.h"
#include "sampler/handler.h"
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
static bool is_started;

static void end_thread(void *thread) {
    if (thread == thread_current())
        thread_end(thread);
}

static void begin_thread(struct sampled_thread *thread) {
    pthread_setspecific(thread_key, thread);
    thread_begin(thread);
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

static void restart_in_child(void) {
    if (sandbox_is_entered())
        return;
    channel_open(&collector);
    thread_restart_after_fork(pthread_getspecific(thread_key));
}

/* Another library's constructor may make a thread before ours has run. */
__attribute__((constructor)) static void start(void) {
    if (is_started)
        return;
    is_started = true;
    int saved_errno = errno;
    if (library_find_collector(&collector) && pthread_key_create(&thread_key, end_thread) == 0) {
        thread_prepare(collector.setting & ~SAMPLER_SENDS_STATE);
        handler_prepare(collector.setting & SAMPLER_SENDS_STATE);
        handler_install();
        struct sampled_thread *thread = channel_open(&collector) ? thread_reserve() : NULL;
        if (thread) {
            code_prepare();
            pthread_atfork(NULL, NULL, restart_in_child);
            begin_thread(thread);
        }
    }
    errno = saved_errno;
}

/* After vfork no thread is found, so the parent's is left alone. */
__attribute__((destructor)) static void stop(void) {
    struct sampled_thread *thread = thread_current();
    if (thread)
        thread_end(thread);
}

EXPORTED void _exit(int status) {
    stop();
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
    struct sampled_thread *thread =
        channel_is_open() && !sandbox_is_entered() ? thread_reserve() : NULL;
    if (thread) {
        thread->routine = routine;
        thread->argument = argument;
    }
    return thread;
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
