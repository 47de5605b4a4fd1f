#include "locks/objects.h"

#include "base/host.h"
#include "system.h"

enum { COUNT_BITS = 16, COUNT_MASK = (1 << COUNT_BITS) - 1, BIRTH_COUNT = 1 << 18 };

struct birth {
    const void *_Atomic address;
    _Atomic uint64_t ip;
};

_Alignas(HOST_LARGEST_PAGE_SIZE) struct queue_row queue_rows[QUEUE_ROWS];
static struct handover handovers[QUEUE_ROWS * QUEUES_IN_A_ROW];
static struct birth births[BIRTH_COUNT];

void queues_prepare(void) {
    /* The threads that wait are not in a forked child. */
    SYSTEM_CALL(madvise, queue_rows, sizeof queue_rows, MADV_WIPEONFORK);
}

static bool is_for(uint64_t queue, const void *address) {
    return queue != 0 && (queue & ~(uint64_t)COUNT_MASK) == (uintptr_t)address << COUNT_BITS;
}

static int first_queue_of(const struct queue_row *row) {
    return (int)(row - queue_rows) * QUEUES_IN_A_ROW;
}

int queue_find(const void *address) {
    struct queue_row *row = queue_row_of(address);
    for (int i = 0; i < QUEUES_IN_A_ROW; i++)
        if (is_for(atomic_load_explicit(&row->queues[i], memory_order_relaxed), address))
            return first_queue_of(row) + i;
    return NO_QUEUE;
}

static bool add_waiter(_Atomic uint64_t *queue, const void *address, bool may_start) {
    for (uint64_t old = *queue; old ? is_for(old, address) : may_start;)
        if (atomic_compare_exchange_weak(queue, &old,
                                         (old ?: (uintptr_t)address << COUNT_BITS) + 1))
            return true;
    return false;
}

int queue_join(const void *address) {
    struct queue_row *row = queue_row_of(address);
    for (int i = 0; i < 2 * QUEUES_IN_A_ROW; i++) {
        if (add_waiter(&row->queues[i % QUEUES_IN_A_ROW], address, i >= QUEUES_IN_A_ROW)) {
            row->arrival_count++;
            row->waiter_count++;
            return first_queue_of(row) + i % QUEUES_IN_A_ROW;
        }
    }
    return NO_QUEUE;
}

void queue_leave(int queue, const void *address) {
    struct queue_row *row = &queue_rows[queue / QUEUES_IN_A_ROW];
    _Atomic uint64_t *word = &row->queues[queue % QUEUES_IN_A_ROW];
    for (uint64_t old = *word; is_for(old, address);) {
        if (atomic_compare_exchange_weak(word, &old, (old & COUNT_MASK) > 1 ? old - 1 : 0)) {
            row->waiter_count--;
            return;
        }
    }
}

struct handover *queue_handover(int queue) {
    return &handovers[queue];
}

/* Neighbours stay neighbours, so that the table takes few pages and few cache misses. */
static struct birth *birth_of(const void *address) {
    uintptr_t unit = (uintptr_t)address / 32;
    return &births[(unit + unit / BIRTH_COUNT * 40503) % BIRTH_COUNT];
}

void birth_note(const void *address, uint64_t ip) {
    struct birth *birth = birth_of(address);
    atomic_store_explicit(&birth->address, NULL, memory_order_relaxed);
    atomic_store_explicit(&birth->ip, ip, memory_order_release);
    atomic_store_explicit(&birth->address, address, memory_order_release);
}

bool birth_find(const void *address, uint64_t *ip) {
    struct birth *birth = birth_of(address);
    if (birth->address != address)
        return false;
    *ip = birth->ip;
    return birth->address == address;
}
