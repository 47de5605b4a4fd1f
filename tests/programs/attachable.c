/* attachable IDLE_THREADS: says "ready", then obeys letters on its input and says "done" to each.
 *   w  work: 300 ms here, 200 ms in a thread that was there, 100 ms in a new one, 100 ms in a child
 *   d  100 ms at the bottom of a stack of 512 KB
 *   b  from now on, keep one thread busy without a break
 *   c  from now on, keep starting threads that wait; and then:
 *   s  start no more of them
 *   g  let each of those work for 5 ms */
#include "truth.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_LATECOMERS = 200 };

static sem_t go, done, begin, end, gate;
static pthread_t latecomers[MOST_LATECOMERS];
static int latecomer_count;

#define SPINNER(name)                                                                              \
    static VISIBLE void name(double duration_s) {                                                  \
        for (double until = seconds(CLOCK_THREAD_CPUTIME_ID) + duration_s;                         \
             seconds(CLOCK_THREAD_CPUTIME_ID) < until;)                                            \
            BURN(50000);                                                                           \
    }
SPINNER(in_main)
SPINNER(in_old_thread)
SPINNER(in_new_thread)
SPINNER(in_child)
SPINNER(at_bottom)
SPINNER(without_break)
SPINNER(in_latecomer)

static VISIBLE void descend(int depth) {
    volatile char frame[1024];
    frame[0] = 0;
    depth > 0 ? descend(depth - 1) : at_bottom(0.1);
    frame[1] = frame[0];
}

static void *idle(void *unused) {
    pause();
    return unused;
}

static void *old_thread(void *unused) {
    for (; sem_wait(&go) == 0; sem_post(&done))
        in_old_thread(0.2);
    return unused;
}

static void *new_thread(void *unused) {
    in_new_thread(0.1);
    return unused;
}

static void *busy(void *unused) {
    without_break(60);
    return unused;
}

static void *latecomer(void *unused) {
    sem_wait(&gate);
    in_latecomer(0.005);
    return unused;
}

static void *start_latecomers(void *unused) {
    for (sem_wait(&begin); latecomer_count < MOST_LATECOMERS && sem_trywait(&end) != 0;
         usleep(1000))
        pthread_create(&latecomers[latecomer_count++], NULL, latecomer, NULL);
    sem_post(&done);
    return idle(unused);
}

static void work(void) {
    pthread_t thread;
    in_main(0.3);
    sem_post(&go);
    sem_wait(&done);
    pthread_create(&thread, NULL, new_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child(0.1);
        _exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv) {
    pthread_t thread;
    sem_init(&go, 0, 0);
    sem_init(&done, 0, 0);
    sem_init(&begin, 0, 0);
    sem_init(&end, 0, 0);
    sem_init(&gate, 0, 0);
    pthread_create(&thread, NULL, start_latecomers, NULL);
    pthread_create(&thread, NULL, old_thread, NULL);
    for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0; count > 0; count--)
        pthread_create(&thread, NULL, idle, NULL);
    setlinebuf(stdout);
    puts("ready");
    for (char letter; read(STDIN_FILENO, &letter, 1) == 1; puts("done")) {
        if (letter == 'w')
            work();
        if (letter == 'd')
            descend(512);
        if (letter == 'b')
            pthread_create(&thread, NULL, busy, NULL);
        if (letter == 'c')
            sem_post(&begin);
        if (letter == 's' && sem_post(&end) == 0)
            sem_wait(&done);
        if (letter != 'g')
            continue;
        for (int i = 0; i < latecomer_count; i++)
            sem_post(&gate);
        for (int i = 0; i < latecomer_count; i++)
            pthread_join(latecomers[i], NULL);
    }
}
