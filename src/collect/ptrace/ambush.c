#include "collect/ptrace/ambush.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/procfs.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    NAP_NS = 100 * 1000, /* and a random time more */
    WIDEST_SPREAD_NS = 700 * 1000,
    WAKING_NS = 100 * 1000, /* from the timer until we have the CPU, if we get it at once */
    SLICE_NS = 100 * 1000,  /* the shortest that the kernel grants */
};

void ambush_prepare(void) {
    prctl(PR_SET_TIMERSLACK, 1);
    /* From Linux 6.12, a short slice lets us take a busy CPU as we wake, but gives no more time. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes = {
        .size = sizeof attributes, .nice = getpriority(PRIO_PROCESS, 0), .slice_ns = SLICE_NS};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* When a thread was last charged for running, by its CPU's own clock; 0 if that is not told. */
static uint64_t last_run_ns(pid_t pid, pid_t tid) {
    AUTO(free) char *text = file_read_text("/proc/%d/task/%d/sched", pid, tid);
    const char *line = text ? strstr(text, "\nse.exec_start") : NULL;
    char *end = line ? strchr(line, ':') : NULL;
    if (!end)
        return 0;
    uint64_t ms = strtoull(end + 1, &end, 10);
    return *end == '.' ? ms * NS_PER_MS + strtoull(end + 1, NULL, 10) : 0;
}

static bool gave_way(pid_t pid, pid_t tid, uint64_t due_ns) {
    clock_read_ns(CLOCK_THREAD_CPUTIME_ID); /* which charges us up to now */
    uint64_t now_ns = clock_now_ns(), own_ns = last_run_ns(getpid(), getpid());
    uint64_t left_ns = now_ns - (own_ns - last_run_ns(pid, tid));
    return !own_ns || (left_ns >= due_ns && left_ns < due_ns + WAKING_NS);
}

/* A real-time thread would keep us waiting on its CPU. */
static bool can_give_way(pid_t tid) {
    int policy = sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK;
    return policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE;
}

bool ambush_thread(pid_t pid, pid_t tid, unsigned cpu, const sigset_t *mask) {
    cpu_set_t home, there;
    CPU_ZERO(&there);
    CPU_SET(cpu, &there);
    if (!can_give_way(tid) || sched_getaffinity(0, sizeof home, &home) != 0 ||
        sched_setaffinity(0, sizeof there, &there) != 0)
        return true;
    /* Our arrival pushed it off unfairly, so it runs on for a random while. A short one would find
     * a program with a brief cycle at much the same phase, so we take what time we can spare. */
    static uint64_t last_ns;
    uint64_t spread_ns = MAX(MIN((clock_now_ns() - last_ns) / 3, WIDEST_SPREAD_NS), NAP_NS);
    struct timespec nap = {.tv_nsec = NAP_NS + (long)(drand48() * (double)spread_ns)};
    uint64_t due_ns = clock_now_ns() + nap.tv_nsec;
    bool is_caught = ppoll(NULL, 0, &nap, mask) == 0 && gave_way(pid, tid, due_ns);
    last_ns = clock_now_ns();
    CPU_SET(cpu, &home); /* to leave now would let the thread run on */
    sched_setaffinity(0, sizeof home, &home);
    return is_caught;
}
