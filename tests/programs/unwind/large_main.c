/* Spins twice below main: first with a small frame, then with one that no stack copy spans. */
#include "truth.h"

VISIBLE void before_buffer(void) { BURN(50000000); }
VISIBLE void below_buffer(void) { BURN(50000001); }

int main(int argc, char **argv) {
    (void)argv;
    before_buffer();
    __asm__ volatile("" : : "r"(__builtin_alloca((size_t)argc << 20)) : "memory");
    below_buffer();
}
