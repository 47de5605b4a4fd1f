#include "decode/motion.h"

#include "base/macros.h"

/* As registers do, these wrap around. */
static int64_t plus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
static int64_t times(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

static struct motion joined(struct motion a, struct motion b) {
    return (struct motion){.pace = MAX(a.pace, b.pace),
                           .is_scrambled = a.is_scrambled || b.is_scrambled,
                           .wraps = a.wraps || b.wraps};
}

struct motion motion_combine(struct motion a, struct motion b) {
    struct motion result = joined(a, b);
    if (!motion_is_invariant(a) || !motion_is_invariant(b))
        result.pace = MAX(result.pace, PACE_UNKNOWN);
    return result;
}

struct motion motion_add(struct motion a, struct motion b) {
    if (a.is_constant || b.is_constant) {
        struct motion result = a.is_constant ? b : a;
        result.offset = plus(a.offset, b.offset);
        return result;
    }
    struct motion result = joined(a, b);
    result.step = plus(a.step, b.step);
    if (motion_is_invariant(a) != motion_is_invariant(b)) {
        result.origin = motion_is_invariant(a) ? b.origin : a.origin;
        result.adds_invariant = true;
    }
    return result;
}

struct motion motion_subtract(struct motion a, struct motion b) {
    struct motion result = motion_add(a, motion_multiply(b, motion_constant(-1)));
    /* Compilers work out a remainder as the number less a product that looks like a hash. */
    result.is_scrambled = a.is_scrambled;
    return result;
}

/* No array has elements so large, and unrolling only doubles a step a few times. */
static bool is_hash_factor(int64_t factor) {
    enum { LEAST = 1 << 24 };
    return (factor >= LEAST || factor <= -LEAST) && factor % 16 != 0;
}

struct motion motion_multiply(struct motion a, struct motion b) {
    if (a.is_constant && b.is_constant)
        return motion_constant(times(a.offset, b.offset));
    bool swaps = a.is_constant || (motion_is_invariant(a) && !b.is_constant);
    struct motion moving = swaps ? b : a, factor = swaps ? a : b, result = joined(a, b);
    if (factor.is_constant && factor.offset == 1)
        return moving;
    if (factor.is_constant) {
        result.step = times(moving.step, factor.offset);
        result.is_scrambled |= is_hash_factor(factor.offset);
    } else if (!motion_is_invariant(factor)) {
        result.pace = MAX(result.pace, PACE_UNKNOWN);
    } else if (!motion_is_invariant(moving)) {
        result.pace = MAX(result.pace, PACE_VARIABLE_STEP);
    }
    return result;
}

struct motion motion_mask(struct motion a, struct motion b) {
    if (a.is_constant && b.is_constant)
        return motion_constant(a.offset & b.offset);
    bool swaps = motion_is_invariant(a);
    struct motion moving = swaps ? b : a, mask = swaps ? a : b;
    bool keeps_low_bits = !mask.is_constant || (mask.offset & plus(mask.offset, 1)) == 0;
    if (!motion_is_invariant(mask) || motion_is_invariant(moving) || !keeps_low_bits)
        return motion_combine(a, b);
    moving.wraps = true;
    return moving;
}

struct motion motion_load(struct motion address) {
    enum pace pace = motion_is_invariant(address)  ? PACE_STEP
                     : address.pace < PACE_CARRIED ? PACE_LOADED
                                                   : PACE_CHAINED;
    return (struct motion){.pace = pace, .is_scrambled = address.is_scrambled};
}

struct motion motion_merge(struct motion a, struct motion b) {
    struct motion result = joined(a, b);
    bool is_alike = a.origin == b.origin && a.is_constant == b.is_constant;
    bool is_same = is_alike && a.offset == b.offset;
    /* A counter that only some paths advance still goes one way. */
    bool is_one_way =
        is_alike && a.origin && (MIN(a.offset, b.offset) >= 0 || MAX(a.offset, b.offset) <= 0);
    if (is_same || is_one_way) {
        result.origin = a.origin;
        result.offset =
            a.offset < 0 || b.offset < 0 ? MIN(a.offset, b.offset) : MAX(a.offset, b.offset);
        result.adds_invariant = a.adds_invariant || b.adds_invariant;
        result.is_constant = a.is_constant;
    }
    result.step = a.step;
    if (a.step != b.step || (a.step == 0 && !is_same && result.pace == PACE_STEP))
        result.pace = MAX(result.pace, PACE_UNKNOWN);
    return result;
}

struct motion motion_carry(uint8_t variable, struct motion end) {
    struct motion begin = {end.step, .origin = variable, .pace = end.pace,
                           .is_scrambled = end.is_scrambled, .wraps = end.wraps};
    if (end.origin == variable) {
        begin.pace = end.adds_invariant ? PACE_VARIABLE_STEP : PACE_STEP;
        begin.step = end.offset;
        begin.is_scrambled |= is_hash_factor(begin.step); /* a product, worked out as a sum */
    } else if (end.pace == PACE_LOADED) {
        begin.pace = PACE_CARRIED;
    }
    return begin;
}
