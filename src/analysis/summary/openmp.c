/* How much of the run was in OpenMP regions, and what better regions would gain. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"
#include "query/group/grouping.h"
#include "query/group/regions.h"
#include "query/report/reports.h"

enum { TOP_COUNT = 5 };

/* A region is flagged if it wastes so much of its own time, and so much of the run's. */
#define REGION_LIMIT 0.2
#define RUN_LIMIT 0.05
#define SERIAL_LIMIT 0.2
/* Less serial time is the start of the process, and its hotspots are a few stray samples. */
#define LEAST_SERIAL 0.02
/* Starting and ending a team takes microseconds, which no schedule can win back. */
enum { LITTLE_WORK_NS = 50000 };

struct ranked_region {
    const struct profile_region *region;
    const char *name;
    struct region_totals totals;
};

static int compare_gains(const void *left, const void *right) {
    const struct ranked_region *a = left, *b = right;
    return COMPARE(region_gain_ns(&b->totals), region_gain_ns(&a->totals))
               ?: COMPARE(b->totals.count, a->totals.count) ?: strcmp(a->name, b->name);
}

/* Returns the gain of the outermost regions, within whose time the others lie. */
static uint64_t rank_regions(const struct profile *profile, const struct sieve *sieve,
                             struct ranked_region *ranking) {
    const struct profile_timed *timed = &profile->timed;
    AUTO(region_counter) struct region_counter counter;
    region_counter_init(&counter, profile, sieve);
    struct region_totals outermost = {0};
    for (uint32_t id = 1; id < timed->intervals.count; id++) {
        const struct record_region_part *part = interval_part(timed, id);
        if (!part->team_size || !sieve->intervals[id])
            continue;
        region_counter_add(&counter, id, 0, &ranking[part->region].totals);
        if (!(part->flags & REGION_IS_NESTED))
            region_counter_add(&counter, id, 1, &outermost);
    }
    for (size_t id = 0; id < timed->regions.count; id++) {
        const struct profile_region *region = ranking[id].region = &timed->regions.items[id];
        ranking[id].name = profile_string(profile, timed->topics.items[region->topic].name);
    }
    qsort(ranking, timed->regions.count, sizeof *ranking, compare_gains);
    /* Teams that are open at once, as in several processes, share the wall time. */
    uint64_t whole_ns =
        filter_elapsed_ns(sieve->filter, profile) - filter_paused_ns(sieve->filter, profile);
    uint64_t parallel_ns = whole_ns - MIN(whole_ns, regions_serial_ns(profile, sieve));
    return (uint64_t)((double)region_gain_ns(&outermost) * (double)parallel_ns /
                      (double)MAX(MAX(outermost.elapsed_ns, parallel_ns), 1));
}

static void add_time(struct summary *summary, unsigned level, const char *name, uint64_t time_ns,
                     uint64_t whole_ns) {
    summary_add_metric(summary, level, name, value_of_ns(time_ns))->remark =
        arena_format(&summary->arena, "(%.1f%%)", 100.0 * (double)time_ns / (double)whole_ns);
}

static void advise_on_region(const struct ranked_region *ranked, uint64_t whole_ns,
                             bool sees_preemption, struct summary *summary) {
    const struct region_totals *totals = &ranked->totals;
    double gain_ns = (double)region_gain_ns(totals);
    if (gain_ns < REGION_LIMIT * (double)totals->elapsed_ns ||
        gain_ns < RUN_LIMIT * (double)whole_ns)
        return;
    const char *fault = "is imbalanced: its threads wait for the slowest",
               *hint = "give the threads equal work, or try schedule(dynamic) or schedule(guided); "
                       "`attune report hotspots -group-by region,thread` shows who waits";
    if (totals->lock_ns > MAX(totals->imbalance_ns, totals->overhead_ns)) {
        fault = "waits for locks or critical sections";
        hint = "hold them for less time, or use a reduction or atomics; "
               "`attune report hotspots -group-by sync-object` names them";
    } else if (totals->overhead_ns > totals->imbalance_ns) {
        fault = "spends its time in the runtime's scheduling";
        hint = "use larger chunks or tasks, or schedule(static)";
    } else if ((totals->elapsed_ns - region_gain_ns(totals)) / totals->count < LITTLE_WORK_NS) {
        fault = "is too short for the cost of starting and ending its team";
        hint = "open the region further out, around the loop that repeats it";
    } else if (totals->preempted_ns > totals->imbalance_ns / 2) {
        fault = "is imbalanced, perhaps only because its threads were preempted";
        hint = "use no more threads than there are free cores, and measure again";
    } else if (!sees_preemption) {
        hint = "give the threads equal work, or try schedule(dynamic) or schedule(guided); if "
               "`attune report hotspots -group-by region,thread` shows equal Effective Time, "
               "they lacked free cores";
    }
    summary_advise(summary, 2, hint, "%s %s. Up to %.3fs could be gained, %.0f%% of its time",
                   ranked->name, fault, gain_ns / NS_PER_S,
                   100 * gain_ns / (double)totals->elapsed_ns);
}

static void add_top_regions(const struct ranked_region *ranking, size_t count, size_t limit,
                            uint64_t whole_ns, bool sees_preemption, struct summary *summary) {
    struct table *table = summary_add_table(summary, 1, "Top OpenMP Regions by Potential Gain");
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "OpenMP Region");
    static const char *const titles[][2] = {
        {"Potential Gain", "Gain"},   {"Elapsed Time", "Elapsed"},         {"Imbalance"},
        {"Lock Contention", "Locks"}, {"Scheduling Overhead", "Overhead"},
    };
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, titles[i][0])->short_title =
            titles[i][1];
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Instance Count")->short_title = "Count";
    count = table_apply_limit(table, count, limit);
    for (size_t i = 0; i < count; i++) {
        const struct region_totals *totals = &ranking[i].totals;
        struct value cells[] = {
            {UNIT_SYMBOL, .text = ranking[i].name},
            value_of_ns(region_gain_ns(totals)),
            value_of_ns(totals->elapsed_ns),
            value_of_ns(totals->imbalance_ns),
            value_of_ns(totals->lock_ns),
            value_of_ns(totals->overhead_ns),
            value_integer(UNIT_NUMBER, totals->count),
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
    for (size_t i = 0; i < count; i++)
        advise_on_region(&ranking[i], whole_ns, sees_preemption, summary);
}

static struct error *add_serial_hotspots(const struct profile *profile, struct query query,
                                         struct summary *summary) {
    enum { REGION, FUNCTION, TIME };
    size_t limit = query.limit ?: TOP_COUNT;
    query.groupings[REGION] = &groupings[GROUPING_REGION];
    query.groupings[FUNCTION] = &groupings[GROUPING_FUNCTION];
    query.grouping_count = 2;
    /* So that the workers, which spin meanwhile, do not head the list. */
    query.metrics[0] = metric_of(profile, METRIC_EFFECTIVE_TIME);
    query.metric_count = 1;
    query.limit = 0;
    AUTO(table) struct table flat = {0};
    TRY(query_hotspots(profile, &query, &flat));
    struct table *table = NULL;
    for (size_t row = 0; row < flat.rows.count && (!table || table->rows.count < limit); row++) {
        const struct value *cells = table_cells(&flat, row);
        if (strcmp(cells[REGION].text, PROFILE_SERIAL_NAME) != 0 || cells[TIME].integer == 0)
            continue;
        if (!table) {
            table = summary_add_table(summary, 2, "Top Serial Hotspots");
            table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "Function");
            table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Serial CPU Time");
        }
        memcpy(table_add_row(table, (struct row){.share = -1}), cells + FUNCTION,
               2 * sizeof *cells);
    }
    return NULL;
}

struct error *section_openmp(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct query *query = findings->query;
    uint64_t whole_ns =
        filter_elapsed_ns(&query->filter, profile) - filter_paused_ns(&query->filter, profile);
    if (profile->timed.parts.count == 1 || whole_ns == 0)
        return NULL;
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, profile, &query->filter);
    AUTO(free) struct ranked_region *ranking =
        NEW_ARRAY(struct ranked_region, profile->timed.regions.count);
    uint64_t gain_ns = rank_regions(profile, &sieve, ranking);
    uint64_t serial_ns = MIN(regions_serial_ns(profile, &sieve), whole_ns);
    size_t count = 0;
    while (count < profile->timed.regions.count && ranking[count].totals.count > 0)
        count++;

    summary_add(summary, SUMMARY_HEADING, 0, "OpenMP Analysis");
    add_time(summary, 1, "Serial Time (outside parallel regions)", serial_ns, whole_ns);
    if ((double)serial_ns > SERIAL_LIMIT * (double)whole_ns)
        summary_advise(summary, 2, "shorten the serial hotspots, or make them parallel",
                       "with any number of threads the run is at most %.1f times as fast",
                       (double)whole_ns / (double)serial_ns);
    if ((double)serial_ns >= LEAST_SERIAL * (double)whole_ns)
        TRY(add_serial_hotspots(profile, *query, summary));
    add_time(summary, 1, "Parallel Region Time", whole_ns - serial_ns, whole_ns);
    add_time(summary, 2, "Estimated Ideal Time", whole_ns - serial_ns - gain_ns, whole_ns);
    add_time(summary, 2, "OpenMP Potential Gain", gain_ns, whole_ns);
    if (count > 0)
        add_top_regions(ranking, count, query->limit ?: TOP_COUNT, whole_ns,
                        profile_saw_waits_by(profile, "switches"), summary);
    return NULL;
}
