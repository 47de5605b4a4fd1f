/* A hot inline function from a header, used at the start and at the end of a larger one. */
#include "hot.h"

#include <stdio.h>

volatile unsigned long divisor = 3, sink;

__attribute__((noinline)) static void helper(void) { sink = scramble(sink, divisor, 1000); }

__attribute__((noinline)) void large(long rounds) {
    sink = scramble(sink, divisor, rounds); /* first use */
    for (int i = 0; i < 3; i++) {
        puts("in between");
        helper();
    }
    sink = scramble(sink, divisor, 3 * rounds); /* second use */
}

int main(int count, char **words) {
    (void)words;
    large(10000000L * count); /* call */
    return 0;
}
