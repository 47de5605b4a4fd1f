/* The section on where threads may run and ran. */
#include "analysis/hardware/ranks.h"
#include "analysis/hpc/digest.h"
#include "trace/property.h"

enum { TOP_COUNT = 8 };

struct record_notice hpc_pinning_advice(const struct profile *profile,
                                        const struct placement *placement, struct arena *arena) {
    bool is_of_ranks = placement->rank_count > 1;
    const char *who = is_of_ranks && placement->rank_count == placement->thread_count
                          ? arena_format(arena, "ranks %s", placement->ranks)
                      : placement->ranks
                          ? arena_format(arena, "%u threads of rank%s %s", placement->thread_count,
                                         is_of_ranks ? "s" : "", placement->ranks)
                          : arena_format(arena, "%u threads", placement->thread_count);
    const char *host = placement->host ? profile_string(profile, placement->host) : "the machine";
    const char *more =
        placement->alike_count > 0
            ? arena_format(arena, " (with %u more such case%s)", placement->alike_count,
                           placement->alike_count > 1 ? "s" : "")
            : "";
    if (placement->fault == PINNING_OVERSUBSCRIBED)
        return (struct record_notice){
            arena_format(arena, "%s take turns on the %u CPUs of %s%s", who, placement->cpu_count,
                         host, more),
            placement->ranks ? "keep the ranks of a host, times OMP_NUM_THREADS, within its cores"
                             : "use no more threads than there are cores"};
    if (placement->fault == PINNING_SIBLINGS)
        return (struct record_notice){
            arena_format(
                arena, "%s are pinned to SMT siblings: CPUs %s are only %u of the %u cores of %s%s",
                who, placement->cpus, placement->core_count, placement->host_core_count, host,
                more),
            "pin them by cores, as with OMP_PLACES=cores, `mpirun --map-by core` or `srun "
            "--hint=nomultithread`"};
    return (struct record_notice){
        arena_format(
            arena,
            "%s are pinned on top of each other: they take turns on CPU%s %s, and %s has %u%s", who,
            placement->cpu_count > 1 ? "s" : "", placement->cpus, host, placement->host_cpu_count,
            more),
        is_of_ranks ? "let the launcher bind each rank to cores of its own; OMP_PROC_BIND in "
                      "unbound ranks puts them all on the first CPUs"
        : placement->ranks ? "give each rank a core for each thread, as with `mpirun --map-by "
                             "slot:PE=N` or `srun --cpus-per-task=N`"
                           : "check taskset, OMP_PLACES, GOMP_CPU_AFFINITY and the container's "
                             "CPUs, or use fewer threads"};
}

static void add_seats(const struct findings *findings, const struct placement *placement,
                      struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct table *table = summary_add_table(summary, 1, "Busy Threads");
    bool has_nodes = false;
    for (size_t i = 0; i < placement->seat_count; i++)
        has_nodes |= placement->seats[i].nodes != NULL;
    bool has_ranks = profile->job.ranks.count > 0, has_hosts = profile->job.shows_hosts;
    if (has_hosts)
        table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Host");
    if (has_ranks)
        table_add_column(table, COLUMN_KEY, UNIT_NUMBER, "Rank");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Thread");
    table_add_metric(table, metric_of(profile, METRIC_CPU_TIME), NULL);
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Migrations");
    static const char *const titles[][2] = {
        {"Allowed CPUs", "Allowed"}, {"Ran On"}, {"NUMA Nodes", "Nodes"}};
    for (size_t i = 0; i < COUNT_OF(titles) - !has_nodes; i++) {
        struct column *column = table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, titles[i][0]);
        column->short_title = titles[i][1];
        column->is_essential = true;
    }
    size_t count =
        table_apply_limit(table, placement->seat_count, findings->query->limit ?: TOP_COUNT);
    for (const struct seat *seat = placement->seats; seat < placement->seats + count; seat++) {
        const struct profile_thread *thread = &profile->threads.items[seat->thread];
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        if (has_hosts)
            *cell++ =
                value_text(profile_string(profile, profile->processes.items[thread->process].host));
        if (has_ranks)
            *cell++ = value_integer(UNIT_NUMBER, seat->rank);
        *cell++ = value_text(profile_string(profile, thread->label));
        *cell++ = value_of_ns(seat->time_ns);
        *cell++ = value_integer(seat->cpus ? UNIT_NUMBER : UNIT_NONE, seat->migration_count);
        *cell++ = value_text(seat->allowed ? profile_string(profile, seat->allowed) : NULL);
        *cell++ = value_text(seat->cpus);
        if (has_nodes)
            *cell = value_text(seat->nodes);
    }
}

struct error *section_affinity(struct findings *findings, struct summary *summary) {
    static const char title[] = "Thread Affinity";
    const struct profile *profile = findings->profile;
    struct arena *arena = &summary->arena;
    const struct placement *placement = &findings_hpc(findings, arena)->placement;
    size_t seen_count = 0, pinned_count = 0, roaming_count = 0;
    for (size_t i = 0; i < placement->seat_count; i++) {
        seen_count += placement->seats[i].allowed != 0;
        pinned_count += placement->seats[i].is_pinned;
        roaming_count += placement->seats[i].changes_node;
    }
    if (seen_count == 0) {
        summary_add_absence(summary, 0, title,
                            profile_property(profile, PROPERTY_NO_AFFINITY)
                                ?: "no thread was seen for long enough");
        return NULL;
    }
    summary_add_metric(
        summary, 0, title,
        value_text(arena_format(arena, "%zu of %zu busy thread%s pinned", pinned_count, seen_count,
                                seen_count > 1 ? "s" : "")));
    if (placement->fault) {
        struct record_notice advice = hpc_pinning_advice(profile, placement, arena);
        summary_advise(summary, 1, advice.hint, "%s", advice.message);
    }
    if (roaming_count > 0)
        summary_advise(
            summary, 1, "pin them, as with OMP_PROC_BIND=true or `mpirun --bind-to core`",
            "%zu thread%s moved between NUMA nodes, away from the memory that was first touched",
            roaming_count, roaming_count > 1 ? "s" : "");
    uint64_t cores = profile_property_number(profile, PROPERTY_PHYSICAL_CORES);
    if (placement->has_siblings && cores > 0)
        summary_add_metric(
            summary, 1, "SMT Sharing",
            value_real(UNIT_PERCENT, 100 * MIN(2 * (1 - utilization_core_ratio(profile)), 1)))
            ->remark = "of CPU time, beside another of its threads on one core (estimate)";
    add_seats(findings, placement, summary);
    return NULL;
}
