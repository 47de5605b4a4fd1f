/* The steps of latency within which I/O calls may be merged. They begin at 0 and at 1, 2, 3 and 5
 * times each power of ten from a microsecond on. So the mean of merged calls lies in the step of
 * each, and a histogram whose edges are among these is exact. */
#pragma once

#include <stdint.h>

static inline unsigned latency_step(uint64_t latency_ns) {
    static const uint8_t of_digit[10] = {0, 1, 2, 3, 3, 4, 4, 4, 4, 4};
    unsigned step = 0;
    uint64_t rest = latency_ns / 1000;
    for (; rest >= 10; rest /= 10)
        step += 4;
    return step + of_digit[rest];
}
