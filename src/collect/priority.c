#include "collect/priority.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define SHORT_SLICE_NS (500 * NS_PER_US)

/* The first version of the kernel's struct sched_attr, which older C libraries lack. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

static int schedule(int nice, uint64_t slice_ns) {
    if (sched_getscheduler(0) != SCHED_OTHER) /* the user chose a policy */
        return 0;
    struct scheduling scheduling = {
        .size = sizeof scheduling, .policy = SCHED_OTHER, .nice = nice, .runtime_ns = slice_ns};
    return (int)syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

struct priority priority_raise(void) {
    struct priority priority = {getpriority(PRIO_PROCESS, 0)};
    /* A lower nice value needs privilege. A short slice does not, and since Linux 6.12 lets a
     * waking task cut in ahead of those with longer ones. */
    if (schedule(PRIO_MIN, SHORT_SLICE_NS) != 0)
        schedule(priority.old_nice, SHORT_SLICE_NS);
    return priority;
}

void priority_deinit(struct priority *priority) { schedule(priority->old_nice, 0); }
