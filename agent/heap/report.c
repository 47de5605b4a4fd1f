#include "heap/report.h"

#include "heap/chance.h"
#include "heap/latch.h"
#include "heap/python.h"

#include <pthread.h>

/* Up to so many events of a process all blocks get a stack, so a short program's are exact. */
enum { FIRST_EVENTS = 16 << 10 };

static void retire(void) {
    struct heap_counters *counters = report_counters();
    if (counters)
        counters->has_retired = true;
    hook_retire();
}

const struct preloaded_library preloaded_library = {HEAP_LIBRARY, HEAP_VARIABLE, retire,
                                                    .goes_first = true};
const size_t hook_thread_size = sizeof(struct chance);

static uint64_t smallest_size;
static bool reports_all;
static enum allocator_obstacle found_obstacle;

/* For the frees of threads that have no writer, as one that is ending has not. */
static struct channel_writer shared_writer;
static struct latch shared_latch;

static void begin(void) {
    shared_latch = (struct latch){0};
    mappings_restart();
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    memset(hook_thread_state(thread), 0, hook_thread_size);
    struct heap_begin message = {hook_clock_ns(), found_obstacle};
    channel_send(&thread->writer, HEAP_BEGIN, &message, sizeof message);
    hook_leave(thread);
}

void allocator_began(enum allocator_obstacle obstacle) {
    found_obstacle = obstacle;
    smallest_size = hook_setting() / 2;
    reports_all = hook_setting() % 2;
    if (obstacle == ALLOCATOR_IS_HOOKED)
        python_hook_allocators();
    pthread_atfork(NULL, NULL, begin);
    begin();
}

/* A lost free would show as a leak, so the program waits for a collector that lags, though not
 * for one that is stuck. */
static void wait_for_room(void) {
    enum { NAP_NS = 1000000, MOST_NAPS = 2000 };
    static atomic_bool is_stuck;
    for (int naps = 0; channel_is_congested(); naps++) {
        if (is_stuck || naps == MOST_NAPS) {
            is_stuck = true;
            return;
        }
        SYSTEM_CALL(nanosleep, &(struct timespec){.tv_nsec = NAP_NS});
    }
    if (is_stuck)
        is_stuck = false;
}

/* The threads that have no tally of their own share the last. */
enum { SHARED_TALLY = HEAP_TALLY_COUNT - 1 };

/* Without the cost of a locked instruction. */
static inline void add_alone(_Atomic uint64_t *sum, uint64_t amount) {
    atomic_store_explicit(sum, atomic_load_explicit(sum, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

static inline uint64_t count_allocation(struct heap_counters *counters, uint32_t thread_index,
                                        uint64_t size) {
    if (thread_index < SHARED_TALLY) {
        add_alone(&counters->tallies[thread_index].count, 1);
        add_alone(&counters->tallies[thread_index].bytes, size);
    } else {
        counters->tallies[SHARED_TALLY].count++;
        counters->tallies[SHARED_TALLY].bytes += size;
    }
    uint64_t live = atomic_fetch_add(&counters->live_bytes, size) + size;
    uint64_t peak = counters->peak_bytes;
    while (live > peak && !atomic_compare_exchange_weak(&counters->peak_bytes, &peak, live)) {
    }
    return live;
}

/* The peak is read before the order is taken, and the heap changes after. So an event that shows
 * a peak comes after all those that made it. */
static void stamp(struct heap_event *event, struct heap_counters *counters, uint64_t key,
                  uint64_t size) {
    event->clock_ns = hook_clock_ns();
    event->key = key;
    event->size = size;
    event->peak_bytes = counters->peak_bytes;
    event->order = ++counters->order;
}

__attribute__((noinline)) static bool send_allocation(struct hook_thread *thread,
                                                      struct heap_counters *counters, uint64_t key,
                                                      uint64_t size, float weight,
                                                      struct hook_caller caller) {
    wait_for_room();
    uint32_t stack = size < smallest_size ? HEAP_STACK_OF_SMALL_BLOCK : hook_stack(thread, caller);
    struct heap_event *event = channel_reserve(&thread->writer, HEAP_ALLOCATE, sizeof *event);
    if (!event)
        return false;
    stamp(event, counters, key, size);
    event->live_bytes = count_allocation(counters, thread->index, size);
    event->weight = weight;
    event->stack = stack;
    if (event->order > FIRST_EVENTS)
        chance_pace(hook_thread_state(thread), event->clock_ns);
    channel_commit(&thread->writer);
    return true;
}

bool report_allocation(struct heap_counters *counters, uint64_t key, uint64_t size,
                       struct hook_caller caller) {
    struct hook_thread *thread = hook_enter();
    if (!thread) {
        count_allocation(counters, SHARED_TALLY, size);
        return false;
    }
    float weight = chance_draw(hook_thread_state(thread), size, caller.ip);
    if (reports_all || key % 2 || counters->order < FIRST_EVENTS)
        weight = 1;
    bool is_sent = weight > 0 && send_allocation(thread, counters, key, size, weight, caller);
    if (!is_sent)
        count_allocation(counters, thread->index, size);
    hook_leave(thread);
    return is_sent;
}

__attribute__((noinline)) static bool send_free(struct heap_counters *counters, uint64_t key,
                                                uint64_t size, uint64_t latest_birth) {
    wait_for_room();
    struct hook_thread *thread = hook_enter();
    if (!thread && !latch_take(&shared_latch)) {
        channel_count_dropped();
        return false;
    }
    struct channel_writer *writer = thread ? &thread->writer : &shared_writer;
    struct heap_event *event = channel_reserve(writer, HEAP_FREE, sizeof *event);
    if (event) {
        stamp(event, counters, key, size);
        event->live_bytes = atomic_fetch_sub(&counters->live_bytes, size) - size;
        event->latest_birth = latest_birth;
        channel_commit(writer);
    }
    if (thread)
        hook_leave(thread);
    else
        latch_release(&shared_latch);
    return event != NULL;
}

void report_free(struct heap_counters *counters, uint64_t key, uint64_t size,
                 uint64_t latest_birth) {
    if (!key || !send_free(counters, key, size, latest_birth))
        counters->live_bytes -= size;
}
