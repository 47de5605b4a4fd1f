#include "process.h"

#include "base/macros.h"
#include "filters.h"
#include "jit.h"
#include "names.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KNOCK_INTERVAL_NS = 50 * 1000 * 1000, ALLOCATION_STEP = 256 << 10 };

static pthread_mutex_t lock_of_last_resort = PTHREAD_MUTEX_INITIALIZER;

static struct {
    pthread_mutex_t *lock; /* in a page that the kernel zeroes in a forked child */
    pthread_key_t thread_key;
    bool has_thread_key;
    struct channel_address launcher;
    bool has_launcher;
    bool is_sandboxed; /* for good, since no filter is ever removed */
    _Atomic uint32_t epoch;
    _Atomic uint64_t next_knock_ns;
    char *_Atomic room; /* which is used from its end */
    _Atomic size_t room_size;
} process = {&lock_of_last_resort};

static __thread struct thread *current __attribute__((tls_model("initial-exec")));

void process_lock(void) { pthread_mutex_lock(process.lock); }

void process_unlock(void) { pthread_mutex_unlock(process.lock); }

void *process_allocate(size_t size) {
    size = roundup(size, sizeof(uint64_t));
    if (size > process.room_size) {
        process.room_size = 0;
        process.room = system_map(ALLOCATION_STEP, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
        process.room_size = process.room ? ALLOCATION_STEP : 0;
    }
    if (size > process.room_size)
        return NULL;
    process.room_size -= size;
    return process.room + process.room_size;
}

bool process_traces_runtimes(void) { return process.has_launcher && process.launcher.setting & 1; }

static bool open_channel(void) {
    /* A filter of the program's own may kill it for the calls that a channel takes. */
    if (process.has_launcher && !process.is_sandboxed)
        process.is_sandboxed = filters_count() > process.launcher.setting >> 1;
    if (process.is_sandboxed)
        return false;
    if (process.has_launcher && channel_open(&process.launcher))
        return true;
    struct channel_address door = {0};
    snprintf(door.socket, sizeof door.socket, ITT_DOOR_PREFIX "%ld", SYSTEM_CALL(getpid));
    return channel_open(&door);
}

__attribute__((noinline)) static bool join_collection(struct thread *thread) {
    struct timespec coarse;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
    uint64_t clock_ns = (uint64_t)coarse.tv_sec * 1000000000 + (uint64_t)coarse.tv_nsec;
    if (clock_ns < process.next_knock_ns)
        return false;
    process_lock();
    if (!channel_is_open() && clock_ns >= process.next_knock_ns) {
        process.epoch++; /* before any other thread can find the channel open */
        if (open_channel())
            jit_send_history(thread);
        else
            process.next_knock_ns = clock_ns + KNOCK_INTERVAL_NS;
    }
    process_unlock();
    return channel_is_open();
}

/* Tasks that began in another epoch are the parent's, or an earlier collection's. */
static void change_epoch(struct thread *thread, uint32_t epoch) {
    thread->epoch = epoch;
    thread->is_announced = false;
    thread->depth = thread->excess_depth = thread->details_size = 0;
}

__attribute__((noinline)) static void announce_thread(struct thread *thread) {
    struct itt_moment moment = {now_ns(), .name = thread_announce_name(thread, thread->name)};
    void *room = channel_try_reserve(&thread->writer, ITT_THREAD, sizeof moment);
    if (!room)
        return;
    *(struct itt_moment *)room = moment;
    channel_commit(&thread->writer);
    thread->is_announced = !thread->is_ignored || thread_send_moment(thread, ITT_IGNORE, NULL);
}

__attribute__((noinline)) static struct thread *start_thread(void) {
    if (!process.has_thread_key)
        return NULL;
    struct thread *thread = system_map(sizeof *thread, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    current = thread;
    if (thread)
        pthread_setspecific(process.thread_key, thread);
    return thread;
}

struct thread *thread_enter(void) {
    struct thread *thread = current ?: start_thread();
    if (!thread || thread->is_busy)
        return NULL;
    thread->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    uint32_t epoch = channel_is_open() || join_collection(thread) ? process.epoch : 0;
    if (thread->epoch != epoch)
        change_epoch(thread, epoch);
    if (epoch && !thread->is_announced)
        announce_thread(thread);
    return thread;
}

static void end_thread(void *argument) {
    struct thread *thread = argument;
    thread->is_busy = true;
    if (channel_is_open() && thread->epoch == process.epoch)
        thread_send_moment(thread, ITT_THREAD_END, NULL);
    channel_release(&thread->writer);
    current = NULL;
    SYSTEM_CALL(munmap, thread, sizeof *thread);
}

void thread_send_name(struct thread *thread, struct name *name) {
    char *room = channel_try_reserve(&thread->writer, ITT_NAME, sizeof name->id + name->length);
    if (room) {
        memcpy(room, &name->id, sizeof name->id);
        memcpy(room + sizeof name->id, name->text, name->length);
        channel_commit(&thread->writer);
        name->announced_epoch = thread->epoch;
    }
}

bool thread_send_moment(struct thread *thread, enum itt_message kind, struct name *name) {
    struct itt_moment moment = {thread_clock_ns(&thread->clock),
                                .name = thread_announce_name(thread, name)};
    return channel_send(&thread->writer, kind, &moment, sizeof moment);
}

/* A child may run its parent's generated code without making a call of its own. */
static void start_child(void) {
    if (current)
        current->name = NULL;
    if (jit_has_history()) {
        struct thread *thread = thread_enter();
        thread_leave(&thread);
    }
}

__attribute__((constructor)) static void start_process(void) {
    int old_errno = errno;
    process.has_launcher = channel_parse_address(getenv(ITT_VARIABLE), &process.launcher);
    void *page = system_map(PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    if (page && SYSTEM_CALL(madvise, page, PAGE_SIZE, MADV_WIPEONFORK) == 0) {
        process.lock = page;
        process.has_thread_key = pthread_key_create(&process.thread_key, end_thread) == 0 &&
                                 pthread_atfork(NULL, NULL, start_child) == 0;
    }
    errno = old_errno;
}
