/* waiting mixed | ping-pong ROUNDS | crowd THREADS | slow-lock | deadlock | family:
 * threads that wait in ways which are easy to count wrongly. */
#define _GNU_SOURCE
#include "truth.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t ping, pong;
static long rounds;

/* What the kernel has counted for the calling thread. */
static void tell(const char *name) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    printf("truth %s_tid %d\ntruth %s_blocks %ld\ntruth %s_cpu %f\n", name, gettid(), name,
           usage.ru_nvcsw, name, seconds(CLOCK_THREAD_CPUTIME_ID));
}

static pthread_t start(void *(*routine)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, routine, argument) != 0)
        exit(1);
    return thread;
}

VISIBLE void *contend(void *unused) {
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(&first_lock);
        BURN(500000);
        pthread_mutex_unlock(&first_lock);
        BURN(200000);
        usleep(2000);
    }
    return unused;
}

VISIBLE void *park(void *unused) {
    pause();
    return unused;
}

static void mixed(void) {
    start(park, NULL);
    pthread_t threads[] = {start(contend, NULL), start(contend, NULL), start(contend, NULL)};
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

VISIBLE void *answer(void *unused) {
    for (long i = 0; i < rounds; i++) {
        sem_wait(&ping);
        sem_post(&pong);
    }
    tell("answer");
    return unused;
}

static void ping_pong(void) {
    sem_init(&ping, 0, 0);
    sem_init(&pong, 0, 0);
    pthread_t thread = start(answer, NULL);
    for (long i = 0; i < rounds; i++) {
        sem_post(&ping);
        sem_wait(&pong);
    }
    pthread_join(thread, NULL);
    tell("main");
}

/* It is given the time just before its creation. */
VISIBLE void *throng(void *off_cpu_s) {
    double began_s = *(double *)off_cpu_s;
    for (int i = 0; i < 3; i++) {
        pthread_barrier_wait(&barrier);
        pthread_mutex_lock(&first_lock);
        BURN(10000);
        pthread_mutex_unlock(&first_lock);
        usleep(200000);
    }
    *(double *)off_cpu_s = seconds(CLOCK_MONOTONIC) - seconds(CLOCK_THREAD_CPUTIME_ID) - began_s;
    return NULL;
}

static void crowd(void) {
    struct {
        pthread_t thread;
        double off_cpu_s;
    } *members = calloc(rounds, sizeof *members);
    pthread_barrier_init(&barrier, NULL, rounds);
    for (long i = 0; i < rounds; i++) {
        members[i].off_cpu_s = seconds(CLOCK_MONOTONIC);
        members[i].thread = start(throng, &members[i].off_cpu_s);
    }
    double off_cpu_s = 0;
    for (long i = 0; i < rounds; i++) {
        pthread_join(members[i].thread, NULL);
        off_cpu_s += members[i].off_cpu_s;
    }
    truth("off_cpu", off_cpu_s);
    tell("main");
    free(members);
}

VISIBLE void *take_both(void *unused) {
    double waited_s = 0;
    pthread_mutex_lock(&second_lock);
    sem_post(&ping);
    WALL(waited_s, pthread_mutex_lock(&first_lock));
    truth("waited", waited_s);
    return unused;
}

VISIBLE void hold(int is_for_ever) {
    sem_init(&ping, 0, 0);
    pthread_mutex_lock(&first_lock);
    pthread_t thread = start(take_both, NULL);
    sem_wait(&ping);
    if (is_for_ever) {
        alarm(1);
        pthread_mutex_lock(&second_lock);
    }
    usleep(900000);
    pthread_mutex_unlock(&first_lock);
    pthread_join(thread, NULL);
}

static void family(char *program) {
    if (fork() == 0) {
        usleep(300000);
        execl(program, program, "mixed", NULL);
        _exit(1);
    }
    wait(NULL);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    if (strcmp(mode, "mixed") == 0)
        mixed();
    else if (strcmp(mode, "ping-pong") == 0)
        ping_pong();
    else if (strcmp(mode, "crowd") == 0)
        crowd();
    else if (strcmp(mode, "family") == 0)
        family(argv[0]);
    else
        hold(strcmp(mode, "deadlock") == 0);
    return 0;
}
