/* Rates from counts: arithmetic and traffic, and of imported counts also DRAM and power. */
#include "analysis/hardware/ranks.h"
#include "analysis/hpc/digest.h"
#include "base/clock.h"
#include "pmu/cores/cores.h"
#include "trace/property.h"

enum { LINE_BYTES = 64, IDLE_CORE_PERCENT = 1 };

struct rater {
    struct findings *findings;
    struct summary *summary;
    double seconds;
};

struct amount hpc_counted(struct findings *findings, const char *name, struct arena *arena) {
    const struct figure *figures = findings_figures(findings, arena);
    struct amount sum = {.absence = profile_property(findings->profile, PROPERTY_NO_COUNTERS)
                                        ?: "its events were not counted"};
    for (const struct figure *figure = figures; figure->ratio; figure++) {
        const char *core = figure->ratio->core;
        if (strcmp(figure->ratio->name, name) != 0)
            continue;
        if (figure_is_known(figure))
            sum = (struct amount){sum.value + value_number(figure->whole.value),
                                  sum.margin + figure->whole.margin};
        else if (profile_property(findings->profile, PROPERTY_NO_COUNTERS))
            break;
        else if (!core || core_percent(figures, core) >= IDLE_CORE_PERCENT)
            return (struct amount){
                .absence = core ? arena_format(arena, "%s: %s", core, figure->whole.absence)
                                : figure->whole.absence};
    }
    return sum;
}

/* Of the imported events with the first of these texts that any has in its name. An event that has
 * no `unit` in its name is worth `each`. NaN if there is none. */
static double imported(const struct profile *profile, const char *const *texts, const char *unit,
                       double each) {
    double sum = NAN;
    if (!profile_property(profile, PROPERTY_ONLY_TOTALS) ||
        profile_property(profile, PROPERTY_RUNS))
        return sum;
    for (; *texts && isnan(sum); texts++) {
        for (uint32_t id = 1; id < profile->events.count; id++) {
            const char *name = profile_string(profile, profile->events.items[id].name);
            if (!strcasestr(name, *texts))
                continue;
            struct metric count = metric_of_event(profile, METRIC_EVENT_COUNT, id);
            if (count.unit == UNIT_NONE)
                return NAN;
            sum = (isnan(sum) ? 0 : sum) +
                  (double)metric_total(profile, count) * (strstr(name, unit) ? 1 : each);
        }
    }
    return sum;
}

static double imported_bytes(const struct profile *profile, bool are_reads) {
    static const char *const reads[] = {"cas_count_read", "cas_count.rd", NULL};
    static const char *const writes[] = {"cas_count_write", "cas_count.wr", NULL};
    return imported(profile, are_reads ? reads : writes, "(bytes)", LINE_BYTES);
}

static double seconds_of(const struct findings *findings) {
    static const char constant[] = "seconds=";
    const struct profile *profile = findings->profile;
    const struct filter *filter = &findings->query->filter;
    const char *constants = profile_property(profile, PROPERTY_CONSTANTS) ?: "";
    const char *given = strcasestr(constants, constant);
    if (given && (given == constants || given[-1] == ' ') && !filter_is_set(filter))
        return strtod(given + strlen(constant), NULL);
    return (double)(filter_elapsed_ns(filter, profile) - filter_paused_ns(filter, profile)) /
           NS_PER_S;
}

double hpc_dram_bytes(const struct findings *findings) {
    double bytes =
        imported_bytes(findings->profile, true) + imported_bytes(findings->profile, false);
    if (findings->query->filter.condition_count > 0) /* the controllers know no threads or code */
        return 0;
    return isnan(bytes) ? dram_mean_rate(findings) * seconds_of(findings) : bytes;
}

static struct amount amount_of(const struct rater *rater, const char *name) {
    return hpc_counted(rater->findings, name, &rater->summary->arena);
}

/* NULL, and adds nothing, for NaN. */
static struct summary_item *add_rate(const struct rater *rater, unsigned level, const char *title,
                                     enum unit unit, double amount) {
    double rate = amount / rater->seconds;
    return rate >= 0 && rate < 0x1p63
               ? summary_add_metric(rater->summary, level, title, value_of_number(unit, rate))
               : NULL;
}

static void add_counted_rate(const struct rater *rater, unsigned level, const char *title,
                             const char *name) {
    struct amount amount = amount_of(rater, name);
    bool is_of_flops = strstr(name, TITLE_FLOPS);
    struct summary_item *item =
        amount.absence
            ? NULL
            : add_rate(rater, level, title, is_of_flops ? UNIT_QUOTIENT : UNIT_BYTES_PER_S,
                       amount.value / (is_of_flops ? 1e9 : 1));
    if (item && amount.value > 0 && amount.margin >= amount.value / 100)
        item->remark =
            arena_format(&rater->summary->arena, "+/- %.0f%%", 100 * amount.margin / amount.value);
}

static void add_flops(const struct rater *rater) {
    struct summary *summary = rater->summary;
    struct amount all = amount_of(rater, TITLE_FLOPS), doubles = amount_of(rater, TITLE_DP_FLOPS);
    bool has_part = !doubles.absence || !amount_of(rater, TITLE_SP_FLOPS).absence;
    if (all.absence && !has_part) {
        if (profile_property(rater->findings->profile, PROPERTY_HPC))
            summary_add_absence(summary, 0, "GFLOPS and Roofline", all.absence);
        return;
    }
    if (all.absence)
        summary_add_absence(summary, 0, "GFLOPS", all.absence);
    add_counted_rate(rater, 0, "GFLOPS", TITLE_FLOPS);
    add_counted_rate(rater, 1, "SP GFLOPS", TITLE_SP_FLOPS);
    add_counted_rate(rater, 1, "DP GFLOPS", TITLE_DP_FLOPS);
    double bytes = hpc_dram_bytes(rater->findings);
    if (bytes > 0 && !(all.absence && doubles.absence))
        summary_add_metric(summary, 1, "DRAM Intensity",
                           value_real(UNIT_QUOTIENT, (all.absence ? doubles : all).value / bytes))
            ->remark = all.absence ? "DP FLOPs for each byte" : "FLOPs for each byte";
}

static void add_imported(const struct rater *rater) {
    const struct profile *profile = rater->findings->profile;
    double reads = imported_bytes(profile, true), writes = imported_bytes(profile, false);
    unsigned level = !isnan(reads + writes);
    add_rate(rater, 0, "DRAM Bandwidth", UNIT_BYTES_PER_S, reads + writes);
    add_rate(rater, level, "Read Bandwidth", UNIT_BYTES_PER_S, reads);
    add_rate(rater, level, "Write Bandwidth", UNIT_BYTES_PER_S, writes);
    if (reads + writes < 0x1p63)
        summary_add_metric(rater->summary, 1, "DRAM Traffic",
                           value_of_number(UNIT_BYTES, reads + writes));
    static const char *const zones[][2] = {{"Package Power", "energy-pkg"},
                                           {"DRAM Power", "energy-ram"}};
    for (size_t i = 0; i < COUNT_OF(zones); i++)
        add_rate(rater, 0, zones[i][0], UNIT_WATTS,
                 imported(profile, (const char *const[]){zones[i][1], NULL}, "(microjoules)", NAN) /
                     1e6);
}

struct error *section_flops(struct findings *findings, struct summary *summary) {
    struct rater rater = {findings, summary, seconds_of(findings)};
    if (!(rater.seconds > 0))
        return NULL;
    add_flops(&rater);
    add_counted_rate(&rater, 0, "L3 Bandwidth", TITLE_L3_BYTES);
    unsigned level = !amount_of(&rater, TITLE_L3_BYTES).absence;
    add_counted_rate(&rater, level, "L3 Read Bandwidth", TITLE_L3_READ_BYTES);
    add_counted_rate(&rater, level, "L3 Write Bandwidth", TITLE_L3_WRITE_BYTES);
    if (!filter_is_set(&findings->query->filter))
        add_imported(&rater);
    return NULL;
}
