/* Touches fresh pages, and says how many faults the kernel counted for each part.
 *
 *   touches fast PAGES   three times as many in `large` as in `small`, and some through read(2)
 *   touches slow PAGES   the same at a pace that lets every fault be sampled, half on each of the
 *                        first two CPUs
 *   touches nodes        chases through two arrays, whose pages the mock puts on different nodes */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))
enum { PAGE = 4096, TABLE_BYTES = 32 << 20 };

static int is_slow;
static cpu_set_t allowed;
char near_table[TABLE_BYTES] __attribute__((aligned(PAGE)));
char far_table[TABLE_BYTES] __attribute__((aligned(PAGE)));

static long faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static void move_to(int index) {
    cpu_set_t one;
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && index-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static inline __attribute__((always_inline)) char *without_huge_pages(char *memory, long pages) {
    madvise(memory + (-(uintptr_t)memory & (PAGE - 1)), (pages - 1) * PAGE, MADV_NOHUGEPAGE);
    return memory;
}

APART static char *make_large(long pages) {
    return without_huge_pages(malloc(pages * PAGE), pages);
}
APART static char *make_small(long pages) {
    return without_huge_pages(malloc(pages * PAGE), pages);
}

APART static void pace(long page, long pages) {
    if (is_slow && (page == 1 || page == pages / 2))
        move_to(page > 1);
    if (is_slow)
        nanosleep(&(struct timespec){0, 1000000}, NULL);
}

#define TOUCHER(name)                                                                              \
    APART static void name(volatile char *memory, long pages) {                                    \
        long before = faults();                                                                    \
        for (long page = 1; page < pages; page++) {                                                \
            pace(page, pages);                                                                     \
            memory[page * PAGE] = 1;                                                               \
        }                                                                                          \
        printf("truth " #name " %ld\n", faults() - before);                                        \
    }
TOUCHER(touch_large)
TOUCHER(touch_small)

APART static void fill_far(void) {
    for (size_t i = 0; i < TABLE_BYTES; i += PAGE)
        ((volatile char *)far_table)[i] = 1;
}

APART static void fill_near(void) {
    for (size_t i = 0; i < TABLE_BYTES; i += PAGE)
        ((volatile char *)near_table)[i] = 2;
}

APART static uint64_t wander(const char *table, uint64_t state) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (int i = 0; i < 20000; i++)
            state = (state + table[(state >> 33) % TABLE_BYTES]) * 6364136223846793005u + 1;
    return state;
}

int main(int count, char **words) {
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (count == 2) {
        without_huge_pages(far_table, TABLE_BYTES / PAGE);
        fill_far();
        fill_near();
        wander(far_table, wander(near_table, 1));
        return nanosleep(&(struct timespec){0, 100000000}, NULL); /* to be there when asked */
    }
    is_slow = strcmp(words[1], "slow") == 0;
    long pages = strtol(words[2], NULL, 10);
    if (count > 3) /* until it has been attached to */
        getchar();
    if (is_slow) /* so that the rings are empty again after the loader's faults */
        nanosleep(&(struct timespec){0, 100000000}, NULL);
    touch_large(make_large(3 * pages), 3 * pages);
    touch_small(make_small(pages), pages);
    if (!is_slow && read(open("/dev/zero", O_RDONLY), make_small(pages), pages * PAGE) < 0)
        return 1;
    printf("truth all %ld\n", faults());
    return 0;
}
