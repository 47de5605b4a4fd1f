#include "collect/counters/trial.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/perf/events.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>

enum { WORK_COUNT = 20000 };

/* Of CPU time. Where another profiler uses the counters too, a turn comes each scheduler tick. */
#define PATIENCE_NS (12 * NS_PER_MS)
#define CPU_SET_BYTES CPU_ALLOC_SIZE(CPU_NUMBER_LIMIT)

struct trials trials_begin(const struct core_type *core) {
    if (!core || core->unit->cpus.count == 0)
        return (struct trials){-1, true};
    struct trials trials = {(int)core->unit->cpus.items[0], false, NEW_ARRAY(char, CPU_SET_BYTES)};
    AUTO(free) void *one = NEW_ARRAY(char, CPU_SET_BYTES);
    sched_getaffinity(0, CPU_SET_BYTES, trials.old_cpus);
    vector_each (cpu, &core->unit->cpus) {
        CPU_ZERO_S(CPU_SET_BYTES, one);
        CPU_SET_S(*cpu, CPU_SET_BYTES, (cpu_set_t *)one);
        if (sched_setaffinity(0, CPU_SET_BYTES, one) == 0)
            return (struct trials){(int)*cpu, true, trials.old_cpus};
    }
    return trials;
}

void trials_deinit(struct trials *trials) {
    if (trials->old_cpus)
        sched_setaffinity(0, CPU_SET_BYTES, trials->old_cpus);
    free(trials->old_cpus);
}

/* Without the kernel's part, such an event would read 0 whatever happened. */
static bool happens_in_kernel(const struct perf_event_attr *attr) {
    return attr->exclude_user || attr->type == PERF_TYPE_TRACEPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                 attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                 attr->config > PERF_COUNT_SW_BPF_OUTPUT));
}

static int open_member(const struct trials *trials, struct perf_event_attr attr, int leader_fd) {
    attr.disabled = leader_fd < 0;
    attr.read_format = PERF_GROUP_FORMAT;
    bool must_exclude = attr.exclude_kernel;
    attr.exclude_kernel = !happens_in_kernel(&attr);
    int fd = perf_open_member(&attr, 0, trials->cpu, leader_fd);
    if (fd >= 0 || errno != EINVAL || !attr.exclude_kernel || must_exclude)
        return fd;
    attr.exclude_kernel = 0; /* some units, such as IBS and msr, leave out nothing */
    fd = perf_open_member(&attr, 0, trials->cpu, leader_fd);
    if (attr.type < PERF_TYPE_MAX || leader_fd >= 0) /* whose first refusal had another cause */
        errno = EINVAL;
    return fd;
}

static struct perf_reading run_briefly(int leader_fd) {
    struct perf_reading reading = {0};
    uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_NS;
    ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0);
    for (int turns = 0; turns < 2 && clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;) {
        for (volatile int work = 0; work < WORK_COUNT; work++)
            continue;
        reading = (struct perf_reading){0};
        perf_reading_add(&reading, leader_fd);
        turns += reading.running_ns > 0;
    }
    return reading;
}

static const char *explain_refusal(int errno_value, const struct perf_event_attr *attr,
                                   struct arena *arena) {
    if (errno_value != EACCES && errno_value != EPERM)
        return errno_value == ENOENT || errno_value == EOPNOTSUPP
                   ? "this machine does not offer it"
                   : arena_format(arena, "the kernel refused it (%s)", strerror(errno_value));
    return happens_in_kernel(attr) ? "it happens in the kernel, which takes privilege to see"
                                   : "it takes privilege";
}

const char *trial_of_event(const struct trials *trials, struct planned_event *event,
                           const struct planned_event *leader, struct arena *arena) {
    struct perf_event_attr *attr = &event->attr;
    if (attr->exclude_kernel && happens_in_kernel(attr))
        return "it happens only in the kernel, which was left out";
    AUTO(fd) int leader_fd = leader ? open_member(trials, leader->attr, -1) : -1;
    AUTO(fd) int fd = -1;
    while ((fd = open_member(trials, *attr, leader_fd)) < 0 && attr->sample_period) {
        if (attr->precise_ip > 0)
            attr->precise_ip--;
        else /* a counter may be unable to interrupt */
            attr->sample_period = attr->freq = 0;
    }
    if (fd < 0)
        return explain_refusal(errno, attr, arena);
    if (!event->core || !trials->runs_there)
        return NULL;
    struct perf_reading reading = run_briefly(leader ? leader_fd : fd);
    if (reading.running_ns == 0)
        return "it never got a counter";
    return event->is_busy && reading.counts[leader != NULL] == 0 ? "it always reads 0" : NULL;
}

bool trial_of_group(const struct trials *trials, const struct planned_event *events,
                    const struct event_set *group) {
    int fds[SCHEDULE_GROUP_LIMIT] = {-1};
    size_t count = 0;
    while (count < group->count &&
           (fds[count] = open_member(trials, events[group->items[count]].attr, fds[0])) >= 0)
        count++;
    bool works =
        count == group->count && (!trials->runs_there || run_briefly(fds[0]).running_ns > 0);
    while (count > 0)
        close(fds[--count]);
    return works;
}
