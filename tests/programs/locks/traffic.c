/* Many calls: `traffic pairs|pingpong|crowd|storm COUNT`. */
#include "truth.h"
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
sem_t ping, pong, gate, arrived;
static int count;
static double waited;

VISIBLE void *storm(void *unused) {
    for (int i = 0; i < count; i++)
        pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
    return unused;
}

/* The best of several rounds, and with a second thread, without which libc cuts corners. */
VISIBLE void *pairs(void *unused) {
    double best = 1e9;
    for (int round = 0; round < 20; round++) {
        double took = 0;
        CPU(took, storm(NULL));
        best = took < best ? took : best;
    }
    truth("ns", best / count * 1e9);
    return unused;
}

VISIBLE void *answer(void *unused) {
    for (int i = 0; i < count; i++) {
        WALL(waited, sem_wait(&ping));
        sem_post(&pong);
    }
    return unused;
}

VISIBLE void serve(void) {
    for (int i = 0; i < count; i++) {
        sem_post(&ping);
        sem_wait(&pong);
    }
}

VISIBLE void *queue_up(void *times) {
    sem_post(&arrived);
    WALL(*(double *)times, sem_wait(&gate));
    return NULL;
}

VISIBLE void crowd(void) {
    pthread_t *threads = calloc(count, sizeof *threads);
    double *times = calloc(count, sizeof *times);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    for (int i = 0; i < count; i++) {
        if (pthread_create(&threads[i], &attributes, queue_up, &times[i]) != 0)
            exit(1);
        sem_wait(&arrived);
    }
    usleep(200000);
    for (int i = 0; i < count; i++)
        sem_post(&gate);
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        waited += times[i];
    }
    free(threads);
    free(times);
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    count = atoi(argv[2]);
    sem_init(&ping, 0, 0), sem_init(&pong, 0, 0), sem_init(&gate, 0, 0), sem_init(&arrived, 0, 0);
    pthread_t threads[4];
    int thread_count = 0;
    if (strcmp(argv[1], "pairs") == 0) {
        pthread_create(&threads[thread_count++], NULL, pairs, NULL);
    } else if (strcmp(argv[1], "pingpong") == 0) {
        pthread_create(&threads[thread_count++], NULL, answer, NULL);
        serve();
    } else if (strcmp(argv[1], "crowd") == 0) {
        crowd();
    } else {
        while (thread_count < 4)
            pthread_create(&threads[thread_count++], NULL, storm, NULL);
    }
    while (thread_count > 0)
        pthread_join(threads[--thread_count], NULL);
    truth("waited", waited);
}
