#include "analysis/system/digest.h"

#include "analysis/system/context.h"
#include "base/clock.h"
#include "base/memory.h"
#include "query/fold.h"
#include "trace/property.h"

#include <stdio.h>

static struct counter_level level_of(const struct system_digest *digest,
                                     const struct profile_counter *counter) {
    return counter_level(
        digest->profile, counter, digest->filter,
        (struct time_range){digest->profile->begin_ns, digest->profile->elapsed_ns});
}

/* "" unless it is one of Attune's in that domain. */
static const char *name_in(const struct profile *profile, const struct profile_counter *counter,
                           const char *domain) {
    const struct profile_topic *topic = &profile->timed.topics.items[counter->topic];
    return topic->unit && strcmp(profile_string(profile, topic->domain), domain) == 0
               ? profile_string(profile, topic->name)
               : "";
}

struct counter_level system_level(const struct system_digest *digest, const char *domain,
                                  const char *name) {
    vector_each (counter, &digest->profile->timed.counters)
        if (strcmp(name_in(digest->profile, counter, domain), name) == 0)
            return level_of(digest, counter);
    return (struct counter_level){0};
}

struct system_device system_next_device(const struct system_digest *digest, const char *domain,
                                        const char *ending, size_t *index, struct arena *arena) {
    while (*index < digest->profile->timed.counters.count) {
        const struct profile_counter *counter = &digest->profile->timed.counters.items[(*index)++];
        const char *name = name_in(digest->profile, counter, domain);
        size_t length = strcspn(name, " ");
        if (strcmp(name + length, ending) == 0)
            return (struct system_device){arena_copy(arena, name, length),
                                          level_of(digest, counter)};
    }
    return (struct system_device){0};
}

/* `places` has each CPU's index plus 1, by its number. */
static void add_cpus(struct system_digest *digest, struct map *places) {
    const struct profile *profile = digest->profile;
    vector_each (counter, &profile->timed.counters) {
        const struct profile_topic *topic = &profile->timed.topics.items[counter->topic];
        enum cpu_state state = 0;
        while (state < CPU_STATE_COUNT &&
               strcmp(cpu_state_name(state), profile_string(profile, topic->name)) != 0)
            state++;
        uint32_t number;
        if (topic->unit != READING_SHARE || state == CPU_STATE_COUNT ||
            sscanf(profile_string(profile, topic->domain), GAUGE_CPU_DOMAIN "%u", &number) != 1)
            continue;
        double seconds = level_of(digest, counter).area / 100;
        if (!(seconds > 0 && seconds < (double)UINT32_MAX))
            continue;
        if (!map_get(places, number)) {
            vector_push(&digest->cpus, (struct cpu_digest){number});
            map_put(places, number, digest->cpus.count);
        }
        digest->cpus.items[map_get(places, number) - 1].seconds[state] += seconds;
        digest->all.seconds[state] += seconds;
    }
}

static void add_interrupt(struct system_digest *digest, struct context context, uint64_t time_ns) {
    vector_each (known, &digest->interrupts) {
        if (known->state == context.state && strcmp(known->name ?: "", context.name ?: "") == 0) {
            known->time_ns += time_ns;
            return;
        }
    }
    vector_push(&digest->interrupts, (struct interrupt_time){context.state, context.name, time_ns});
}

/* Sums so far. */
struct tallies {
    struct map cpu_places, program_places;
    struct map by_process, by_cpu; /* each with the name of a program */
};

static uint64_t add_to(struct map *sums, uint32_t name, uint32_t key, uint64_t time_ns) {
    time_ns += map_get(sums, map_pair(name, key));
    map_put(sums, map_pair(name, key), time_ns);
    return time_ns;
}

static void add_slice(struct system_digest *digest, struct tallies *tallies, const uint32_t *ids,
                      struct context context, uint64_t time_ns) {
    const struct profile *profile = digest->profile;
    const struct profile_process *process =
        &profile->processes.items[profile->threads.items[ids[DIMENSION_THREAD]].process];
    if (!map_get(&tallies->program_places, process->name)) {
        vector_push(&digest->programs, (struct program_digest){process->name, process->pid});
        map_put(&tallies->program_places, process->name, digest->programs.count);
    }
    struct program_digest *program =
        &digest->programs.items[map_get(&tallies->program_places, process->name) - 1];
    program->time_ns += time_ns;
    program->sampled_ns += ids[DIMENSION_EVENT] ? time_ns : 0;
    program->state_ns[context.state] += time_ns;
    uint64_t own_ns = add_to(&tallies->by_process, process->name, process->pid, time_ns);
    program->process_count += own_ns == time_ns;
    if (own_ns > map_get(&tallies->by_process, map_pair(process->name, program->pid)))
        program->pid = process->pid;
    if (context.state == CPU_INTERRUPT || context.state == CPU_SOFT_INTERRUPT)
        add_interrupt(digest, context, time_ns);

    uint32_t number = profile->cpus.items[ids[DIMENSION_CPU]].number;
    size_t place = map_get(&tallies->cpu_places, number);
    struct cpu_digest *cpu = place ? &digest->cpus.items[place - 1] : NULL;
    own_ns = add_to(&tallies->by_cpu, process->name, number, time_ns);
    if (cpu)
        cpu->process_ns += time_ns;
    if (cpu && own_ns > cpu->top_ns) {
        cpu->top_program = process->name;
        cpu->top_ns = own_ns;
    }
}

static void find_sight(struct system_digest *digest) {
    const struct profile *profile = digest->profile;
    const uint32_t needed = EVENT_SEES_KERNEL | EVENT_HAS_STACKS;
    uint32_t flags = profile->events.count > 1 ? profile->events.items[1].flags : 0;
    bool has_names = true;
    vector_each (module, &profile->modules)
        has_names &=
            module->role == ROLE_MARKER || module->kind != MODULE_KERNEL || !module->problem;
    digest->times_interrupts = !profile_property(profile, PROPERTY_UNTIMED_INTERRUPTS);
    digest->sees_interrupts =
        (flags & needed) == needed && has_names && !profile_property(profile, PROPERTY_UNSAMPLED);
}

static int compare_cpus(const void *left, const void *right) {
    const struct cpu_digest *a = left, *b = right;
    return COMPARE(cpu_busy_percent(b), cpu_busy_percent(a)) ?: COMPARE(a->number, b->number);
}

static int compare_programs(const void *left, const void *right) {
    const struct program_digest *a = left, *b = right;
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->pid, b->pid);
}

void system_digest_init(struct system_digest *digest, const struct profile *profile,
                        const struct query *query) {
    *digest = (struct system_digest){profile, &query->filter};
    struct tallies tallies = {0};
    add_cpus(digest, &tallies.cpu_places);
    find_sight(digest);
    AUTO(fold) struct fold fold;
    fold_init(&fold, profile,
              &(struct query){.metrics = {metric_of(profile, METRIC_CPU_TIME)}, .metric_count = 1},
              DIMENSION_BIT(DIMENSION_THREAD) | DIMENSION_BIT(DIMENSION_CPU) |
                  DIMENSION_BIT(DIMENSION_EVENT));
    AUTO(free) struct context *contexts = contexts_of_stacks(profile);
    for (size_t i = 0; i < fold.slices.count; i++) {
        const uint32_t *ids = fold_ids(&fold, i);
        if (*sums_of(&fold.sums, i) > 0)
            add_slice(digest, &tallies, ids, contexts[ids[DIMENSION_STACK]],
                      *sums_of(&fold.sums, i));
    }
    digest->process_ns = fold.totals[0];
    vector_sort(&digest->cpus, compare_cpus);
    vector_sort(&digest->programs, compare_programs);
    map_deinit(&tallies.cpu_places);
    map_deinit(&tallies.program_places);
    map_deinit(&tallies.by_process);
    map_deinit(&tallies.by_cpu);
}

void system_digest_deinit(struct system_digest *digest) {
    vector_deinit(&digest->cpus);
    vector_deinit(&digest->programs);
    vector_deinit(&digest->interrupts);
}

uint64_t system_busy_ns(const struct system_digest *digest) {
    double busy_ns = cpu_seconds_before(&digest->all, CPU_STOLEN) * NS_PER_S;
    return MAX(counter_value(UNIT_NANOSECONDS, busy_ns).integer, digest->process_ns);
}

struct table *system_add_table(struct summary *summary, const char *name,
                               const struct column *columns, size_t count) {
    struct table *table = summary_add_table(summary, 0, name);
    for (const struct column *column = columns; column < columns + count; column++)
        *table_add_column(table, column->role, column->unit, column->title) = *column;
    return table;
}
