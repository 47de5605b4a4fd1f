/* A lock of the program's own making, which sleeps between its attempts. */
#include "truth.h"
#include <ittnotify.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { ROUNDS = 3 };
static atomic_int lock, unused, held_round, served_round;
static double waited;

static void take(void) {
    if (atomic_exchange(&lock, 1)) {
        __itt_sync_prepare(&lock);
        __itt_fsync_prepare(&lock);
        while (atomic_exchange(&lock, 1))
            usleep(1000);
        __itt_fsync_acquired(&lock);
    }
    __itt_sync_acquired(&lock);
}

static void let_go(void) {
    __itt_sync_releasing(&lock);
    lock = 0;
}

VISIBLE void hold_lock(int round) {
    take();
    held_round = round;
    usleep(round == 1 ? 400000 : 100000);
    let_go();
}

VISIBLE void *await_lock(void *result) {
    for (int round = 1; round <= ROUNDS; round++) {
        while (held_round != round)
            usleep(200);
        WALL(waited, take());
        let_go();
        served_round = round;
    }
    return result;
}

int main(void) {
    __itt_sync_create(&unused, "ticket", "unused", 0);
    __itt_sync_create(&lock, "ticket", "first name", 0);
    __itt_sync_rename(&lock, "queue lock");
    pthread_t thread;
    pthread_create(&thread, NULL, await_lock, NULL);
    for (int round = 1; round <= ROUNDS; round++) {
        hold_lock(round);
        while (served_round != round)
            usleep(200);
    }
    pthread_join(thread, NULL);
    truth("wait", waited);
}
