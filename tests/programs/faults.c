/* Spends most of its time in page faults, all of them caused by the function `touch`. */
#include "truth.h"

#include <sys/mman.h>

enum { PAGE = 4096, SIZE = 1 << 20 }; /* too small for a huge page */

static VISIBLE void touch(volatile char *memory) {
    for (size_t i = 0; i < SIZE; i += PAGE)
        memory[i] = 1;
}

int main(void) {
    while (seconds(CLOCK_THREAD_CPUTIME_ID) < 0.2) {
        char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return 1;
        touch(memory);
        munmap(memory, SIZE);
    }
    return 0;
}
