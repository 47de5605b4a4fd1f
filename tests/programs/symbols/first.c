/* With second.c: inlined code, a cold part, a clone, and two static functions of one name. */
#include "mix.h"

#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline, cold)) static void complain(unsigned value) { printf("%u\n", value); }

__attribute__((noinline)) static unsigned helper(unsigned rounds, unsigned salt) {
    unsigned value = rounds;
    for (unsigned i = 0; i < rounds; i++)
        value = mix(value, i + salt);
    return value;
}

__attribute__((noinline)) unsigned work(unsigned rounds) {
    unsigned value = helper(rounds, 3);
    if (value == 12345) {
        complain(value);
        complain(rounds);
        abort();
    }
    return mix(value, rounds);
}

int main(int count, char **words) {
    unsigned rounds = count > 1 ? strtoul(words[1], NULL, 10) : 1;
    return work(rounds) + other_work(rounds) == 1;
}
