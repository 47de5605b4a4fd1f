/* A long array of unsigned numbers that takes only as many bytes for each as the largest needs.
 *
 * A zeroed one has no room yet. New room reads as 0, and takes no memory until something else is
 * stored there. Threads may write to different indexes at once if no number needs admitting. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct packed {
    uint8_t *bytes;  /* NULL while all are 0 */
    uint64_t limit;  /* no number is larger; a power of two less 1 */
    size_t width;    /* in bytes */
    size_t capacity; /* in numbers */
};

/* It only grows. */
void packed_reserve(struct packed *packed, size_t capacity);
void packed_deinit(struct packed *packed);

/* Raises the limit to the number or above, which may move all others. */
void packed_admit(struct packed *packed, uint64_t number);

static inline uint64_t packed_get(const struct packed *packed, size_t index) {
    uint64_t word = 0;
    if (packed->bytes)
        memcpy(&word, packed->bytes + index * packed->width, sizeof word);
    return word & packed->limit;
}

void packed_set(struct packed *packed, size_t index, uint64_t number);

/* Faster, where nothing has been stored after the index. */
static inline void packed_set_last(struct packed *packed, size_t index, uint64_t number) {
    if (number > packed->limit)
        packed_admit(packed, number);
    if (packed->bytes)
        memcpy(packed->bytes + index * packed->width, &number, sizeof number);
}

/* Copy `count` numbers from `first` on. */
void packed_read(const struct packed *packed, size_t first, size_t count, uint64_t *numbers);
void packed_write(struct packed *packed, size_t first, size_t count, const uint64_t *numbers);
