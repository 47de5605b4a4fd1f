/* Waits for a mutex that is on the heap, until that times out. */
#include "truth.h"
#include <pthread.h>
#include <stdlib.h>

VISIBLE pthread_mutex_t *make_lock(void) {
    pthread_mutex_t *lock = malloc(sizeof(pthread_mutex_t));
    pthread_mutex_init(lock, NULL);
    return lock;
}

int main(void) {
    pthread_mutex_t *lock = make_lock();
    struct timespec deadline;
    pthread_mutex_lock(lock);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    deadline.tv_nsec /= 4;
    pthread_mutex_timedlock(lock, &deadline);
    free(lock);
}
