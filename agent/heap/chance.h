/* Which blocks get a stack. Each has its own chance, which depends only on its size and on earlier
 * calls, and then stands for the inverse of that. So the sums have no bias, whatever the pattern.
 *
 * The chance is the larger of size / interval, which finds the bytes, and quota / the calls from
 * that place so far, which makes a rare place exact and bounds the error of each other. The places
 * share a budget, so that a program with thousands pays no more than one with ten. */
#pragma once

#include "base/macros.h"
#include "hook/hook.h"
#include "wire/heap.h"

enum {
    CHANCE_BUDGET = 8192,
    CHANCE_LEAST_QUOTA = 4,
    CHANCE_MOST_QUOTA = 1024,
    CHANCE_PLACE_BITS = 11,
    /* The chances halve whenever a thread takes so many stacks within so long. */
    CHANCE_BURST_COUNT = 4096,
    CHANCE_BURST_NS = 80000000,
};

/* Of one thread. Starts zeroed. */
struct chance {
    uint64_t random;
    uint64_t burst_begin_ns;
    uint32_t burst_count, doublings;
    uint32_t place_count, quota;
    uint32_t calls[1 << CHANCE_PLACE_BITS];
};

/* The block's weight, or 0 if it gets no stack. */
static inline float chance_draw(struct chance *chance, uint64_t size, uint64_t return_address) {
    if (__builtin_expect(!chance->random, false))
        chance->random = (hook_clock_ns() ^ (uintptr_t)chance) * 0x9e3779b97f4a7c15;
    if (size >= HEAP_SAMPLING_INTERVAL && chance->doublings > 0 &&
        hook_clock_ns() - chance->burst_begin_ns > 4 * CHANCE_BURST_NS)
        chance->doublings = 0;
    uint64_t interval = (uint64_t)HEAP_SAMPLING_INTERVAL << chance->doublings;
    uint64_t calls =
        ++chance->calls[return_address * 0x9e3779b97f4a7c15 >> (64 - CHANCE_PLACE_BITS)];
    if (calls == 1) {
        chance->place_count++;
        chance->quota = MIN(CHANCE_BUDGET / chance->place_count, CHANCE_MOST_QUOTA);
    }
    uint64_t quota = MAX(chance->quota >> chance->doublings, CHANCE_LEAST_QUOTA);
    if (size >= interval || calls <= quota)
        return 1;
    chance->random = chance->random * 6364136223846793005 + 1442695040888963407;
    uint64_t draw = chance->random >> 32;
    if (draw * interval >> 32 >= size && draw * calls >> 32 >= quota)
        return 0;
    float by_calls = (float)calls / (float)quota;
    return size > 0 ? MIN((float)interval / (float)size, by_calls) : by_calls;
}

/* After each stack. It keeps their cost to a small share of the thread's time. */
static inline void chance_pace(struct chance *chance, uint64_t clock_ns) {
    enum { MOST_DOUBLINGS = 16 };
    if (++chance->burst_count < CHANCE_BURST_COUNT)
        return;
    uint64_t took_ns = clock_ns - chance->burst_begin_ns;
    if (took_ns < CHANCE_BURST_NS)
        chance->doublings += chance->doublings < MOST_DOUBLINGS;
    else if (took_ns > 4 * CHANCE_BURST_NS)
        chance->doublings = 0;
    chance->burst_begin_ns = clock_ns;
    chance->burst_count = 0;
}
