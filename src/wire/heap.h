/* The counters and messages of the library that follows the heap. The counters take in every call,
 * and the messages tell of a sample of the blocks. */
#pragma once

#include "wire/allocator.h"
#include "wire/hook.h"

/* Its number is twice the size below which a block gets no stack, plus 1 to report every call. */
#define HEAP_VARIABLE "ATTUNE_HEAP"
#define HEAP_LIBRARY "libattune-heap.so"

enum {
    HEAP_SAMPLING_INTERVAL = 32 << 10, /* the usual number of bytes for each stack, at most */
    HEAP_TALLY_COUNT = 32,
};

/* The channel's counters. */
struct heap_counters {
    _Atomic uint64_t live_bytes, peak_bytes;
    _Atomic uint64_t order;        /* of the latest event */
    _Atomic uint64_t missed_count; /* of blocks and mappings that could not be followed */
    _Atomic uint64_t has_retired;  /* as the process entered a sandbox */
    struct heap_tally {
        _Alignas(64) _Atomic uint64_t count;
        _Atomic uint64_t bytes;
    } tallies[HEAP_TALLY_COUNT]; /* of allocations; several, so that threads need not share one */
};

_Static_assert(sizeof(struct heap_counters) <= WIRE_COUNTERS_SIZE, "they are in the header");

enum heap_message {
    HEAP_BEGIN = HOOK_MESSAGE_END, /* struct heap_begin */
    HEAP_ALLOCATE,                 /* struct heap_event */
    HEAP_FREE,                     /* struct heap_event: of a block that was told of, or a part */
};

struct heap_begin {
    uint64_t clock_ns;
    uint64_t obstacle; /* enum allocator_obstacle */
};

enum { HEAP_STACK_OF_SMALL_BLOCK = HOOK_STACK_SLOTS + 1 };

struct heap_event {
    uint64_t order; /* among those of the process, from 1 */
    uint64_t clock_ns;
    uint64_t key; /* a block's address, or an odd number for a mapping */
    uint64_t size;
    uint64_t peak_bytes; /* before it */
    uint64_t live_bytes; /* after it */
    union {
        struct {
            float weight; /* how many such blocks it stands for; 1 if it was sure to be told of */
            uint32_t stack;
        };
        /* A free is of a block from no later than this: realloc's address may be in use again. */
        uint64_t latest_birth;
    };
};
