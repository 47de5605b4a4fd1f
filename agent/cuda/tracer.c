/* The entry that the driver calls, the thread that flushes, and the end of the process. */
#include "cuda/tracer.h"

#include "next.h"
#include "system.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FLUSH_PERIOD_MS = 100, EXIT_PATIENCE_MS = 2000 };
enum { OLDEST_VERSION = 18, VERSIONS_PER_MAJOR = 10000 }; /* the first is of CUDA 11.8 */
enum { TRACING, ENDING, ENDED };

const struct preloaded_library preloaded_library = {CUDA_LIBRARY, CUDA_VARIABLE, hook_retire};
const size_t hook_thread_size = sizeof(struct gpu_thread);

struct tracer tracer;
static atomic_int phase;
static pid_t traced_pid; /* a child of vfork has all else in common with it */

static void tell(enum cuda_trouble trouble, const char *details) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    struct {
        uint32_t trouble;
        char details[124];
    } message = {trouble};
    snprintf(message.details, sizeof message.details, "%s", details);
    channel_send(&thread->writer, CUDA_TROUBLE, &message, sizeof message);
    hook_leave(thread);
}

static void tell_result(CUptiResult result) {
    const char *text = NULL;
    tracer.cuptiGetResultString(result, &text);
    tell(result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? CUDA_CUPTI_IS_HELD
                                                                  : CUDA_CUPTI_REFUSES,
         text ?: "an unknown error");
}

/* libc's waits would be recorded as the program's. */
static void wait_while(int current, uint64_t limit_ms) {
    uint64_t until_ns = hook_clock_ns() + limit_ms * 1000000;
    struct timespec until = {(time_t)(until_ns / 1000000000), (long)(until_ns % 1000000000)};
    while (phase == current && hook_clock_ns() < until_ns)
        SYSTEM_CALL(futex, &phase, FUTEX_WAIT_BITSET_PRIVATE, current, &until, 0,
                    FUTEX_BITSET_MATCH_ANY);
}

static void move_on(int from, int to) {
    if (atomic_compare_exchange_strong(&phase, &from, to))
        SYSTEM_CALL(futex, &phase, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

static void *flush_periodically(void *unused) {
    pthread_setname_np(pthread_self(), "attune-cuda");
    for (bool is_last = false; !is_last;) {
        wait_while(TRACING, FLUSH_PERIOD_MS);
        is_last = phase != TRACING;
        records_flush(is_last);
    }
    move_on(ENDING, ENDED);
    return unused;
}

/* It is safe in a signal handler, whatever locks CUPTI holds. */
static void finish(void) {
    if (!tracer.counters || getpid() != traced_pid)
        return;
    move_on(TRACING, ENDING);
    wait_while(ENDING, EXIT_PATIENCE_MS);
}

DECLARE_NEXT(_exit);
__attribute__((constructor)) static void find_exit(void) { (void)NEXT(_exit); }

/* Forked workers, as Python's, leave by these. */
EXPORTED void _exit(int status) {
    finish();
    NEXT(_exit)(status);
    for (;;)
        SYSTEM_CALL(exit_group, status);
}

EXPORTED void _Exit(int status) { _exit(status); }

static void forget_in_child(void) { tracer.counters = NULL; }

static bool start_flushing(void) {
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pthread_t thread;
    bool has_started = pthread_create(&thread, NULL, flush_periodically, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (has_started)
        pthread_detach(thread);
    return has_started;
}

static bool load_cupti(void) {
    tracer.driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *library = toolkit_open_cupti(tracer.driver);
    if (!library) {
        tell(CUDA_NO_CUPTI, "");
        return false;
    }
    bool is_whole = true;
#define FIND(name) TOOLKIT_FIND(tracer, name)
    TRACER_FUNCTIONS(FIND)
    dlerror();
    uint32_t version = 0;
    if (tracer.cuptiGetVersion)
        tracer.cuptiGetVersion(&version);
    if (is_whole && version >= OLDEST_VERSION &&
        version / VERSIONS_PER_MAJOR <= CUPTI_API_VERSION / VERSIONS_PER_MAJOR)
        return true;
    char details[64];
    snprintf(details, sizeof details, "it is version %u, and Attune was built for %d", version,
             CUPTI_API_VERSION);
    tell(CUDA_OTHER_VERSION, details);
    return false;
}

/* Subscribing comes first, as that is how tools learn of each other. */
static bool start_tracing(void) {
    CUpti_SubscriberHandle subscriber = NULL;
    CUptiResult result = tracer.cuptiSubscribe(&subscriber, calls_callback, NULL);
    if (result != CUPTI_SUCCESS) {
        tell_result(result);
        return false;
    }
    traced_pid = getpid();
    tracer.counters = channel_counters();
    result = calls_enable(subscriber) ?: records_enable();
    if (result == CUPTI_SUCCESS && !(tracer.counters && start_flushing()))
        result = CUPTI_ERROR_OUT_OF_MEMORY;
    if (result != CUPTI_SUCCESS) {
        tracer.counters = NULL;
        tracer.cuptiUnsubscribe(subscriber);
        tell_result(result);
        return false;
    }
    pthread_atfork(NULL, NULL, forget_in_child);
    atexit(finish); /* after CUPTI's own, so it runs before them */
    at_quick_exit(finish);
    return true;
}

/* The driver calls it from cuInit, in the library that CUDA_INJECTION64_PATH names. */
EXPORTED int InitializeInjection(void);
int InitializeInjection(void) {
    static atomic_bool was_called;
    int saved_errno = errno;
    hook_start();
    uint64_t begin_ns = hook_clock_ns();
    if (!atomic_exchange(&was_called, true) && channel_is_open() && load_cupti() &&
        start_tracing()) {
        /* Or the devices would seem to have waited for the program meanwhile. */
        struct gpu_call call = gpu_call_begin("[Starting CUPTI]", CALLEE_SETUP, HOOK_CALLER);
        call.begin_ns = begin_ns;
        gpu_call_end(&call);
    }
    errno = saved_errno;
    return 1;
}
