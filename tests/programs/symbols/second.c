#include "mix.h"

__attribute__((noinline)) static unsigned helper(unsigned rounds) {
    unsigned value = 1;
    for (unsigned i = 0; i < rounds; i++)
        value = mix(value ^ i, rounds);
    return value;
}

unsigned other_work(unsigned rounds) { return helper(rounds) + 1; }
