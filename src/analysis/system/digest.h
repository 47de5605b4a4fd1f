/* What the sections about the whole system share: the CPUs' time as the kernel counted it, and the
 * part of that which samples give to processes. */
#pragma once

#include "analysis/summary.h"
#include "query/counters.h"
#include "trace/cpu_state.h"

struct cpu_digest {
    uint32_t number;
    double seconds[CPU_STATE_COUNT];
    uint32_t top_program;        /* a name, or 0 */
    uint64_t top_ns, process_ns; /* of that program, and of all recorded ones */
};

/* All processes of one name. */
struct program_digest {
    uint32_t name;
    uint32_t pid; /* of the one that ran longest */
    uint64_t process_count;
    uint64_t time_ns, sampled_ns;
    uint64_t state_ns[CPU_STATE_COUNT + 1]; /* the last for what no stack tells */
};

struct interrupt_time {
    enum cpu_state state;
    const char *name; /* or NULL */
    uint64_t time_ns;
};

struct system_digest {
    const struct profile *profile;
    const struct filter *filter;
    struct cpu_digest all;
    VECTOR(struct cpu_digest) cpus;         /* busiest first */
    VECTOR(struct program_digest) programs; /* largest first */
    VECTOR(struct interrupt_time) interrupts;
    uint64_t process_ns;
    bool times_interrupts; /* the kernel does, for hard ones */
    bool sees_interrupts;  /* in the samples of every process */
};

void system_digest_init(struct system_digest *digest, const struct profile *profile,
                        const struct query *query);
void system_digest_deinit(struct system_digest *digest);

/* In the states before `end`. */
static inline double cpu_seconds_before(const struct cpu_digest *cpu, enum cpu_state end) {
    double seconds = 0;
    for (enum cpu_state state = 0; state < end; state++)
        seconds += cpu->seconds[state];
    return seconds;
}

static inline double cpu_percent(const struct cpu_digest *cpu, double seconds) {
    return value_percent(seconds, cpu_seconds_before(cpu, CPU_STATE_COUNT)).real;
}

static inline double cpu_busy_percent(const struct cpu_digest *cpu) {
    return cpu_percent(cpu, cpu_seconds_before(cpu, CPU_STOLEN));
}

/* The CPUs' work, or the processes' time where that is larger: the kernel's count is coarser. */
uint64_t system_busy_ns(const struct system_digest *digest);

/* Of one of Attune's gauges. It has no seconds if there is none. */
struct counter_level system_level(const struct system_digest *digest, const char *domain,
                                  const char *name);

/* A disk or an interface. */
struct system_device {
    const char *name;
    struct counter_level level; /* of the gauge that it was found by */
};

/* The next after the counter at `*index` that has a gauge with that ending; `name` is NULL after
 * the last. */
struct system_device system_next_device(const struct system_digest *digest, const char *domain,
                                        const char *ending, size_t *index, struct arena *arena);

struct table *system_add_table(struct summary *summary, const char *name,
                               const struct column *columns, size_t count);
