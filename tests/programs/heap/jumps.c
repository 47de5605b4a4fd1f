/* A timer's handler jumps out of Attune's hooks, again and again. Then the program allocates and
 * waits. It never jumps out of libc, which would not survive that. */
#define _GNU_SOURCE
#include "truth.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

enum { JUMPS = 100, MOST_TICKS = 20000 };

static sigjmp_buf restart;
static volatile int jump_count, tick_count;
static void *volatile block;

static void on_tick(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    Dl_info place;
    tick_count++;
    if (dladdr((void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], &place) &&
        strstr(place.dli_fname, "libattune")) {
        jump_count++;
        siglongjmp(restart, 1);
    }
}

VISIBLE void after_jumps(void) {
    block = malloc(64 << 20);
    sem_t never;
    struct timespec deadline;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + 200000000) / 1000000000;
    deadline.tv_nsec = (deadline.tv_nsec + 200000000) % 1000000000;
    sem_timedwait(&never, &deadline);
}

static void work(void) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    free(block = malloc(40));
    pthread_mutex_unlock(&mutex);
}

int main(void) {
    work();
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO}, NULL);
    if (!sigsetjmp(restart, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (jump_count < JUMPS && tick_count < MOST_TICKS)
        work();
    signal(SIGALRM, SIG_IGN);
    after_jumps();
    truth("jumps", jump_count);
}
