/* The run and its hottest code against the roofs of the machine. All rates are of one CPU: a
 * point's are by its CPU time, and a roof is what each gets with as many busy as the run had. */
#include "analysis/hardware/ranks.h"
#include "analysis/hpc/digest.h"
#include "base/clock.h"
#include "pmu/cores/cores.h"
#include "query/ratios.h"
#include "trace/property.h"

enum { TOP_COUNT = 8 };
enum roof { ROOF_SINGLE, ROOF_DOUBLE, ROOF_SCALAR, ROOF_CACHE, ROOF_DRAM, ROOF_COUNT };

static const char *const roof_names[ROOF_COUNT] = {"SP Vector Peak", "DP Vector Peak",
                                                   "Scalar Peak", "L3", "DRAM"};
/* Measuring is not exact, so a point that is this little above a roof is at it. */
static const double leeway = 1.1, listed_share = 0.01;
/* Of the run's operations: more than skid moves, however wide multiplexing makes the margin. */
static const double sure_share = 0.1;
/* Of a value: from which its margin is marked. */
static const double wide_share = 0.2;

struct point {
    const char *name;
    double time_ns, flops, bytes;
    double flops_margin, bytes_margin;
    bool may_be_single, is_packed; /* mostly */
    bool is_of_dram;               /* and not of all that passes the second cache */
};

struct roofline {
    const struct profile *profile;
    double busy;              /* CPUs of each host */
    double roofs[ROOF_COUNT]; /* in a second; 0 if it is not known */
    struct table *table;
};

static double rate_of(const struct roofline *roofline, const char *alone_key,
                      const char *shared_key) {
    double alone = (double)profile_property_number(roofline->profile, alone_key);
    double shared = (double)profile_property_number(roofline->profile, shared_key);
    double count = (double)profile_property_number(roofline->profile, PROPERTY_ROOF_CPUS);
    return shared > 0 && count > 1 ? MIN(alone, shared * count / MIN(roofline->busy, count))
                                   : alone;
}

static void find_roofs(struct roofline *roofline) {
    const struct profile *profile = roofline->profile;
    double *roofs = roofline->roofs;
    roofs[ROOF_DOUBLE] = rate_of(roofline, PROPERTY_ROOF_VECTOR, PROPERTY_ROOF_SHARED_VECTOR);
    roofs[ROOF_SINGLE] = 2 * roofs[ROOF_DOUBLE];
    roofs[ROOF_SCALAR] = (double)profile_property_number(profile, PROPERTY_ROOF_SCALAR) *
                         roofs[ROOF_DOUBLE] /
                         (double)MAX(profile_property_number(profile, PROPERTY_ROOF_VECTOR), 1);
    roofs[ROOF_CACHE] = (double)profile_property_number(profile, PROPERTY_ROOF_CACHE);
    roofs[ROOF_DRAM] = rate_of(roofline, PROPERTY_ROOF_DRAM, PROPERTY_ROOF_SHARED_DRAM);
}

static void add_roofs(const struct roofline *roofline, struct summary *summary) {
    struct table *table = summary_add_table(summary, 1, "Roofs");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Roof");
    table_add_column(table, COLUMN_METRIC, UNIT_QUOTIENT, "GFLOPS per CPU");
    table_add_column(table, COLUMN_METRIC, UNIT_BYTES_PER_S, "Bandwidth per CPU");
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Basis")->is_essential = true;
    for (enum roof roof = 0; roof < ROOF_COUNT; roof++) {
        double rate = MIN(roofline->roofs[roof], 0x1p62);
        if (rate == 0)
            continue;
        struct value *cells = table_add_row(table, (struct row){.share = -1});
        cells[0] = value_text(roof_names[roof]);
        if (roof < ROOF_CACHE)
            cells[1] = value_real(UNIT_QUOTIENT, rate / 1e9);
        else
            cells[2] = value_of_number(UNIT_BYTES_PER_S, rate);
        cells[3] = value_text(roof == ROOF_SINGLE ? "nominal: twice DP" : "measured");
    }
}

/* The lowest that is over the point and that holds for its code; ROOF_COUNT for none. */
static enum roof roof_above(const struct roofline *roofline, const struct point *point, double rate,
                            double *height) {
    enum roof lowest = ROOF_COUNT;
    for (enum roof roof = 0; roof < ROOF_COUNT; roof++) {
        double own = roofline->roofs[roof] * (roof < ROOF_CACHE ? 1 : point->flops / point->bytes);
        bool is_alien = (roof == ROOF_SCALAR && point->is_packed) ||
                        (roof == ROOF_SINGLE && !point->may_be_single) ||
                        (roof == ROOF_CACHE && point->is_of_dram);
        bool is_inescapable = roof == ROOF_DRAM && point->is_of_dram && own > 0;
        if (!is_alien && (own * leeway >= rate || is_inescapable) &&
            (lowest == ROOF_COUNT || own < *height)) {
            lowest = roof;
            *height = own;
        }
    }
    return lowest;
}

static void add_point(const struct roofline *roofline, const struct point *point) {
    if (!(point->flops > 0 && point->bytes > 0 && point->time_ns > 0))
        return;
    double rate = point->flops * NS_PER_S / point->time_ns, height = 0;
    double doubt = point->flops_margin / point->flops;
    enum roof roof = roof_above(roofline, point, rate, &height);
    struct value cells[] = {
        {UNIT_SYMBOL, .text = point->name},
        value_of_number(UNIT_NANOSECONDS, point->time_ns),
        {UNIT_QUOTIENT, .real = rate / 1e9, .is_uncertain = doubt > wide_share},
        {UNIT_QUOTIENT, .real = point->flops / point->bytes,
         .is_uncertain = hypot(doubt, point->bytes_margin / point->bytes) > wide_share},
        value_percent(rate, height),
        value_text(roof < ROOF_COUNT ? roof_names[roof] : NULL),
    };
    memcpy(table_add_row(roofline->table, (struct row){.share = -1}), cells, sizeof cells);
}

/* Over the types of core. Its unit is none if a type that has a column has no value there. */
static struct value sum_in_row(const struct table *flat, size_t row, const char *name) {
    struct value sum = {0};
    vector_each (column, &flat->columns) {
        struct value cell = table_cells(flat, row)[column - flat->columns.items];
        if (column->ratio && strcmp(column->ratio->name, name) == 0 && cell.unit != UNIT_NONE)
            sum = (struct value){UNIT_REAL, .real = sum.real + value_number(cell),
                                 .margin = sum.margin + cell.margin};
    }
    return sum;
}

/* A row whose operations are few, and mostly chance, is left out. One with too little traffic to
 * sample is given the margin of that, so it may lie much further right. */
static struct error *add_rows(const struct findings *findings, const struct roofline *roofline,
                              double all_flops) {
    struct query query = top_hotspots_query(findings);
    query.limit = findings->query->limit ?: TOP_COUNT;
    query.call_stack_mode = CALL_STACK_ALL; /* as the events' samples may have no callers */
    query.shows_ratios = true;
    if (query.metrics[0].id != METRIC_CPU_TIME || !query_takes_ratios(&query, findings->profile))
        return NULL;
    AUTO(table) struct table flat = {0};
    TRY(query_run_with_ratios(query_hotspots, findings->profile, findings->profile, &query, &flat));
    bool is_named = query.grouping_count == 1 && unit_is_text(flat.columns.items[0].unit);
    roofline->table->columns.items[0].title = is_named ? flat.columns.items[0].title : "Function";
    for (size_t row = 0; is_named && row < flat.rows.count; row++) {
        const struct value *cells = table_cells(&flat, row);
        struct value flops = sum_in_row(&flat, row, TITLE_FLOPS),
                     bytes = sum_in_row(&flat, row, TITLE_L3_BYTES);
        struct value singles = sum_in_row(&flat, row, TITLE_SP_FLOPS),
                     packed = sum_in_row(&flat, row, TITLE_VECTORIZATION);
        bool is_chance = flops.margin >= flops.real && flops.real < sure_share * all_flops;
        if (flat.rows.items[row].share < listed_share || is_chance || !unit_is_text(cells->unit))
            continue;
        add_point(roofline, &(struct point){
                                arena_string(&roofline->table->arena, cells->text),
                                value_number(cells[flat.share_column]), flops.real,
                                MAX(bytes.real, bytes.margin), flops.margin, bytes.margin,
                                !singles.unit || singles.real > flops.real / 2, packed.real > 50});
    }
    return NULL;
}

static struct error *add_points(struct findings *findings, struct roofline *roofline,
                                struct amount flops, struct summary *summary) {
    struct arena *arena = &summary->arena;
    struct table *table = roofline->table = summary_add_table(summary, 1, "Roofline Points");
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "Function");
    table_add_metric(table, metric_of(findings->profile, METRIC_CPU_TIME), NULL);
    table_add_column(table, COLUMN_METRIC, UNIT_QUOTIENT, "GFLOPS per CPU")->short_title = "GFLOPS";
    table_add_column(table, COLUMN_METRIC, UNIT_QUOTIENT, "FLOPs per Byte")->short_title =
        "Per Byte";
    table_add_column(table, COLUMN_METRIC, UNIT_PERCENT, "Share of Roof(%)")->short_title =
        "Of Roof";
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Roof Above")->is_essential = true;
    const struct figure *figures = findings_figures(findings, arena);
    const struct figure *packed = figure_named(figures, busiest_core(figures), TITLE_VECTORIZATION);
    struct amount singles = hpc_counted(findings, TITLE_SP_FLOPS, arena);
    struct amount bytes = hpc_counted(findings, TITLE_L3_BYTES, arena);
    struct point run = {"[Run]",
                        (double)findings->trust.cpu_time_ns,
                        flops.value,
                        bytes.value,
                        flops.margin,
                        bytes.margin,
                        singles.absence || singles.value > flops.value / 2,
                        figure_is_known(packed) && packed->whole.value.real > 50};
    add_point(roofline, &run);
    run.name = "[Run, DRAM]";
    run.bytes = hpc_dram_bytes(findings);
    run.bytes_margin = 0;
    run.is_of_dram = true;
    add_point(roofline, &run);
    return add_rows(findings, roofline, flops.value);
}

static const char *find_absence(struct findings *findings, const struct roofline *roofline,
                                struct arena *arena) {
    const char *untold = hpc_counted(findings, TITLE_L3_BYTES, arena).absence;
    if (roofline->roofs[ROOF_DOUBLE] == 0)
        return profile_property(findings->profile, PROPERTY_NO_ROOFS)
                   ?: "the roofs are measured as the run ends, and in a job by rank 0";
    if (untold && hpc_dram_bytes(findings) == 0)
        return arena_format(arena, "the traffic is not known: %s", untold);
    return NULL;
}

struct error *section_roofline(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct arena *arena = &summary->arena;
    struct amount flops = hpc_counted(findings, TITLE_FLOPS, arena);
    if (flops.absence)
        return NULL;
    /* A filter on code leaves less CPU time, and as many CPUs busy. */
    struct profile whole = *profile;
    whole.samples =
        findings->query->filter.condition_count > 0 && findings->query->filter.range_count == 0
            ? *profile_all_samples(profile)
            : profile->samples;
    double cpu_time_ns = (double)metric_total(&whole, metric_of(profile, METRIC_CPU_TIME));
    struct roofline roofline = {
        profile, MAX(cpu_time_ns / MAX(findings_hpc(findings, arena)->elapsed_ns, 1) /
                         (double)MAX(profile->job.hosts.count, 1),
                     1)};
    find_roofs(&roofline);
    const char *absence = flops.value == 0 ? "no floating-point operation was counted"
                                           : find_absence(findings, &roofline, arena);
    if (absence) {
        summary->purpose = PURPOSE_DETAIL;
        summary_add_absence(summary, 0, "Roofline", absence);
        return NULL;
    }
    summary_add_metric(
        summary, 0, "Roofline",
        value_text(arena_format(arena, "for each CPU, with %.1f busy", roofline.busy)));
    uint64_t tested = profile_property_number(profile, PROPERTY_ROOF_CPUS);
    if (roofline.busy > (double)tested * leeway)
        summary_advise(summary, 1, "",
                       "the roofs were measured on %llu of the CPUs, and with more busy, memory "
                       "gives each less",
                       (unsigned long long)tested);
    add_roofs(&roofline, summary);
    return add_points(findings, &roofline, flops, summary);
}
