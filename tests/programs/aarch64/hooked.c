/* Waits for a lock, allocates, writes and walks an array, each in a function of its own. */
#include "truth.h"

#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 100, TABLE_SIZE = 1 << 16 };

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
volatile uint64_t table[TABLE_SIZE];
static jmp_buf back;

VISIBLE void *waiter(void *unused) {
    double waited_s = 0;
    WALL(waited_s, pthread_mutex_lock(&lock));
    truth("waited", waited_s);
    return unused;
}

VISIBLE void holder(void) {
    pthread_t thread;
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, waiter, NULL);
    usleep(100000);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
}

VISIBLE void *leaker(void) { return malloc(1 << 20); }
VISIBLE void jumper(void) { longjmp(back, 1); }
VISIBLE long writer(int fd) { return write(fd, "0123456789", 10); }

VISIBLE void walker(void) {
    for (int i = 0; i < TABLE_SIZE; i++)
        table[i] += i;
}

int main(void) {
    holder();
    if (!setjmp(back))
        jumper();
    int fd = open("written", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (int round = 0; round < ROUNDS; round++) {
        leaker();
        writer(fd);
        walker();
    }
    truth("leaked", ROUNDS << 20);
    truth("written", ROUNDS * 10);
    return unlink("written");
}
