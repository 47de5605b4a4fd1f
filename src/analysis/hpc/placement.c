#include "analysis/hpc/placement.h"

#include "base/clock.h"
#include "base/cpu_list.h"
#include "base/memory.h"
#include "base/number_list.h"

/* Threads work at once if they have samples in one slot of time, at whose middle they all live. A
 * slot is long enough for several threads to have a turn on one CPU. */
enum { SLOT_COUNT = 64, BUSY_DIVISOR = 10, LISTED_RANGE_COUNT = 6 };
#define SHORTEST_SLOT_NS (25 * NS_PER_MS)
/* Of a set of threads' work, and of a thread's time. */
static const double crowded_share = 0.25, away_share = 0.1;

struct trail {
    uint64_t time_ns, last_ns, migration_count, slots;
    uint32_t last_cpu, allowed;
    struct map times_ns; /* by CPU */
};

/* The threads of a host that are allowed the same CPUs. */
struct bench {
    uint32_t host;
    number_list cpus;
    number_list ranks;
    uint32_t working[SLOT_COUNT];
};

struct finder {
    const struct profile *profile;
    struct arena *arena;
    struct trail *trails; /* by thread */
    struct map cpus;      /* by host and number */
    struct map host_cpu_counts, host_core_counts;
    VECTOR(struct bench) benches; /* by host */
    struct placement *out;
};

/* Returns the new sum. */
static uint64_t add_to(struct map *sums, uint64_t key, uint64_t amount) {
    uint64_t sum = map_get(sums, key) + amount;
    if (sum > 0)
        map_put(sums, key, sum);
    return sum;
}

static uint32_t host_key(const struct profile *profile, uint32_t host) {
    return profile->job.parts.count > 0 && profile->job.shows_hosts ? host : 0;
}

static void list_cpus(struct finder *finder) {
    const struct profile *profile = finder->profile;
    AUTO(map) struct map cores = {0};
    for (uint32_t id = 1; id < profile->cpus.count; id++) {
        const struct profile_cpu *cpu = &profile->cpus.items[id];
        uint32_t host = host_key(profile, cpu->host);
        bool is_new_core = cpu->core == PROFILE_UNKNOWN_NUMBER || !map_get(&cores, cpu->core);
        map_put(&cores, cpu->core, true);
        map_put(&finder->cpus, map_pair(host, cpu->number), id);
        add_to(&finder->host_cpu_counts, host, 1);
        add_to(&finder->host_core_counts, host, is_new_core);
        finder->out->has_siblings |= !is_new_core;
    }
}

static void follow_samples(struct finder *finder) {
    const struct profile *profile = finder->profile;
    const struct profile_samples *samples = &profile->samples;
    uint64_t slot_ns =
        MAX((profile->elapsed_ns - profile->begin_ns) / SLOT_COUNT + 1, SHORTEST_SLOT_NS);
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t id = sample_id(samples, i, DIMENSION_THREAD),
                 cpu = sample_id(samples, i, DIMENSION_CPU);
        if (!id || !sample_id(samples, i, DIMENSION_EVENT) || !sample_is_on_cpu(samples, i))
            continue;
        struct trail *trail = &finder->trails[id];
        const struct profile_thread *thread = &profile->threads.items[id];
        uint64_t time_ns = MAX(sample_time_ns(samples, i), profile->begin_ns);
        uint64_t slot = MIN((time_ns - profile->begin_ns) / slot_ns, SLOT_COUNT - 1);
        uint64_t middle_ns = profile->begin_ns + slot * slot_ns + slot_ns / 2;
        trail->slots |= (uint64_t)(thread->begin_ns <= middle_ns && middle_ns < thread->end_ns)
                        << slot;
        trail->time_ns += sample_weight_ns(samples, i);
        if (!cpu)
            continue;
        add_to(&trail->times_ns, cpu, sample_weight_ns(samples, i));
        if (time_ns < trail->last_ns)
            continue;
        trail->migration_count += trail->last_cpu && trail->last_cpu != cpu;
        trail->last_cpu = cpu;
        trail->last_ns = time_ns;
    }
}

/* A thread starts with its maker's CPUs, and libraries bind it to each CPU in turn to ask about it.
 */
static void find_allowed(struct finder *finder, const struct filter *filter) {
    const struct profile *profile = finder->profile;
    AUTO(map) struct map ends_ns = {0}, sums_ns = {0};
    for (size_t i = profile->affinities.count; i-- > 0;) {
        const struct profile_affinity *seen = &profile->affinities.items[i];
        uint64_t end_ns =
            map_get(&ends_ns, seen->thread) ?: profile->threads.items[seen->thread].end_ns;
        map_put(&ends_ns, seen->thread, MAX(seen->time_ns, 1));
        uint64_t key = map_pair(seen->thread, seen->cpus);
        uint64_t sum_ns =
            add_to(&sums_ns, key,
                   filter_recorded_ns(filter, profile, seen->thread,
                                      (struct time_range){MIN(seen->time_ns, end_ns), end_ns}));
        uint32_t *allowed = &finder->trails[seen->thread].allowed;
        if (!*allowed || sum_ns > map_get(&sums_ns, map_pair(seen->thread, *allowed)))
            *allowed = seen->cpus;
    }
}

/* NULL if it is empty. */
static const char *spell(number_list *list, struct arena *arena) {
    number_list_tidy(list);
    AUTO(buffer) struct buffer text = {0};
    number_list_write(list, LISTED_RANGE_COUNT, &text);
    return list->count > 0 ? arena_string(arena, buffer_string(&text)) : NULL;
}

static void tell_whereabouts(const struct finder *finder, const struct trail *trail,
                             struct seat *seat) {
    const struct profile *profile = finder->profile;
    AUTO(vector) number_list cpus = {0}, nodes = {0};
    AUTO(map) struct map node_times_ns = {0};
    uint64_t placed_ns = 0, home_ns = 0;
    map_each (entry, &trail->times_ns) {
        vector_push(&cpus, profile->cpus.items[entry->key].number);
        uint32_t node = profile->memory.hardware.cpu_nodes.items[entry->key];
        if (!node)
            continue;
        vector_push(&nodes, node - 1);
        add_to(&node_times_ns, node, entry->value);
        home_ns = MAX(home_ns, map_get(&node_times_ns, node));
        placed_ns += entry->value;
    }
    seat->cpus = spell(&cpus, finder->arena);
    seat->nodes = spell(&nodes, finder->arena);
    seat->changes_node = (double)(placed_ns - home_ns) > away_share * (double)placed_ns;
}

static int compare_seats(const void *left, const void *right) {
    const struct seat *a = left, *b = right;
    return COMPARE(a->host, b->host) ?: COMPARE(a->rank, b->rank) ?: COMPARE(a->thread, b->thread);
}

static void list_seats(struct finder *finder) {
    const struct profile *profile = finder->profile;
    struct placement *out = finder->out;
    uint64_t most_ns = 0;
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        if (thread_is_stand_in(thread) ||
            (profile->job.ranks.count > 0 &&
             profile->processes.items[thread->process].rank == PROFILE_UNKNOWN_NUMBER))
            finder->trails[id].time_ns = 0;
        most_ns = MAX(most_ns, finder->trails[id].time_ns);
    }
    out->seats = ARENA_ARRAY(finder->arena, struct seat, profile->threads.count);
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        const struct trail *trail = &finder->trails[id];
        const struct profile_process *process =
            &profile->processes.items[profile->threads.items[id].process];
        if (trail->time_ns <= most_ns / BUSY_DIVISOR)
            continue;
        struct seat *seat = &out->seats[out->seat_count++];
        *seat = (struct seat){id,
                              process->rank,
                              host_key(profile, process->host),
                              trail->allowed,
                              trail->time_ns,
                              trail->migration_count};
        tell_whereabouts(finder, trail, seat);
    }
    qsort(out->seats, out->seat_count, sizeof *out->seats, compare_seats);
}

/* Its mask may name CPUs that are offline. */
static void read_cpus(const struct finder *finder, const struct seat *seat, number_list *out) {
    AUTO(vector) number_list named = {0};
    number_list_read(profile_string(finder->profile, seat->allowed), CPU_NUMBER_LIMIT, &named);
    vector_each (number, &named)
        if (map_get(&finder->cpus, map_pair(seat->host, *number)))
            vector_push(out, *number);
}

static void list_benches(struct finder *finder) {
    AUTO(map) struct map places = {0};
    struct seat *seats = finder->out->seats;
    for (struct seat *seat = seats; seat < seats + finder->out->seat_count; seat++) {
        uint64_t key = map_pair(seat->host, seat->allowed);
        bool is_new = finder->benches.count == 0 || !map_get(&places, key);
        if (is_new) {
            vector_push(&finder->benches, (struct bench){seat->host});
            read_cpus(finder, seat, &vector_last(&finder->benches)->cpus);
            map_put(&places, key, finder->benches.count);
        }
        struct bench *bench = &finder->benches.items[map_get(&places, key) - 1];
        seat->is_pinned = bench->cpus.count > 0 &&
                          bench->cpus.count < map_get(&finder->host_cpu_counts, seat->host);
        if (seat->rank != PROFILE_UNKNOWN_NUMBER)
            vector_push(&bench->ranks, seat->rank);
        for (size_t slot = 0; slot < SLOT_COUNT; slot++)
            bench->working[slot] += finder->trails[seat->thread].slots >> slot & 1;
    }
}

static void bench_deinit(struct bench *bench) {
    vector_deinit(&bench->cpus);
    vector_deinit(&bench->ranks);
}
DEFINE_AUTO_DEINIT(bench)

static bool lies_within(const number_list *inner, const number_list *outer) {
    size_t found = 0;
    for (size_t i = 0; i < outer->count && found < inner->count; i++)
        found += outer->items[i] == inner->items[found];
    return found > 0 && found == inner->count;
}

static uint32_t count_cores(const struct finder *finder, const struct bench *bench) {
    AUTO(map) struct map cores = {0};
    vector_each (number, &bench->cpus) {
        uint32_t core =
            finder->profile->cpus.items[map_get(&finder->cpus, map_pair(bench->host, *number))]
                .core;
        map_put(&cores, map_pair(core, core == PROFILE_UNKNOWN_NUMBER ? *number : 0), true);
    }
    return cores.count;
}

/* Whether a good part of their work was done while more than `room` of them worked. */
static bool is_crowded(const struct bench *bench, uint32_t room, uint32_t *most) {
    double all = 0, crowded = 0;
    size_t slot_count = 0;
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
        uint32_t count = bench->working[slot];
        all += count;
        crowded += count > room ? count : 0;
        slot_count += count > room;
        *most = MAX(*most, count);
    }
    return slot_count > 1 && crowded >= crowded_share * all;
}

/* Judges all the threads that cannot leave these CPUs. Only their cores are judged if `is_union`.
 */
static void judge(struct finder *finder, const struct bench *begin, const struct bench *end,
                  const number_list *cpus, bool is_union) {
    AUTO(bench) struct bench all = {begin->host};
    vector_each (cpu, cpus)
        vector_push(&all.cpus, *cpu);
    for (const struct bench *bench = begin; bench < end; bench++) {
        if (!lies_within(&bench->cpus, cpus))
            continue;
        vector_each (rank, &bench->ranks)
            vector_push(&all.ranks, *rank);
        for (size_t slot = 0; slot < SLOT_COUNT; slot++)
            all.working[slot] += bench->working[slot];
    }
    struct placement found = *finder->out;
    found.host = all.host;
    found.thread_count = found.alike_count = 0;
    found.cpu_count = cpus->count;
    found.core_count = count_cores(finder, &all);
    found.host_cpu_count = map_get(&finder->host_cpu_counts, all.host);
    found.host_core_count = map_get(&finder->host_core_counts, all.host);
    if (is_union ? found.core_count == found.host_core_count ||
                       !is_crowded(&all, found.core_count, &found.thread_count)
                 : !is_crowded(&all, found.cpu_count, &found.thread_count))
        return;
    found.fault = is_union && found.core_count < found.cpu_count ? PINNING_SIBLINGS
                  : is_union                                     ? PINNING_SOUND
                  : found.cpu_count < found.host_cpu_count       ? PINNING_STACKED
                                                                 : PINNING_OVERSUBSCRIBED;
    finder->out->alike_count += found.fault == finder->out->fault;
    if (found.fault <= finder->out->fault)
        return;
    found.cpus = spell(&all.cpus, finder->arena);
    found.ranks = spell(&all.ranks, finder->arena);
    found.rank_count = all.ranks.count;
    *finder->out = found;
}

static void judge_host(struct finder *finder, const struct bench *begin, const struct bench *end) {
    AUTO(vector) number_list every = {0};
    for (const struct bench *bench = begin; bench < end; bench++) {
        judge(finder, begin, end, &bench->cpus, false);
        vector_each (cpu, &bench->cpus)
            vector_push(&every, *cpu);
    }
    number_list_tidy(&every);
    judge(finder, begin, end, &every, true);
}

void placement_find(const struct profile *profile, const struct filter *filter, struct arena *arena,
                    struct placement *out) {
    AUTO(free) struct trail *trails = NEW_ARRAY(struct trail, profile->threads.count);
    struct finder finder = {profile, arena, trails, .out = out};
    list_cpus(&finder);
    follow_samples(&finder);
    find_allowed(&finder, filter);
    list_seats(&finder);
    list_benches(&finder);
    const struct bench *benches = finder.benches.items;
    for (size_t begin = 0, end = 0; begin < finder.benches.count; begin = end) {
        while (end < finder.benches.count && benches[end].host == benches[begin].host)
            end++;
        judge_host(&finder, benches + begin, benches + end);
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        map_deinit(&trails[i].times_ns);
    vector_each (bench, &finder.benches)
        bench_deinit(bench);
    vector_deinit(&finder.benches);
    map_deinit(&finder.cpus);
    map_deinit(&finder.host_cpu_counts);
    map_deinit(&finder.host_core_counts);
}
