#include "base/clock.h"
#include "base/memory.h"
#include "metric/hardware.h"
#include "query/fold.h"
#include "query/group/calls.h"
#include "query/group/groups.h"
#include "query/group/latencies.h"
#include "query/group/tally.h"
#include "query/group/vectors.h"
#include "query/report/reports.h"
#include "trace/property.h"

/* The part of a thread's life that was recorded and that the filter leaves. */
static uint64_t lifetime_ns(const struct profile *profile, const struct filter *filter,
                            uint32_t id) {
    const struct profile_thread *thread = &profile->threads.items[id];
    return thread_is_stand_in(thread)
               ? 0
               : filter_recorded_ns(filter, profile, id,
                                    (struct time_range){thread->begin_ns, thread->end_ns});
}

/* Where the metrics are all the states of threads, their lives stand beside them. */
static bool shows_lifetimes(const struct query *query) {
    return query_groups_threads_alone(query) && query_activities(query) == ACTIVITIES_OF_TIME;
}

/* By group. `groups_of` has each thread's, or 0. The caller frees the array. */
static uint64_t *sum_lifetimes(const struct groups *groups, const struct query *query,
                               const uint32_t *groups_of) {
    uint64_t *sums = NEW_ARRAY(uint64_t, groups_count(groups) + 1);
    for (uint32_t thread = 0; thread < groups->profile->threads.count; thread++)
        sums[groups_of[thread]] += lifetime_ns(groups->profile, &query->filter, thread);
    return sums;
}

static bool shows_wake_rates(const struct profile *profile, const struct query *query) {
    return query->metrics[0].id == METRIC_WAIT_COUNT && profile_property(profile, PROPERTY_POWER);
}

/* Over the life of the row's thread where rows are of threads, and else over the run. */
static struct value wake_rate_of(const struct profile *profile, const struct query *query,
                                 uint32_t thread, uint64_t count) {
    uint64_t time_ns =
        filter_unpaused_ns(&query->filter, profile, profile->begin_ns, profile->elapsed_ns);
    for (size_t i = 0; i < query->grouping_count; i++)
        if (strcmp(query->groupings[i]->name, "thread") == 0)
            time_ns = lifetime_ns(profile, &query->filter, thread);
    return time_ns && query->metrics[0].unit != UNIT_NONE
               ? value_real(UNIT_PER_S, (double)count * NS_PER_S / (double)time_ns)
               : (struct value){0};
}

/* In a window, a long wait must not stand below rows that have next to nothing of either time. */
static void raise_notable_rows(const struct sums *sums, const uint64_t *totals,
                               const struct query *query, uint32_t *ranking, size_t count) {
    enum { NOTABLE_PART = 100 };
    size_t other = query_companion(query);
    for (size_t rank = 0, notable_count = 0; query->limit_fits_window && other && rank < count;
         rank++) {
        uint32_t group = ranking[rank];
        const uint64_t *amounts = sums_of(sums, group);
        if (amounts[0] <= totals[0] / NOTABLE_PART &&
            amounts[other] <= totals[other] / NOTABLE_PART)
            continue;
        memmove(ranking + notable_count + 1, ranking + notable_count,
                (rank - notable_count) * sizeof *ranking);
        ranking[notable_count++] = group;
    }
}

static void add_columns(const struct groups *groups, const struct tallies *tallies,
                        const struct call_counts *calls, const struct latencies *latencies,
                        const struct vector_columns *vectors, const struct query *query,
                        struct table *table) {
    for (size_t i = 0; i < groups->key_count; i++)
        table_add_column(table, COLUMN_KEY, groups->attributes[i]->unit,
                         groups->attributes[i]->title);
    table->share_column = table->columns.count;
    for (size_t i = 0; i < query->metric_count; i++)
        table_add_metric(table, query->metrics[i], NULL);
    if (average_latency_among(query->metrics, query->metric_count).is_shown)
        table_add_column(table, COLUMN_METRIC, UNIT_RATIO, AVERAGE_LATENCY_TITLE)->short_title =
            "Average";
    if (shows_lifetimes(query))
        table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Lifetime");
    if (shows_wake_rates(groups->profile, query))
        table_add_column(table, COLUMN_METRIC, UNIT_PER_S, "Wake-up Rate")->short_title = "Rate";
    call_counts_add_columns(calls, table);
    latencies_add_columns(latencies, table);
    vector_columns_add(vectors, table);
    tallies_add_columns(tallies, table);
    groups_add_detail_columns(groups, table);
}

static struct value *fill_metrics(const struct query *query, const uint64_t *amounts,
                                  struct value *cell) {
    for (size_t i = 0; i < query->metric_count; i++)
        *cell++ = metric_value(query->metrics[i], amounts[i]);
    struct average_latency average = average_latency_among(query->metrics, query->metric_count);
    if (average.is_shown)
        *cell++ = average_latency_of(amounts[average.latency], amounts[average.loads]);
    return cell;
}

struct error *query_hotspots(const struct profile *profile, const struct query *query,
                             struct table *table) {
    if (query_has_source_object(query))
        return query_annotate(profile, query, table);
    if (query_groups_stacks(query))
        return query_stack_table(profile, query, table);
    AUTO(groups) struct groups groups;
    groups_init(&groups, profile, query->groupings, query->grouping_count);
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile, query);
    AUTO(call_counts) struct call_counts calls;
    call_counts_init(&calls, &groups, &paths, query);
    AUTO(vector_columns) struct vector_columns vectors;
    vector_columns_init(&vectors, &groups, query);
    AUTO(fold) struct fold fold;
    fold_init(&fold, profile, query, fold_just(groups.dimensions));
    AUTO(sums) struct sums sums = {.width = query->metric_count};
    AUTO(tallies) struct tallies tallies;
    tallies_init(&tallies, &groups, &paths);
    AUTO(free) uint32_t *groups_of_threads = NEW_ARRAY(uint32_t, profile->threads.count);
    bool has_rates = shows_wake_rates(profile, query);
    AUTO(map) struct map threads = {0}; /* by group, one of its threads */
    for (size_t i = 0; i < fold.slices.count; i++) {
        const uint32_t *ids = fold_ids(&fold, i);
        uint32_t frame = paths_innermost_frame(&paths, ids[DIMENSION_STACK]);
        uint32_t group = groups_add(&groups, &paths, frame, ids);
        sums_add(&sums, group, sums_of(&fold.sums, i));
        tallies_note_group(&tallies, group, ids);
        vector_columns_note(&vectors, group, ids[DIMENSION_STACK], *sums_of(&fold.sums, i));
        groups_of_threads[ids[DIMENSION_THREAD]] = group;
        if (has_rates && ids[DIMENSION_THREAD]) /* which only a query by thread has */
            map_put(&threads, group, ids[DIMENSION_THREAD]);
    }
    AUTO(latencies) struct latencies latencies;
    latencies_init(&latencies, &groups, &paths, query);
    tallies_count(&tallies, &query->filter);
    vector_resize(&sums.amounts, (groups_count(&groups) + 1) * sums.width);

    add_columns(&groups, &tallies, &calls, &latencies, &vectors, query, table);
    AUTO(free) uint32_t *ranking = tallies_rank(&tallies, &sums);
    size_t count = table_apply_limit(table, groups_count(&groups), query->limit);
    sums_keep_largest(&sums, fold.totals, query, ranking, groups_count(&groups), count);
    raise_notable_rows(&sums, fold.totals, query, ranking, count);
    if (query->grouping_count == 1 && query->groupings[0]->is_in_key_order)
        groups_sort_by_key(&groups, ranking, count);
    AUTO(free) uint64_t *lifetimes =
        shows_lifetimes(query) ? sum_lifetimes(&groups, query, groups_of_threads) : NULL;
    for (size_t rank = 0; rank < count; rank++) {
        const uint64_t *amounts = sums_of(&sums, ranking[rank]);
        struct value *cell = table_add_row(
            table, (struct row){.share = row_share(amounts[0], fold.totals[0]),
                                .place = groups_source_place(&groups, ranking[rank])});
        for (size_t i = 0; i < groups.key_count; i++)
            *cell++ = groups_value(&groups, ranking[rank], i);
        cell = fill_metrics(query, amounts, cell);
        if (lifetimes)
            *cell++ = value_integer(UNIT_NANOSECONDS, lifetimes[ranking[rank]]);
        if (has_rates)
            *cell++ = wake_rate_of(profile, query, map_get(&threads, ranking[rank]), amounts[0]);
        cell = call_counts_fill(&calls, ranking[rank], cell);
        cell = latencies_fill(&latencies, ranking[rank], cell);
        cell = vector_columns_fill(&vectors, ranking[rank], table, cell);
        tallies_fill(&tallies, ranking[rank], cell);
        groups_fill_details(&groups, ranking[rank], table);
    }
    return NULL;
}
