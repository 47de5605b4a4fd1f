/* For each kind of object, `await_KIND` waits for what `cause_KIND` does in another thread. */
#define _GNU_SOURCE
#include "asleep.h"
#include "truth.h"
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, inner = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t timed = PTHREAD_MUTEX_INITIALIZER, relock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER, implicit = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t robust, recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, *made;
pthread_rwlock_t reading = PTHREAD_RWLOCK_INITIALIZER, writing = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t condition = PTHREAD_COND_INITIALIZER, other = PTHREAD_COND_INITIALIZER;
pthread_barrier_t barrier;
pthread_once_t once = PTHREAD_ONCE_INIT;
sem_t semaphore;
mtx_t c11_mutex, c11_guard;
cnd_t c11_condition;
atomic_int futex;

static atomic_int is_ready, is_waiting;
static int is_signalled;
static double waited;

/* Lets the waiter begin, and keeps it waiting. */
static inline void dawdle(void) {
    is_ready = 1;
    while (!is_waiting || !is_asleep(getpid()))
        usleep(500);
    usleep(30000);
}

static inline void get_ready(void) {
    while (!is_ready)
        usleep(500);
    is_waiting = 1;
}

#define AWAIT(call)                                                                                \
    do {                                                                                           \
        get_ready();                                                                               \
        WALL(waited, call);                                                                        \
    } while (0)

static struct timespec in_a_minute(void) { return (struct timespec){time(NULL) + 60, 0}; }

/* The unlock is a tail call. */
#define LOCK_CASE(name, object, take, await, release)                                              \
    __attribute__((noipa)) void cause_##name(void) {                                               \
        (void)take(object);                                                                        \
        dawdle();                                                                                  \
        release(object);                                                                           \
    }                                                                                              \
    VISIBLE void await_##name(void) {                                                              \
        struct timespec deadline = in_a_minute();                                                  \
        (void)deadline;                                                                            \
        AWAIT(await);                                                                              \
        release(object);                                                                           \
    }

LOCK_CASE(timed, &timed, pthread_mutex_trylock, pthread_mutex_timedlock(&timed, &deadline),
          pthread_mutex_unlock)
LOCK_CASE(robust, &robust, pthread_mutex_lock, pthread_mutex_lock(&robust), pthread_mutex_unlock)
LOCK_CASE(made, made, pthread_mutex_lock, pthread_mutex_clocklock(made, CLOCK_REALTIME, &deadline),
          pthread_mutex_unlock)
LOCK_CASE(reading, &reading, pthread_rwlock_wrlock, pthread_rwlock_rdlock(&reading),
          pthread_rwlock_unlock)
LOCK_CASE(writing, &writing, pthread_rwlock_rdlock, pthread_rwlock_timedwrlock(&writing, &deadline),
          pthread_rwlock_unlock)
LOCK_CASE(c11_mutex, &c11_mutex, mtx_lock, mtx_lock(&c11_mutex), mtx_unlock)

VISIBLE void take_inner(void) { pthread_mutex_lock(&inner); }

/* The locks are not let go in the order of a stack. */
VISIBLE void cause_mutex(void) {
    pthread_mutex_lock(&mutex);
    take_inner();
    dawdle();
    pthread_mutex_unlock(&mutex);
    pthread_mutex_unlock(&inner);
}

VISIBLE void await_mutex(void) { AWAIT(pthread_mutex_lock(&mutex)); }

VISIBLE void take_again(void) {
    pthread_mutex_lock(&recursive);
    dawdle();
    pthread_mutex_unlock(&recursive);
}

VISIBLE void cause_recursive(void) {
    pthread_mutex_lock(&recursive);
    take_again();
    pthread_mutex_unlock(&recursive);
}

VISIBLE void await_recursive(void) { AWAIT(pthread_mutex_lock(&recursive)); }

VISIBLE void cause_implicit(void) {
    pthread_mutex_lock(&implicit);
    dawdle();
    while (!is_signalled)
        pthread_cond_wait(&other, &implicit);
    pthread_mutex_unlock(&implicit);
}

VISIBLE void await_implicit(void) {
    AWAIT(pthread_mutex_lock(&implicit));
    is_signalled = 1;
    pthread_mutex_unlock(&implicit);
    pthread_cond_signal(&other);
}

VISIBLE void cause_condition(void) {
    dawdle();
    pthread_mutex_lock(&guard);
    pthread_mutex_unlock(&guard);
    pthread_cond_broadcast(&condition);
    is_signalled = 1;
}

VISIBLE void await_condition(void) {
    pthread_mutex_lock(&guard);
    AWAIT(pthread_cond_wait(&condition, &guard));
}

VISIBLE void cause_c11_condition(void) {
    dawdle();
    mtx_lock(&c11_guard);
    mtx_unlock(&c11_guard);
    cnd_signal(&c11_condition);
    is_signalled = 1;
}

VISIBLE void await_c11_condition(void) {
    mtx_lock(&c11_guard);
    AWAIT(cnd_wait(&c11_condition, &c11_guard));
}

/* The waiter is signalled, and then waits for the mutex. */
static double signalled_at;

VISIBLE void cause_relock(void) {
    dawdle();
    pthread_mutex_lock(&relock);
    signalled_at = seconds(CLOCK_MONOTONIC);
    pthread_cond_signal(&other);
    usleep(30000);
    pthread_mutex_unlock(&relock);
}

VISIBLE void await_relock(void) {
    pthread_mutex_lock(&relock);
    get_ready();
    pthread_cond_wait(&other, &relock);
    waited = seconds(CLOCK_MONOTONIC) - signalled_at;
}

VISIBLE void cause_semaphore(void) {
    dawdle();
    sem_post(&semaphore);
    is_signalled = 1;
}

VISIBLE void await_semaphore(void) { AWAIT(sem_wait(&semaphore)); }

VISIBLE void cause_barrier(void) {
    dawdle();
    pthread_barrier_wait(&barrier);
    is_signalled = 1;
}

VISIBLE void await_barrier(void) { AWAIT(pthread_barrier_wait(&barrier)); }

VISIBLE void cause_once(void) {
    pthread_once(&once, dawdle);
    is_signalled = 1;
}

VISIBLE void await_once(void) { AWAIT(pthread_once(&once, abort)); }

VISIBLE void cause_futex(void) {
    dawdle();
    futex = 1;
    syscall(SYS_futex, &futex, FUTEX_WAKE_PRIVATE, 1);
    is_signalled = 1;
}

VISIBLE void await_futex(void) { AWAIT(syscall(SYS_futex, &futex, FUTEX_WAIT_PRIVATE, 0, NULL)); }

static pthread_t causer;

VISIBLE void cause_join(void) { dawdle(); }
VISIBLE void await_join(void) { AWAIT(pthread_join(causer, NULL)); }
VISIBLE void await_sleep(void) { WALL(waited, nanosleep(&(struct timespec){0, 30000000}, NULL)); }
VISIBLE void await_poll(void) { WALL(waited, poll(NULL, 0, 30)); }

/* What _FORTIFY_SOURCE makes of a poll. */
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size);
VISIBLE void await_checked_poll(void) { WALL(waited, __poll_chk(NULL, 0, 30, 0)); }

VISIBLE void await_clock_join(void) {
    AWAIT(pthread_clockjoin_np(causer, NULL, CLOCK_MONOTONIC, NULL));
}

VISIBLE void cause_child(void) {
    while (!is_asleep(getppid()))
        usleep(500);
    usleep(30000);
    double begin_s = seconds(CLOCK_THREAD_CPUTIME_ID);
    while (seconds(CLOCK_THREAD_CPUTIME_ID) < begin_s + 0.03) /* so that it is sampled */
        BURN(100000);
    _exit(0);
}

VISIBLE void await_child(void) {
    pid_t child = fork();
    if (child == 0)
        cause_child();
    truth("child_pid", child);
    WALL(waited, wait(NULL));
}

VISIBLE void *run_cause(void *cause) {
    ((void (*)(void))cause)();
    return NULL;
}

static void run(const char *name, void (*await)(void), void (*cause)(void)) {
    is_ready = is_waiting = is_signalled = 0;
    waited = 0;
    if (cause)
        pthread_create(&causer, NULL, run_cause, (void *)cause);
    await();
    if (cause && await != await_join && await != await_clock_join)
        pthread_join(causer, NULL);
    truth(name, waited);
}

VISIBLE pthread_mutex_t *make_mutex(void) {
    pthread_mutex_t *new_mutex = malloc(sizeof(pthread_mutex_t));
    pthread_mutex_init(new_mutex, NULL);
    return new_mutex;
}

/* Waits until the program ends. */
VISIBLE void *await_for_ever(void *unused) {
    pthread_mutex_lock(&mutex);
    return unused;
}

#define RUN(name) run(#name, await_##name, cause_##name)

int main(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    mtx_init(&c11_mutex, mtx_plain);
    mtx_init(&c11_guard, mtx_plain);
    cnd_init(&c11_condition);
    made = make_mutex();

    RUN(mutex), RUN(timed), RUN(robust), RUN(recursive), RUN(made), RUN(implicit), RUN(relock);
    RUN(reading), RUN(writing), RUN(condition), RUN(semaphore), RUN(barrier), RUN(once);
    RUN(c11_mutex), RUN(c11_condition), RUN(futex), RUN(join);
    run("sleep", await_sleep, NULL);
    run("poll", await_poll, NULL);
    run("checked_poll", await_checked_poll, NULL);
    run("clock_join", await_clock_join, cause_join);
    run("child", await_child, NULL);
    pthread_create(&causer, NULL, await_for_ever, NULL);
    usleep(200000);
}
