/* What the critical path consists of, and the most that removing each part could gain. */
#include "base/clock.h"
#include "base/memory.h"
#include "query/group/groups.h"
#include "query/report/reports.h"

/* The amounts of a row. */
enum { CRITICAL, RUNNING, WAITING, PREEMPTED, CPU, UNAVOIDABLE, AMOUNT_COUNT };

/* Whatever else goes, the run lasts as long as the work that is left to the thread that ends it. */
static bool is_unavoidable(const struct profile *profile, enum activity activity, uint32_t thread) {
    return activity == ACTIVITY_EFFECTIVE && thread == profile->critical_path.last_thread;
}

/* It is that of one thread, and not worth a slice for each thread in each stack. */
static void add_unavoidable(const struct profile *profile, const struct paths *paths,
                            struct groups *groups, struct sums *sums) {
    const struct profile_samples *samples = &profile->samples;
    struct metric cpu_time = metric_of(profile, METRIC_CPU_TIME);
    for (size_t i = 0; i < samples->count; i++) {
        if (!is_unavoidable(profile, sample_id(samples, i, DIMENSION_ACTIVITY),
                            sample_id(samples, i, DIMENSION_THREAD)))
            continue;
        const uint32_t *ids = sample_ids(samples, i);
        uint64_t amounts[AMOUNT_COUNT] = {[UNAVOIDABLE] = metric_amount(profile, &cpu_time, i)};
        uint32_t frame = paths_innermost_frame(paths, ids[DIMENSION_STACK]);
        sums_add(sums, groups_add(groups, paths, frame, ids), amounts);
        sums_add(sums, 0, amounts);
    }
}

static void add_slices(const struct profile *profile, const struct query *query,
                       struct groups *groups, struct sums *sums) {
    struct query both = *query;
    both.metrics[0] = metric_of(profile, METRIC_CRITICAL_TIME);
    both.metrics[1] = metric_of(profile, METRIC_CPU_TIME);
    both.metric_count = 2;
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile, query);
    AUTO(fold) struct fold fold;
    fold_init(&fold, profile, &both, groups->dimensions | DIMENSION_BIT(DIMENSION_ACTIVITY));
    for (size_t i = 0; i < fold.slices.count; i++) {
        const uint32_t *ids = fold_ids(&fold, i);
        uint64_t critical_ns = sums_of(&fold.sums, i)[0], cpu_ns = sums_of(&fold.sums, i)[1];
        enum activity activity = ids[DIMENSION_ACTIVITY];
        uint64_t amounts[AMOUNT_COUNT] = {[CRITICAL] = critical_ns, [CPU] = cpu_ns};
        amounts[activity == ACTIVITY_PREEMPTED ? PREEMPTED
                : activity >= ACTIVITY_BLOCKED ? WAITING
                                               : RUNNING] = critical_ns;
        uint32_t frame = paths_innermost_frame(&paths, ids[DIMENSION_STACK]);
        sums_add(sums, groups_add(groups, &paths, frame, ids), amounts);
        sums_add(sums, 0, amounts);
    }
    add_unavoidable(profile, &paths, groups, sums);
    vector_resize(&sums->amounts, (groups_count(groups) + 1) * sums->width);
}

/* Work that the query leaves out has to be done all the same. */
static uint64_t sum_unavoidable_ns(const struct profile *profile) {
    const struct profile_samples *samples = profile_all_samples(profile);
    uint64_t sum_ns = 0;
    for (size_t i = 0; i < samples->count; i++)
        if (is_unavoidable(profile, sample_id(samples, i, DIMENSION_ACTIVITY),
                           sample_id(samples, i, DIMENSION_THREAD)))
            sum_ns += sample_weight_ns(samples, i);
    return sum_ns;
}

static uint64_t gain_bound_ns(const struct profile *profile, const uint64_t *row,
                              uint64_t unavoidable_ns) {
    uint64_t elapsed_ns = profile->elapsed_ns - profile->begin_ns;
    return MIN(row[CRITICAL], elapsed_ns - MIN(unavoidable_ns - row[UNAVOIDABLE], elapsed_ns));
}

static void explain(const struct profile *profile, struct table *table) {
    table->note = "Potential Gain is an upper bound: another chain may become the longest.";
    uint64_t merged_ns = profile->critical_path.merged_ns;
    if (profile->job.ranks.count > 1)
        table->warning = (struct record_notice){
            "the path does not follow MPI from rank to rank, so its time in MPI may be waiting for "
            "another's work, which MPI Delay Caused shows",
            ""};
    else if (merged_ns > (profile->elapsed_ns - profile->begin_ns) / 100)
        table->warning = (struct record_notice){
            arena_format(&table->arena,
                         "%.3f s of the path is an estimate: its waits came too fast to be kept "
                         "singly, and go to what their blockers did meanwhile",
                         (double)merged_ns / NS_PER_S),
            ""};
    else if (!profile_saw_waits_by(profile, "hooks") && !profile_saw_waits_by(profile, "wakes") &&
             profile->threads.count > 2)
        table->warning = (struct record_notice){
            "this result does not say who ended each wait, so the path stays in one thread",
            "launch the program with `attune collect threading`"};
}

struct error *query_critical_path(const struct profile *profile, const struct query *query,
                                  struct table *table) {
    struct metric critical = metric_of(profile, METRIC_CRITICAL_TIME);
    if (critical.unit == UNIT_NONE)
        return error_hint(error_new(ERROR_FAILED, "this result has no waits to trace a path by"),
                          "record one with `attune collect threading -- PROGRAM`");
    AUTO(groups) struct groups groups;
    groups_init(&groups, profile, query->groupings, query->grouping_count);
    AUTO(sums) struct sums sums = {.width = AMOUNT_COUNT};
    add_slices(profile, query, &groups, &sums);

    for (size_t i = 0; i < groups.key_count; i++)
        table_add_column(table, COLUMN_KEY, groups.attributes[i]->unit,
                         groups.attributes[i]->title);
    table->share_column = table->columns.count;
    enum unit preempted = metric_of(profile, METRIC_PREEMPTION_TIME).unit;
    table_add_metric(table, critical, NULL);
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Potential Gain");
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Critical Time:Running")->short_title =
        "Running";
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Critical Time:Waiting")->short_title =
        "Waiting";
    table_add_column(table, COLUMN_METRIC, preempted, "Critical Time:Preempted")->short_title =
        "Preempted";
    table_add_metric(table, metric_of(profile, METRIC_CPU_TIME), NULL);
    groups_add_detail_columns(&groups, table);

    AUTO(free) uint32_t *ranking = groups_rank(&groups, &sums);
    size_t count = 0;
    while (count < groups_count(&groups) && sums_of(&sums, ranking[count])[CRITICAL] > 0)
        count++;
    count = table_apply_limit(table, count, query->limit);
    const uint64_t *total = sums_of(&sums, 0);
    uint64_t unavoidable_ns = sum_unavoidable_ns(profile);
    for (size_t rank = 0; rank < count; rank++) {
        const uint64_t *row = sums_of(&sums, ranking[rank]);
        struct value *cell = table_add_row(
            table, (struct row){.share = row_share(row[CRITICAL], total[CRITICAL]),
                                .place = groups_source_place(&groups, ranking[rank])});
        for (size_t i = 0; i < groups.key_count; i++)
            *cell++ = groups_value(&groups, ranking[rank], i);
        *cell++ = value_integer(UNIT_NANOSECONDS, row[CRITICAL]);
        *cell++ = value_integer(UNIT_NANOSECONDS, gain_bound_ns(profile, row, unavoidable_ns));
        *cell++ = value_integer(UNIT_NANOSECONDS, row[RUNNING]);
        *cell++ = value_integer(UNIT_NANOSECONDS, row[WAITING]);
        *cell++ = value_integer(preempted, row[PREEMPTED]);
        *cell++ = value_integer(UNIT_NANOSECONDS, row[CPU]);
        groups_fill_details(&groups, ranking[rank], table);
    }
    explain(profile, table);
    return NULL;
}
