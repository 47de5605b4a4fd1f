/* Prints what unusual uses of the hooked calls return. The hooks must change none of it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SHOW(call) (errno = 77, show(#call, (long)(call)))

static void show(const char *call, long result) {
    int error = errno;
    printf("%s = %ld, errno %d\n", call, result, error);
}

static pthread_mutex_t mutex;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static const struct timespec past = {1, 0}, invalid = {1, -1};

static void *in_thread(void *(*routine)(void *), int should_cancel) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, routine, NULL);
    if (should_cancel)
        pthread_cancel(thread);
    pthread_join(thread, &result);
    return result;
}

static void *lock(void *unused) { return pthread_mutex_lock(&mutex) ? &mutex : unused; }

static void make_mutex(int type, int robustness, int protocol) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    SHOW(pthread_mutex_init(&mutex, &attributes));
}

static void mutexes(void) {
    for (int i = 0; i < 8; i++) {
        make_mutex(i & 1 ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_ERRORCHECK, i >> 1 & 1,
                   i & 4 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        SHOW(pthread_mutex_unlock(&mutex));
        SHOW(pthread_cond_timedwait(&condition, &mutex, &past));
        SHOW(pthread_mutex_clocklock(&mutex, CLOCK_BOOTTIME, &past));
        SHOW(pthread_mutex_timedlock(&mutex, &invalid));
        SHOW(pthread_mutex_lock(&mutex));
        SHOW(pthread_mutex_trylock(&mutex));
        SHOW(pthread_mutex_timedlock(&mutex, &past));
        while (pthread_mutex_unlock(&mutex) == 0)
            puts("unlocked");
        SHOW(pthread_mutex_destroy(&mutex));
    }
    make_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    in_thread(lock, 0);
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    make_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
}

static void others(void) {
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &invalid));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(sem_init(&semaphore, 0, 1));
    SHOW(sem_timedwait(&semaphore, &invalid));
    SHOW(sem_wait(&semaphore));
    SHOW(sem_timedwait(&semaphore, &past));
    SHOW(syscall(SYS_futex, NULL, FUTEX_WAIT, 0, NULL));
    SHOW(syscall(SYS_futex, &(int){1}, FUTEX_WAIT, 0, NULL));
    SHOW(syscall(SYS_futex, &(int){0}, FUTEX_WAIT_BITSET, 0, &past, NULL, 0));
    SHOW(nanosleep(&invalid, NULL));
    SHOW(poll(NULL, 0, 1));
    SHOW(wait(NULL));
    SHOW(pthread_join(pthread_self(), NULL));
    SHOW(dlerror() != NULL);
}

static void clean_up(void *unused) {
    (void)unused;
    SHOW(pthread_mutex_unlock(&mutex));
}

static void *wait_for_condition(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(clean_up, NULL);
    for (;;)
        pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(0);
    return unused;
}

static void *take_free_semaphore(void *unused) {
    sem_post(&semaphore);
    pthread_cancel(pthread_self());
    sem_wait(&semaphore);
    return unused;
}

static pthread_once_t once = PTHREAD_ONCE_INIT, inner_once = PTHREAD_ONCE_INIT;
static void quit(void) { pthread_exit(NULL); }
static void inner(void) { puts("inner"); }
static void outer(void) { SHOW(pthread_once(&inner_once, inner)); }
static void *quit_once(void *unused) { return pthread_once(&once, quit) ? &once : unused; }

static void cancellation(void) {
    SHOW(in_thread(wait_for_condition, 1));
    SHOW(in_thread(take_free_semaphore, 0));
    SHOW(sem_trywait(&semaphore));
    in_thread(quit_once, 0);
    SHOW(pthread_once(&once, outer));
}

static sigjmp_buf landing;
static void jump(int number) { siglongjmp(landing, number); }
static void post(int number) { sem_post(&semaphore), (void)number; }

static void signals(void) {
    signal(SIGALRM, jump);
    if (!sigsetjmp(landing, 1)) {
        ualarm(2000, 0);
        sem_wait(&semaphore);
    }
    signal(SIGALRM, post);
    ualarm(100, 100);
    for (int taken = 0; taken < 500; taken += sem_wait(&semaphore) == 0)
        for (int i = 0; i < 2000; i++)
            pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
    ualarm(0, 0);
}

static void *wait_for_mutex(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void take(void) {
    pthread_mutex_lock(&mutex);
    __asm__ volatile("");
}

/* The lock is taken at the very top of a stack that is gone when it is let go. */
static void coroutine(void) {
    enum { SIZE = 64 << 10 };
    char *stack = mmap(0, 2 * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + SIZE, SIZE, PROT_NONE);
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    there.uc_link = &here;
    makecontext(&there, take, 0);
    swapcontext(&here, &there);
    mprotect(stack, SIZE, PROT_NONE);
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_mutex, NULL);
    usleep(10000);
    if (fork() == 0)
        _exit(usleep(1000) + 3);
    int status;
    wait(&status);
    SHOW(status);
    SHOW(pthread_mutex_unlock(&mutex));
    pthread_join(thread, NULL);
}

int main(void) {
    mutexes();
    others();
    cancellation();
    signals();
    coroutine();
    puts("done");
}
