#include "collect/time/pacer.h"

#include "base/clock.h"

#include <sys/timerfd.h>

struct error *pacer_init(struct pacer *pacer, struct session *session, uint64_t interval_ns,
                         unsigned share_divisor) {
    *pacer =
        (struct pacer){timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), interval_ns, share_divisor};
    if (pacer->fd < 0)
        return error_from_errno("cannot make a timer");
    session_watch(session, pacer->fd);
    timerfd_settime(pacer->fd, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL);
    return NULL;
}

void pacer_deinit(struct pacer *pacer) { auto_fd(&pacer->fd); }

bool pacer_begin_look(struct pacer *pacer) {
    pacer->began_ns = clock_now_ns();
    if (pacer->began_ns < pacer->next_ns)
        return false;
    pacer->used_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

void pacer_end_look(struct pacer *pacer) {
    uint64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - pacer->used_before_ns;
    uint64_t mean_ns = MAX(pacer->interval_ns, used_ns * pacer->share_divisor);
    pacer->next_ns =
        pacer->began_ns + (uint64_t)((double)mean_ns * (0.5 + erand48(pacer->random_state)));
    struct itimerspec due = {
        .it_value = {(time_t)(pacer->next_ns / NS_PER_S), (long)(pacer->next_ns % NS_PER_S)}};
    timerfd_settime(pacer->fd, TFD_TIMER_ABSTIME, &due, NULL);
}
