/* Loops that only wait, and loops that look a little like them but work. Each runs for a fixed CPU
 * time, until a timer's signal ends it, and says how long that was. */
#include "truth.h"
#include <immintrin.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

static atomic_int is_busy, inbox;
static uint64_t table[1024];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_spinlock_t spin_lock;

VISIBLE void waits_for_flag(void) {
    while (is_busy)
        _mm_pause();
}

VISIBLE void waits_to_exchange(void) {
    while (atomic_exchange(&is_busy, 1))
        _mm_pause();
}

VISIBLE void waits_to_test_and_set(void) {
    while (atomic_exchange(&is_busy, 1))
        while (is_busy)
            _mm_pause();
}

VISIBLE void waits_with_backoff(void) {
    for (int pauses = 1; is_busy; pauses = pauses < 64 ? 2 * pauses : pauses)
        for (int i = 0; i < pauses; i++)
            _mm_pause();
}

VISIBLE void relax(void) { _mm_pause(); }

VISIBLE void waits_through_a_call(void) {
    while (is_busy)
        relax();
}

VISIBLE void waits_by_yielding(void) {
    while (is_busy)
        sched_yield();
}

VISIBLE void works_on_numbers(void) {
    while (is_busy)
        BURN(1000);
}

VISIBLE void works_while_polling(void) {
    for (uint64_t state = 1; is_busy;) {
        if (inbox)
            _mm_pause();
        state = state * 6364136223846793005u + 1;
        table[state >> 54] += state;
    }
}

VISIBLE void works_between_pauses(void) {
    while (is_busy) {
        BURN(100000);
        _mm_pause();
    }
}

VISIBLE void works_under_free_locks(void) {
    while (is_busy) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
        pthread_spin_lock(&spin_lock);
        pthread_spin_unlock(&spin_lock);
    }
}

VISIBLE void works_under_its_own_lock(void) {
    while (is_busy) {
        while (atomic_exchange(&inbox, 1))
            _mm_pause();
        table[0]++;
        inbox = 0;
    }
}

static void end_loop(int signal) {
    (void)signal;
    is_busy = 0;
}

static void run(const char *name, void (*loop)(void), timer_t timer) {
    double loop_s = 0;
    is_busy = 1;
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000000}, NULL);
    CPU(loop_s, loop());
    truth(name, loop_s);
}
#define RUN(loop) run(#loop, loop, timer)

int main(void) {
    timer_t timer;
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    signal(SIGALRM, end_loop);
    timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer);
    RUN(waits_for_flag);
    RUN(waits_to_exchange);
    RUN(waits_to_test_and_set);
    RUN(waits_with_backoff);
    RUN(waits_through_a_call);
    RUN(waits_by_yielding);
    RUN(works_on_numbers);
    RUN(works_while_polling);
    RUN(works_between_pauses);
    RUN(works_under_free_locks);
    RUN(works_under_its_own_lock);
}
