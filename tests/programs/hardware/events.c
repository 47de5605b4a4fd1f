/* Causes page faults and context switches in known functions, and says how many it saw itself. */
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static struct rusage usage(void) {
    struct rusage out;
    getrusage(RUSAGE_SELF, &out);
    return out;
}

#define TOUCHER(name)                                                                              \
    __attribute__((noipa)) static void name(size_t count) {                                        \
        size_t page = getpagesize();                                                               \
        volatile char *pages =                                                                     \
            mmap(NULL, count * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);              \
        madvise((char *)pages, count *page, MADV_NOHUGEPAGE);                                      \
        long before = usage().ru_minflt;                                                           \
        for (size_t i = 0; i < count; i++)                                                         \
            pages[i * page] = 1;                                                                   \
        printf("truth " #name " %ld\n", usage().ru_minflt - before);                               \
    }
TOUCHER(touch_many)
TOUCHER(touch_few)

__attribute__((noipa)) static void spin(void) {
    while (clock() < CLOCKS_PER_SEC / 5)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(void) {
    touch_many(3000);
    touch_few(1000);
    for (int i = 0; i < 200; i++)
        usleep(200);
    spin();
    struct rusage all = usage();
    printf("truth faults %ld\ntruth switches %ld\ntruth seconds %f\n",
           all.ru_minflt + all.ru_majflt, all.ru_nvcsw + all.ru_nivcsw,
           (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
