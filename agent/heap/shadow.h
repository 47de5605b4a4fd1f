/* The size of every live block, by its address, without a lock and without touching the block.
 *
 * Each 8 bytes of the heap have one byte here, which belongs to whoever owns them. A block uses
 * the first of its own, and a larger one seven more. A forked child starts with none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct shadow_entry {
    uint64_t size;
    bool is_live, is_sampled;
};

/* The block's place. NULL if there is no memory for it, or it is not aligned to 8 bytes. */
uint8_t *shadow_make(uintptr_t address);

/* NULL if there has been no block near it. */
uint8_t *shadow_find(uintptr_t address);

enum {
    SHADOW_HEAD = 0x80,
    SHADOW_SAMPLED = 0x40, /* in a head */
    SHADOW_TAIL = 0x40,    /* the two high bits of the others */
    SHADOW_DIGIT = 0x3f,   /* the low ones; all set in a head if the size is in the tail */
};
#define SHADOW_SIZE_LIMIT (UINT64_C(1) << 42)
#define SHADOW_TAIL_BITS UINT64_C(0x0040404040404040)

typedef uint64_t shadow_word __attribute__((aligned(1), may_alias));

static inline void shadow_put(uint8_t *place, uint64_t size, bool is_sampled) {
    uint8_t head = SHADOW_HEAD | (is_sampled ? SHADOW_SAMPLED : 0);
    if (size < SHADOW_DIGIT) {
        *place = head | size;
        return;
    }
    uint64_t digits = (size & 0xffffff) | (size >> 24) << 32;
    digits = (digits & 0x00000fff00000fff) | (digits & 0x00fff00000fff000) << 4;
    digits = (digits & 0x003f003f003f003f) | (digits & 0x0fc00fc00fc00fc0) << 2;
    *(shadow_word *)place = (digits | SHADOW_TAIL_BITS) << 8 | head | SHADOW_DIGIT;
}

static inline struct shadow_entry shadow_take(uint8_t *place) {
    uint8_t head = *place;
    if (!(head & SHADOW_HEAD))
        return (struct shadow_entry){0};
    struct shadow_entry entry = {head & SHADOW_DIGIT, true, head & SHADOW_SAMPLED};
    if (entry.size == SHADOW_DIGIT) {
        uint64_t digits = *(shadow_word *)place >> 8;
        /* If its free passed no hook, later blocks may have written over it. */
        entry.is_live = (digits & 3 * SHADOW_TAIL_BITS) == SHADOW_TAIL_BITS;
        digits = (digits & 0x003f003f003f003f) | (digits & 0x00003f003f003f00) >> 2;
        digits = (digits & 0x00000fff00000fff) | (digits & 0x0fff00000fff0000) >> 4;
        entry.size = (digits & 0xffffff) | (digits >> 32) << 24;
    }
    *place = 0;
    return entry;
}
