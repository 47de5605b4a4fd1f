/* The ring buffer of one perf event. Records are read where they lie.
 *
 * The kernel reports a loss only with the next record that fits, long after the fact. The ring
 * notices by itself when it has been full, so that its reader knows of a hole on reaching it. */
#pragma once

#include "base/buffer.h"

#include <linux/perf_event.h>

struct perf_ring {
    struct perf_event_mmap_page *control;
    size_t size;           /* of the data: a power of two */
    size_t largest_record; /* with less room than this, the ring counts as full */

    /* Private. */
    uint64_t head, tail;
    uint64_t hole_position, hole_end_ns;
    struct buffer joined; /* a record that wraps around the end */
};

/* False, with errno set, if the kernel refuses. */
bool perf_ring_map(struct perf_ring *ring, int fd, size_t size, size_t largest_record);
void perf_ring_deinit(struct perf_ring *ring);

/* Makes the records that were written up to now visible. */
void perf_ring_refresh(struct perf_ring *ring);

static inline bool perf_ring_is_empty(const struct perf_ring *ring) {
    return ring->tail == ring->head;
}

/* The position of the oldest record. That of the next lies its size further on. */
static inline uint64_t perf_ring_oldest(const struct perf_ring *ring) { return ring->tail; }

/* Valid until it is consumed, or another is looked at; empty past the last record. */
struct bytes perf_ring_peek_at(struct perf_ring *ring, uint64_t position);

static inline struct bytes perf_ring_peek(struct perf_ring *ring) {
    return perf_ring_peek_at(ring, ring->tail);
}

/* Gives the oldest record's room back. If records may be missing right after it, returns the time
 * up to which they may be, else 0. */
uint64_t perf_ring_consume(struct perf_ring *ring, struct bytes record);
