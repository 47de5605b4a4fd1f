/* mix ROUNDS [kill|fork|hang]: four threads allocate blocks of many sizes, far more than get a
 * stack, and pass some to each other. It counts for itself. */
#include "truth.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, PILE_BLOCKS = 20000, PILE_SIZE = 500, SPIKE = 3 << 20 };

static long rounds;
static void *_Atomic passed;

VISIBLE void *tiny(void) { return malloc(8); }
VISIBLE void *middling(long size) { return malloc(size); }
VISIBLE void *dripping(void) { return malloc(200); }
VISIBLE void *rare(void) { return malloc(24); }
VISIBLE void *piling(void) { return malloc(PILE_SIZE); }
VISIBLE void *spike(void) { return malloc(SPIKE); }
VISIBLE void *in_child(void) { return malloc(4321); }

static void *work(void *unused) {
    for (long i = 0; i < rounds; i++) {
        free(tiny());
        free(atomic_exchange(&passed, middling(i % 2 ? 1500 : 500)));
        if (i % 10 == 0)
            dripping();
    }
    return unused;
}

int main(int argc, char **argv) {
    rounds = atol(argv[1]);
    const char *ending = argc > 2 ? argv[2] : "";
    puts("started");
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    free(passed);

    static void *pile[PILE_BLOCKS];
    int piled = rounds ? PILE_BLOCKS : 0, spiked = rounds ? 1 : 0;
    for (int i = 0; i < piled; i++)
        pile[i] = piling();
    if (spiked)
        free(spike());
    for (int i = 0; i < piled; i++)
        free(pile[i]);
    void *inherited = spiked ? rare() : NULL;

    double all = THREADS * (double)rounds, dripped = all / 10 * 200;
    double most = (double)piled * PILE_SIZE + spiked * SPIKE;
    truth("Allocations", all * 2 + all / 10 + piled + 2 * spiked);
    truth("Allocation_Size", all * 1008 + dripped + most + spiked * 24);
    truth("Allocation/Deallocation_Delta", dripped + spiked * 24);
    truth("Peak_Size", dripped + most);
    fflush(stdout);
    if (strcmp(ending, "fork") == 0 && fork() == 0) {
        free(inherited);
        in_child();
        _exit(0);
    }
    wait(NULL);
    if (strcmp(ending, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(ending, "hang") == 0)
        getchar();
}
