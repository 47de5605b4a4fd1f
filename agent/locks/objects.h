/* What threads share about objects, by address: who is waited for, and where each was made. The
 * tables have a fixed size and no lock, and an object that finds no room goes without. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { QUEUE_ROWS = 4096, QUEUES_IN_A_ROW = 7 };

/* One cache line. */
struct queue_row {
    _Atomic uint32_t waiter_count, arrival_count;
    _Atomic uint64_t queues[QUEUES_IN_A_ROW]; /* an address above a 16-bit count; 0 where free */
};

/* What a condition's waiters learn of the mutex that they must take again, and what a JVM's tell
 * those who signal: the object that the condition stands for. */
struct handover {
    _Atomic uint64_t signal_ns, unlock_ns;
    const void *_Atomic mutex;
    _Atomic uint64_t subject; /* an address above an 8-bit kind; 0 if there is none */
};

/* A queue is a number; this one is none. */
enum { NO_QUEUE = -1 };

extern struct queue_row queue_rows[QUEUE_ROWS];

static inline struct queue_row *queue_row_of(const void *address) {
    return &queue_rows[(uintptr_t)address * 0x9e3779b97f4a7c15 >> 52];
}

/* One load says no for nearly every object that nobody waits for. */
static inline bool queue_may_exist(const void *address) {
    return atomic_load_explicit(&queue_row_of(address)->waiter_count, memory_order_relaxed) > 0;
}

void queues_prepare(void);
int queue_find(const void *address);
int queue_join(const void *address);
void queue_leave(int queue, const void *address);
struct handover *queue_handover(int queue);

/* `ip` is where the call that made it returns to, or 0 as it is destroyed. Where that place would
 * say nothing, it is a number with this bit, and the object goes by its first waiter. */
#define BIRTH_IS_SERIAL (UINT64_C(1) << 63)
void birth_note(const void *address, uint64_t ip);
bool birth_find(const void *address, uint64_t *ip);
