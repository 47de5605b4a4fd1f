#include "collect/time/hindrance.h"

#include "base/clock.h"
#include "collect/machine.h"
#include "collect/system/ticks.h"
#include "trace/property.h"

#include <sched.h>

#include <inttypes.h>

void hindrance_read_steal(uint64_t *stolen_ns, uint64_t *busy_ns) {
    struct cpu_ticks all = {0};
    AUTO(vector) cpu_ticks_list cpus = ticks_read(&all);
    *stolen_ns = all.of_state[CPU_STOLEN] * TICK_NS;
    *busy_ns = ticks_busy_ns(&all);
}

static struct hindrance_counts read_counts(const struct hindrance *hindrance,
                                           const struct session *session) {
    struct hindrance_counts counts = {.throttled_ns = cgroup_throttled_ns(&hindrance->cgroup),
                                      .target_ns = session->recorder.cpu_time_ns,
                                      .is_paused = session_is_paused(session)};
    hindrance_read_steal(&counts.stolen_ns, &counts.busy_ns);
    return counts;
}

void hindrance_init(struct hindrance *hindrance, struct session *session, pid_t pid) {
    hindrance->online_cpus = sysconf(_SC_NPROCESSORS_ONLN);
    hindrance->cgroup = cgroup_of(pid, "cpu");
    double limit = cgroup_cpu_limit(&hindrance->cgroup);
    if (limit > 0)
        recorder_add_property(&session->recorder, PROPERTY_CPU_LIMIT, "%.0f", limit * 1000);
    else
        cgroup_deinit(&hindrance->cgroup);
    hindrance->last = read_counts(hindrance, session);
}

void hindrance_deinit(struct hindrance *hindrance) { cgroup_deinit(&hindrance->cgroup); }

/* A count falls when its group is removed. */
static uint64_t rise(uint64_t from, uint64_t to) { return to - MIN(from, to); }

struct affinity {
    cpu_set_t cpus[CPU_NUMBER_LIMIT / CPU_SETSIZE];
};

static void add_affinities(void *context, const struct process *process) {
    struct affinity *all = context, own;
    map_each (entry, &process->threads)
        if (process->id && sched_getaffinity((pid_t)entry->key, sizeof own, own.cpus) == 0)
            CPU_OR_S(sizeof own, all->cpus, all->cpus, own.cpus);
}

static void record_affinity(struct hindrance *hindrance, struct session *session) {
    if (hindrance->allowed_cpus >= hindrance->online_cpus)
        return;
    struct affinity all = {0};
    tasks_visit_processes(&session->tasks, add_affinities, &all);
    int count = CPU_COUNT_S(sizeof all, all.cpus);
    if (count <= hindrance->allowed_cpus)
        return;
    hindrance->allowed_cpus = count;
    AUTO(vector) cpu_list cpus = {0};
    for (uint32_t cpu = 0; cpu < CPU_NUMBER_LIMIT; cpu++)
        if (CPU_ISSET_S(cpu, sizeof all, all.cpus))
            vector_push(&cpus, cpu);
    machine_record_allowed_cpus(&session->recorder, &cpus);
}

void hindrance_record(struct hindrance *hindrance, struct session *session, uint64_t time_ns) {
    struct hindrance_counts last = hindrance->last, now = read_counts(hindrance, session);
    hindrance->last = now;
    record_affinity(hindrance, session);
    /* Steal is counted by CPU, so the target gets the part of it that it had of the work. */
    uint64_t target_ns = rise(last.target_ns, now.target_ns);
    uint64_t busy_ns = MAX(rise(last.busy_ns, now.busy_ns), target_ns);
    uint64_t stolen_ns =
        busy_ns ? (__uint128_t)rise(last.stolen_ns, now.stolen_ns) * target_ns / busy_ns : 0;
    uint64_t throttled_ns = rise(last.throttled_ns, now.throttled_ns);
    if (!last.is_paused && !now.is_paused && throttled_ns + stolen_ns > 0)
        TRACE_ADD(session->recorder.writer, RECORD_HINDRANCE, hindrance, time_ns, throttled_ns,
                  stolen_ns);
}
