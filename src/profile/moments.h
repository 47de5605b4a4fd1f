/* Puts things in order of time, and finds them there. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct moment {
    uint64_t time_ns;
    size_t index;
};

/* A stable sort in linear time, since a result may have many millions of them. */
void moments_sort(struct moment *items, size_t count);

static inline uint64_t moments_time_at(const void *items, size_t item_size, size_t index) {
    return *(const uint64_t *)((const char *)items + index * item_size);
}

/* How many items lie before a moment. Each begins with its time, and they are in order. The search
 * spreads from `near`, an earlier answer, so that a sweep in either direction takes linear time. */
static inline size_t moments_before(const void *items, size_t item_size, size_t count, size_t near,
                                    uint64_t time_ns) {
    size_t low = near, high = near;
    for (size_t step = 1; low > 0 && moments_time_at(items, item_size, low - 1) >= time_ns;
         step *= 2) {
        high = low - 1;
        low = low > step ? low - step : 0;
    }
    for (size_t step = 1; high < count && moments_time_at(items, item_size, high) < time_ns;
         step *= 2) {
        low = high + 1;
        high = count - high > step ? high + step : count;
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (moments_time_at(items, item_size, middle) < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
