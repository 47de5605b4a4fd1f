/* What is known of a value in one round of a loop: how it differs from its value in the round
 * before, and the arithmetic of that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A value that is made of several moves at least as wildly as the wildest of them. */
enum pace {
    PACE_STEP,          /* by `step`, which is 0 for what never changes */
    PACE_VARIABLE_STEP, /* by an amount that is unknown, but the same in each round */
    PACE_UNKNOWN,
    PACE_LOADED,  /* it comes from memory, at an address that moves */
    PACE_CARRIED, /* it comes from such a load of an earlier round */
    PACE_CHAINED, /* it comes from a load whose address was carried, as in a list */
};

struct motion {
    int64_t step;
    /* If `origin` is not 0, the value is what that variable held when the round began, plus
     * `offset`, plus perhaps something that never changes. A constant is `offset` alone. */
    int64_t offset;
    uint8_t origin;
    enum pace pace : 8;
    bool adds_invariant, is_constant;
    bool is_scrambled; /* a hash or a random number went into it, perhaps before the loop */
    bool wraps;        /* a mask keeps it within bounds */
};

static inline bool motion_is_invariant(struct motion value) {
    return value.pace == PACE_STEP && value.step == 0;
}

static inline struct motion motion_constant(int64_t number) {
    return (struct motion){.offset = number, .is_constant = true};
}

struct motion motion_add(struct motion a, struct motion b);
struct motion motion_subtract(struct motion a, struct motion b);
struct motion motion_multiply(struct motion a, struct motion b);
struct motion motion_mask(struct motion a, struct motion b);
/* Of any other function of the two. */
struct motion motion_combine(struct motion a, struct motion b);
struct motion motion_load(struct motion address);
/* Of a value that is one or the other, where two paths meet. */
struct motion motion_merge(struct motion a, struct motion b);

/* How a variable that the loop changes enters a round, given how it leaves one. */
struct motion motion_carry(uint8_t variable, struct motion end);
