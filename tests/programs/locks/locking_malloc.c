/* An allocator that sets itself up and locks through pthread calls, from its very first use. */
#include <pthread.h>
#include <stddef.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t mutex;

static void set_up(void) { pthread_mutex_init(&mutex, NULL); }

static void *unlock(void *memory) {
    pthread_mutex_unlock(&mutex);
    return memory;
}

static void lock(void) {
    pthread_once(&once, set_up);
    pthread_mutex_lock(&mutex);
}

void *malloc(size_t size) { return lock(), unlock(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return lock(), unlock(__libc_calloc(count, size)); }
