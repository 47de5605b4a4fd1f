#include "collect/perf/ring.h"

#include "base/clock.h"

#include <sys/mman.h>

bool perf_ring_map(struct perf_ring *ring, int fd, size_t size, size_t largest_record) {
    void *memory = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    *ring = (struct perf_ring){.control = memory, .size = size, .largest_record = largest_record};
    return true;
}

void perf_ring_deinit(struct perf_ring *ring) {
    if (ring->control)
        munmap(ring->control, getpagesize() + ring->size);
    buffer_deinit(&ring->joined);
    *ring = (struct perf_ring){0};
}

static uint64_t read_head(const struct perf_ring *ring) {
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void perf_ring_refresh(struct perf_ring *ring) { ring->head = read_head(ring); }

struct bytes perf_ring_peek_at(struct perf_ring *ring, uint64_t position) {
    if (position == ring->head)
        return (struct bytes){0};
    const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
    size_t offset = position & (ring->size - 1), before_end = ring->size - offset;
    struct perf_event_header header; /* never wraps, as records are aligned to its size */
    memcpy(&header, data + offset, sizeof header);
    if (header.size <= before_end)
        return bytes_of(data + offset, header.size);
    ring->joined.size = 0;
    buffer_append(&ring->joined, data + offset, before_end);
    buffer_append(&ring->joined, data, header.size - before_end);
    return buffer_bytes(&ring->joined);
}

uint64_t perf_ring_consume(struct perf_ring *ring, struct bytes record) {
    uint64_t head = read_head(ring);
    if (ring->size - (head - ring->tail) <= ring->largest_record) {
        /* While we are behind, one hole can follow another. They count as one. */
        if (!ring->hole_end_ns)
            ring->hole_position = head;
        ring->hole_end_ns = clock_now_ns();
    }
    ring->tail += record.size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    if (ring->tail != ring->hole_position)
        return 0;
    uint64_t end_ns = ring->hole_end_ns;
    ring->hole_end_ns = 0;
    return end_ns;
}
