/* Two levels of inlining from a header. */
#pragma once

static inline __attribute__((always_inline)) unsigned rotate(unsigned value) {
    return value << 7 | value >> 25;
}

static inline __attribute__((always_inline)) unsigned mix(unsigned value, unsigned salt) {
    return rotate(value * 2654435761U) + salt;
}

unsigned other_work(unsigned rounds);
