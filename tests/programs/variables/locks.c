/* Prints the name that each of its locks should get, and the lock's address. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

struct queue {
    int length;
    pthread_mutex_t lock;
    union {
        pthread_cond_t filled;
        char room[64];
    };
};

pthread_mutex_t plain;
static struct {
    pthread_rwlock_t first;
    struct queue queues[4];
} pool;
static sem_t grid[3][5];

#define SHOW(object) printf("%p " #object "\n", (void *)&(object))

static void show_local(void) {
    static pthread_mutex_t guard;
    printf("%p show_local::guard\n", (void *)&guard);
}

int main(void) {
    SHOW(plain);
    SHOW(pool.first);
    SHOW(pool.queues[2].lock);
    SHOW(grid[2][1]);
    printf("%p pool.queues[3].filled\n", (void *)(pool.queues[3].room + 40));
    show_local();
}
