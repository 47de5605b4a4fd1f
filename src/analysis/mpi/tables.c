/* The summary's totals and tables of MPI. None grows with the number of ranks. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"
#include "query/report/traffic.h"
#include "trace/property.h"

enum { TOP_COUNT = 5, LISTED_RANK_COUNT = 8, HEAT_MAP_SIZE = 64 };

static void add_efficiency(const struct mpi_digest *digest, struct summary *summary) {
    double mean_ns = (double)digest->useful_ns / (double)digest->ranks.count;
    summary_add_metric(summary, 0, "MPI Efficiency",
                       value_percent(mean_ns, (double)digest->longest_span_ns));
    summary_add_metric(summary, 1, "Load Balance",
                       value_percent(mean_ns, (double)digest->most_useful_ns));
    summary_add_metric(summary, 1, "Communication Efficiency",
                       value_percent(digest->most_useful_ns, digest->longest_span_ns));
}

static void advise_on_gaps(const struct findings *findings, const struct mpi_digest *digest,
                           struct summary *summary) {
    const struct profile_mpi *mpi = &findings->profile->mpi;
    if (mpi->ranks.count < mpi->size)
        summary_advise(summary, 1, "profile all ranks to see it",
                       "these figures are of %zu of the job's %u ranks: waiting for the others is "
                       "not known, and is no part of the imbalance",
                       mpi->ranks.count, mpi->size);
    size_t cut_count = 0;
    vector_each (rank, &mpi->ranks)
        cut_count += rank->is_cut;
    if (cut_count > 0)
        summary_advise(summary, 1, "the samples show where they were after that",
                       "for %zu of the ranks the recording breaks off, so these figures end with "
                       "the last call that returned",
                       cut_count);
    if (mpi->unaligned_ns > digest->total.time_ns / 100)
        summary_advise(summary, 1, "a call of MPI_Barrier on all ranks would tie them",
                       "the imbalance in %.3fs of calls is not known, as nothing ties the clocks "
                       "of their hosts together",
                       (double)mpi->unaligned_ns / NS_PER_S);
    if (mpi->estimated_ns > digest->total.waiting_ns / 10 &&
        !filter_is_set(&findings->query->filter))
        summary_advise(summary, 1, "",
                       "%.0f%% of the imbalance is estimated from a sample of short calls",
                       value_percent(mpi->estimated_ns, digest->total.waiting_ns).real);
}

/* Stacks show that a program calls MPI, whatever kept the hooks away. */
static void explain_absence(const struct profile *profile, struct summary *summary) {
    bool has_calls = false, is_shared = false;
    vector_each (stack, &profile->stacks)
        has_calls |= stack->mpi_depth == MPI_ENTRY;
    vector_each (module, &profile->modules)
        is_shared |= module->runtime == RUNTIME_MPI;
    if (!has_calls)
        return;
    summary_add_metric(summary, 0, "MPI Time", (struct value){0})->remark =
        "(its calls were not recorded)";
    if (is_shared)
        summary_advise(summary, 1,
                       "start each rank under Attune, without -no-agent: `mpirun ... attune "
                       "collect TYPE -r DIR -- PROGRAM`",
                       "the program ran without Attune's hooks of MPI");
    else
        summary_advise(summary, 1, "link it to a shared MPI to time its calls and find late ranks",
                       "MPI is linked into the program, where Attune has no hooks");
}

struct error *section_mpi_totals(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    if (!profile_property(profile, PROPERTY_MPI)) {
        explain_absence(profile, summary);
        return NULL;
    }
    const struct mpi_digest *digest = findings_mpi(findings);
    const struct mpi_sum *total = &digest->total;
    struct summary_item *item =
        summary_add_metric(summary, 0, "MPI Time", value_of_ns(total->time_ns));
    if (digest->span_ns > 0)
        item->remark = arena_format(
            &summary->arena, "(without startup and shutdown, %.1f%% of the ranks' time)",
            value_percent(digest->span_ns - digest->useful_ns, digest->span_ns).real);
    advise_on_gaps(findings, digest, summary);
    struct metric imbalance = metric_of(profile, METRIC_MPI_IMBALANCE);
    item =
        summary_add_metric(summary, 1, "MPI Imbalance", metric_value(imbalance, total->waiting_ns));
    item->unit = UNIT_NANOSECONDS;
    item->remark = imbalance.unit == UNIT_NONE ? "(it takes two ranks to tell)" : NULL;
    uint64_t rest_ns = total->time_ns - digest->lifetime.time_ns;
    summary_add_metric(summary, 1, "MPI Communication",
                       metric_value(imbalance, rest_ns - MIN(total->waiting_ns, rest_ns)));
    summary_add_metric(summary, 1, "MPI Startup and Shutdown",
                       value_of_ns(digest->lifetime.time_ns));
    if (digest->span_ns > 0 && digest->ranks.count > 1)
        add_efficiency(digest, summary);
    return NULL;
}

static size_t top_count(const struct findings *findings, struct table *table, size_t count) {
    return table_apply_limit(table, count, findings->query->limit ?: TOP_COUNT);
}

static void add_sites(struct findings *findings, bool has_callers, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct mpi_digest *digest = findings_mpi(findings);
    const mpi_site_list *sites = has_callers ? &digest->sites : &digest->functions;
    if (sites->count == 0)
        return;
    struct table *table =
        summary_add_table(summary, 0, has_callers ? "Top MPI Call Sites" : "Top MPI Functions");
    struct metric imbalance = metric_of(profile, METRIC_MPI_IMBALANCE);
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "MPI Function");
    if (has_callers)
        table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Call Site");
    for (enum metric_id id = METRIC_MPI_TIME; id <= METRIC_MPI_BYTES; id++)
        if (id != METRIC_MPI_DELAY_CAUSED)
            table_add_metric(table, metric_of(profile, id), NULL);
    size_t count = top_count(findings, table, sites->count);
    for (const struct mpi_site *site = sites->items; site < sites->items + count; site++) {
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ = value_text(mpi_callee_name(profile, site->callee));
        if (has_callers)
            *cell++ = value_text(
                mpi_place_text(profile, site->function, site->file, site->line, &table->arena));
        *cell++ = value_of_ns(site->sum.time_ns);
        *cell++ = metric_value(imbalance, site->sum.waiting_ns);
        *cell++ = value_integer(UNIT_NUMBER, site->sum.call_count);
        *cell = value_integer(UNIT_BYTES, site->sum.bytes);
    }
}

static void add_causes(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct mpi_digest *digest = findings_mpi(findings);
    size_t notable_count = 0;
    while (notable_count < digest->causes.count &&
           digest->causes.items[notable_count].caused_ns >
               MAX(digest->caused_ns, digest->span_ns / 2) / 100)
        notable_count++;
    if (notable_count == 0)
        return;
    struct table *table = summary_add_table(summary, 0, "Causes of MPI Imbalance");
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "Function");
    table_add_metric(table, metric_of(profile, METRIC_MPI_DELAY_CAUSED), NULL);
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Late Ranks");
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Latest Rank");
    for (size_t i = 0, count = top_count(findings, table, notable_count); i < count; i++) {
        const struct mpi_cause *cause = &digest->causes.items[i];
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ =
            (struct value){UNIT_SYMBOL, .text = profile_function_name(profile, cause->function)};
        *cell++ = value_of_ns(cause->caused_ns);
        *cell++ = value_integer(UNIT_NUMBER, cause->rank_count);
        *cell = value_integer(UNIT_NUMBER, cause->main_rank);
    }
}

static int compare_ranks(const void *left, const void *right) {
    const struct mpi_rank_sum *a = left, *b = right;
    return COMPARE(b->useful_ns, a->useful_ns) ?: COMPARE(a->rank, b->rank);
}

/* All of a few ranks; of many, those at the ends and the quartiles. */
static void add_spread(struct findings *findings, struct summary *summary) {
    static const char *const labels[] = {"Busiest", "Upper quartile", "Median", "Lower quartile",
                                         "Least busy"};
    const struct profile *profile = findings->profile;
    const struct mpi_digest *digest = findings_mpi(findings);
    size_t count = digest->ranks.count;
    if (count < 2 || digest->span_ns == 0)
        return;
    AUTO(free) struct mpi_rank_sum *ranks = NEW_ARRAY(struct mpi_rank_sum, count);
    memcpy(ranks, digest->ranks.items, count * sizeof *ranks);
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    bool is_many = count > LISTED_RANK_COUNT;
    struct table *table = summary_add_table(summary, 0, "Spread of Ranks");
    if (is_many)
        table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Position");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Rank");
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Time Outside MPI")->short_title =
        "Outside";
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Time Inside MPI")->short_title =
        "Inside";
    table_add_metric(table, metric_of(profile, METRIC_MPI_IMBALANCE), NULL);
    table_add_metric(table, metric_of(profile, METRIC_MPI_DELAY_CAUSED), NULL);
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Host");
    for (size_t i = 0; i < (is_many ? COUNT_OF(labels) : count); i++) {
        const struct mpi_rank_sum *rank =
            &ranks[is_many ? i * (count - 1) / (COUNT_OF(labels) - 1) : i];
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        if (is_many)
            *cell++ = value_text(labels[i]);
        *cell++ = value_text(arena_format(&table->arena, "%u", rank->rank));
        *cell++ = value_of_ns(rank->useful_ns);
        *cell++ = value_of_ns(rank->span_ns - rank->useful_ns);
        *cell++ = value_of_ns(rank->sum.waiting_ns);
        *cell++ = value_of_ns(rank->caused_ns);
        *cell = value_text(profile_string(profile, rank->host));
    }
}

static void add_traffic(const struct findings *findings, struct summary *summary) {
    AUTO(traffic) struct traffic traffic;
    traffic_init(&traffic, findings->profile, &findings->query->filter, false);
    if (traffic.flows.count == 0)
        return;
    traffic_list(&traffic, findings->query->limit ?: TOP_COUNT,
                 summary_add_table(summary, 0, "Traffic Between Ranks"));
    vector_last(&summary->items)->matrix = traffic_matrix(&traffic, HEAT_MAP_SIZE, &summary->arena);
}

struct error *section_mpi_tables(struct findings *findings, struct summary *summary) {
    if (!profile_property(findings->profile, PROPERTY_MPI))
        return NULL;
    add_sites(findings, false, summary);
    add_sites(findings, true, summary);
    add_causes(findings, summary);
    add_spread(findings, summary);
    add_traffic(findings, summary);
    return NULL;
}
