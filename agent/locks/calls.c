/* Calls whose whole purpose is to wait. Reads and writes are left alone: most do not block, and a
 * hook could not tell beforehand. */
#include "hook/jumps.h"
#include "locks/report.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

/* What it waited for did not come, so nobody is to blame. */
static bool gave_up(enum locks_kind kind, int result) {
    return kind == LOCKS_THREAD ? result != 0 : kind == LOCKS_PROCESS && result < 0;
}

/* A call that returns at once by its arguments is passed on. */
#define HOOK_CALL(kind, type, name, parameters, arguments, may_block)                              \
    HOOKED(name);                                                                                  \
    EXPORTED type name parameters {                                                                \
        return (may_block) ? WAITING(kind, NULL, NEXT(name) arguments, gave_up(kind, (int)result)) \
                           : NEXT(name) arguments;                                                 \
    }

HOOK_CALL(LOCKS_SLEEP, unsigned, sleep, (unsigned seconds), (seconds), true)
HOOK_CALL(LOCKS_SLEEP, int, usleep, (useconds_t useconds), (useconds), true)
HOOK_CALL(LOCKS_SLEEP, int, nanosleep,
          (const struct timespec *requested_time, struct timespec *remaining),
          (requested_time, remaining), true)
HOOK_CALL(LOCKS_SLEEP, int, clock_nanosleep,
          (clockid_t clock_id, int flags, const struct timespec *req, struct timespec *rem),
          (clock_id, flags, req, rem), true)
HOOK_CALL(LOCKS_SLEEP, int, thrd_sleep,
          (const struct timespec *time_point, struct timespec *remaining), (time_point, remaining),
          true)

static bool is_some_time(const struct timespec *time) {
    return !time || time->tv_sec || time->tv_nsec;
}

HOOK_CALL(LOCKS_POLL, int, poll, (struct pollfd * fds, nfds_t nfds, int timeout),
          (fds, nfds, timeout), timeout != 0)
HOOK_CALL(LOCKS_POLL, int, ppoll,
          (struct pollfd * fds, nfds_t nfds, const struct timespec *timeout, const sigset_t *ss),
          (fds, nfds, timeout, ss), is_some_time(timeout))

/* What _FORTIFY_SOURCE makes of those two. */
EXPORTED int __poll_chk(struct pollfd *fds, nfds_t nfds, int timeout, size_t size);
EXPORTED int __ppoll_chk(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout,
                         const sigset_t *ss, size_t size);
HOOK_CALL(LOCKS_POLL, int, __poll_chk, (struct pollfd * fds, nfds_t nfds, int timeout, size_t size),
          (fds, nfds, timeout, size), timeout != 0)
HOOK_CALL(LOCKS_POLL, int, __ppoll_chk,
          (struct pollfd * fds, nfds_t nfds, const struct timespec *timeout, const sigset_t *ss,
           size_t size),
          (fds, nfds, timeout, ss, size), is_some_time(timeout))

HOOK_CALL(LOCKS_POLL, int, select,
          (int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds, struct timeval *timeout),
          (nfds, readfds, writefds, exceptfds, timeout),
          !timeout || timeout->tv_sec || timeout->tv_usec)
HOOK_CALL(LOCKS_POLL, int, pselect,
          (int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds,
           const struct timespec *timeout, const sigset_t *sigmask),
          (nfds, readfds, writefds, exceptfds, timeout, sigmask), is_some_time(timeout))
HOOK_CALL(LOCKS_POLL, int, epoll_wait,
          (int epfd, struct epoll_event *events, int maxevents, int timeout),
          (epfd, events, maxevents, timeout), timeout != 0)
HOOK_CALL(LOCKS_POLL, int, epoll_pwait,
          (int epfd, struct epoll_event *events, int maxevents, int timeout, const sigset_t *ss),
          (epfd, events, maxevents, timeout, ss), timeout != 0)

HOOK_CALL(LOCKS_SIGNAL, int, pause, (void), (), true)
HOOK_CALL(LOCKS_SIGNAL, int, sigsuspend, (const sigset_t *set), (set), true)
HOOK_CALL(LOCKS_SIGNAL, int, sigwait, (const sigset_t *set, int *sig), (set, sig), true)
HOOK_CALL(LOCKS_SIGNAL, int, sigwaitinfo, (const sigset_t *set, siginfo_t *info), (set, info), true)
HOOK_CALL(LOCKS_SIGNAL, int, sigtimedwait,
          (const sigset_t *set, siginfo_t *info, const struct timespec *timeout),
          (set, info, timeout), true)

HOOK_CALL(LOCKS_PROCESS, pid_t, wait, (int *stat_loc), (stat_loc), true)
HOOK_CALL(LOCKS_PROCESS, pid_t, waitpid, (pid_t pid, int *stat_loc, int options),
          (pid, stat_loc, options), !(options & WNOHANG))
HOOK_CALL(LOCKS_PROCESS, pid_t, wait3, (int *stat_loc, int options, struct rusage *usage),
          (stat_loc, options, usage), !(options & WNOHANG))
HOOK_CALL(LOCKS_PROCESS, pid_t, wait4,
          (pid_t pid, int *stat_loc, int options, struct rusage *usage),
          (pid, stat_loc, options, usage), !(options & WNOHANG))
HOOK_CALL(LOCKS_PROCESS, int, waitid, (idtype_t idtype, id_t id, siginfo_t *infop, int options),
          (idtype, id, infop, options), !(options & WNOHANG))

HOOK_CALL(LOCKS_THREAD, int, pthread_join, (pthread_t th, void **thread_return),
          (th, thread_return), true)
HOOK_CALL(LOCKS_THREAD, int, pthread_timedjoin_np,
          (pthread_t th, void **thread_return, const struct timespec *abstime),
          (th, thread_return, abstime), true)
HOOK_CALL(LOCKS_THREAD, int, pthread_clockjoin_np,
          (pthread_t th, void **thread_return, clockid_t clockid, const struct timespec *abstime),
          (th, thread_return, clockid, abstime), true)
HOOK_CALL(LOCKS_THREAD, int, thrd_join, (thrd_t thr, int *res), (thr, res), true)

/* A signal handler may jump out of a wait. */
void hook_jumping(struct hook_jump jump) {
    (void)jump;
    wait_end(true);
}
