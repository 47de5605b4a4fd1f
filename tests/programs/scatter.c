/* Reads a large table at random, for some tenths of a second of CPU time. */
#include "truth.h"
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { COUNT = 1 << 23 };

VISIBLE uint64_t scatter(const uint64_t *table, uint64_t key) {
    for (int i = 0; i < 100000; i++)
        key = key * 6364136223846793005u + table[(key >> 33) % COUNT];
    return key;
}

int main(void) {
    uint64_t *table = malloc(COUNT * sizeof *table), key = 1;
    memset(table, 1, COUNT * sizeof *table);
    for (double end_s = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.4;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end_s;)
        key = scatter(table, key);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    truth("bytes", (double)usage.ru_maxrss * 1024);
    truth("faults", (double)(usage.ru_minflt + usage.ru_majflt));
    free(table);
}
