#include "hook/hook.h"

#include "base/macros.h"
#include "preload/sandbox.h"
#include "system.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>

enum { MAX_THREADS = WIRE_MAX_BLOCKS / 2 };

/* Any other model asks the loader, which may call malloc while the hook is inside that. */
_Thread_local struct hook_thread *hook_current __attribute__((tls_model("initial-exec")));
atomic_bool hook_is_active;

/* Stands in for a thread that is getting its state, has none, or has ended. */
static struct hook_thread *absent_thread;

static struct channel_address collector;
static pthread_key_t thread_key; /* its destructor runs however a thread ends */
static pthread_t first_thread;
static atomic_bool is_taken[MAX_THREADS];
static struct hook_thread *threads[MAX_THREADS]; /* each passes to a later thread */
static int (*read_clock)(clockid_t clock, struct timespec *out);

uint64_t hook_setting(void) { return collector.setting; }
void hook_retire(void) { hook_is_active = false; }

__attribute__((weak)) bool hook_prepare(void) { return true; }
__attribute__((weak)) void hook_end_thread(struct hook_thread *thread) { (void)thread; }

uint64_t hook_clock_ns(void) {
    struct timespec now;
    if (!read_clock || read_clock(CLOCK_MONOTONIC, &now) != 0)
        return system_clock_ns(CLOCK_MONOTONIC);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static struct hook_thread *reserve_thread(void) {
    for (uint32_t index = 0; index < MAX_THREADS; index++) {
        if (is_taken[index] || atomic_exchange(&is_taken[index], true))
            continue;
        if (threads[index]) {
            memset(hook_thread_state(threads[index]), 0, hook_thread_size);
            return threads[index];
        }
        size_t before = roundup(hook_thread_size, 64);
        char *memory = system_map(before + sizeof(struct hook_thread), PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_STACK, -1);
        if (!memory) {
            is_taken[index] = false;
            return NULL;
        }
        threads[index] = (struct hook_thread *)(memory + before);
        threads[index]->index = index;
        return threads[index];
    }
    return NULL;
}

static void forget_stacks(struct hook_thread *thread) {
    memset(thread->memo_tags, 0, sizeof thread->memo_tags);
    thread->memo_count = 0;
    thread->walker.code.count = 0;
    thread->walker.code.restart_count++;
    thread->walker.code.last = NULL;
}

struct hook_thread *hook_peek(void) {
    return hook_current == absent_thread ? NULL : hook_current;
}

void hook_recover(struct hook_thread *thread) {
    channel_cancel(&thread->writer);
    forget_stacks(thread);
    hook_leave(thread);
}

struct hook_thread *hook_begin_thread(void) {
    hook_current = absent_thread;
    struct hook_thread *thread = reserve_thread();
    if (!thread) {
        channel_count_dropped();
        return NULL;
    }
    stack_walker_begin(&thread->walker, pthread_self() == first_thread);
    thread->end_count = 0;
    thread->busy_frame = 0;
    forget_stacks(thread);
    pthread_setspecific(thread_key, thread);
    return hook_current = thread;
}

static void end_thread(void *context) {
    struct hook_thread *thread = context;
    /* The program's own destructors may still wait, so ours asks to be called again. */
    if (++thread->end_count < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        pthread_setspecific(thread_key, thread);
        return;
    }
    hook_current = absent_thread;
    atomic_signal_fence(memory_order_seq_cst);
    if (hook_is_active)
        hook_end_thread(thread);
    if (thread->writer.block && hook_is_active)
        channel_send(&thread->writer, HOOK_THREAD_END, &(uint64_t){hook_clock_ns()},
                     sizeof(uint64_t));
    channel_release(&thread->writer);
    is_taken[thread->index] = false;
}

static void restart_in_child(void) {
    for (uint32_t index = 0; index < MAX_THREADS && threads[index]; index++)
        is_taken[index] = threads[index] == hook_current;
    if (hook_current && hook_current != absent_thread)
        forget_stacks(hook_current);
    hook_is_active = !sandbox_is_entered() && channel_open(&collector);
}

/* libc's function may be another library's, which fakes the time or takes a lock. */
static void find_clock(void) {
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    read_clock = vdso ? dlsym(vdso, "__vdso_clock_gettime") : NULL;
    if (!read_clock)
        dlerror(); /* the program must not find our error there */
}

__attribute__((constructor)) void hook_start(void) {
    static bool has_started;
    if (has_started)
        return;
    has_started = true;
    int saved_errno = errno;
    absent_thread = system_map(PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    if (absent_thread && library_find_collector(&collector) && !sandbox_is_entered() &&
        hook_prepare() && pthread_key_create(&thread_key, end_thread) == 0 &&
        channel_open(&collector)) {
        absent_thread->busy_frame = UINTPTR_MAX;
        first_thread = pthread_self();
        find_clock();
        code_prepare();
        code_map_program();
        pthread_atfork(NULL, NULL, restart_in_child);
        hook_is_active = true;
    }
    errno = saved_errno;
}
