/* How the loops on floating-point numbers are vectorized. */
#include "analysis/hardware/ranks.h"
#include "analysis/hpc/digest.h"
#include "pmu/cores/cores.h"
#include "profile/python.h"

enum { TOP_COUNT = 5 };
/* Of the effective time: from which loops are judged, one is listed, and one is advised on. */
static const double judged_share = 0.05, listed_share = 0.01, advised_share = 0.10;

const char *hpc_loop_name(const struct profile *profile, uint32_t loop) {
    return profile_function_name(profile, profile->loops.items[loop].function);
}

static int compare_times(const void *left, const void *right) {
    const struct hot_loop *a = left, *b = right;
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->id, b->id);
}

/* Loops of the system's libraries are not the user's to change, and only an innermost loop can be
 * vectorized. */
static void judge_loop(const struct profile *profile, const struct hot_loop *hot,
                       struct hpc_loops *out) {
    const struct profile_loop *loop = &profile->loops.items[hot->id];
    uint32_t module = profile->functions.items[loop->function].module;
    if (profile->modules.items[module].role != ROLE_USER || loop->has_inner_loops ||
        profile_is_python_interpreter(profile, module))
        return;
    if (loop->scalar_floats > loop->packed_floats) {
        out->scalar_ns += hot->time_ns;
        out->worst_scalar = out->worst_scalar ?: hot;
    } else if (loop->widening) {
        out->narrow_ns += hot->time_ns;
        out->worst_narrow = out->worst_narrow ?: hot;
    }
}

void hpc_find_loops(const struct findings *findings, struct arena *arena, struct hpc_loops *out) {
    const struct profile *profile = findings->profile;
    const struct fold *fold = &findings->trust.fold;
    struct hot_loop *loops = out->items = ARENA_ARRAY(arena, struct hot_loop, profile->loops.count);
    for (size_t i = 0; i < fold->slices.count; i++) {
        const uint32_t *ids = fold_ids(fold, i);
        uint32_t location = profile->stacks.items[ids[DIMENSION_STACK]].location;
        if (ids[DIMENSION_ACTIVITY] == ACTIVITY_EFFECTIVE)
            loops[profile->locations.items[location].loop].time_ns +=
                (double)sums_of(&fold->sums, i)[TRUST_TIME];
    }
    for (uint32_t id = 0; id < profile->loops.count; id++) {
        const struct profile_loop *loop = &profile->loops.items[id];
        vector_time_add(&out->time, profile, id, loops[id].time_ns);
        if (loops[id].time_ns > 0 && (loop->scalar_floats > 0 || loop->packed_floats > 0))
            loops[out->count++] = (struct hot_loop){id, loops[id].time_ns};
    }
    qsort(loops, out->count, sizeof *loops, compare_times);
    for (size_t i = 0; i < out->count; i++)
        judge_loop(profile, &loops[i], out);
}

static void add_loops(const struct findings *findings, const struct hpc_loops *loops,
                      struct summary *summary) {
    const struct profile *profile = findings->profile;
    size_t count = 0;
    while (count < loops->count && loops->items[count].time_ns >= listed_share * loops->time.all_ns)
        count++;
    if (count == 0)
        return;
    struct table *table = summary_add_table(summary, 1, "Top Floating-Point Loops");
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "Loop");
    table_add_metric(table, metric_of(profile, METRIC_CPU_TIME), NULL);
    table_add_column(table, COLUMN_METRIC, UNIT_PERCENT, "Packed Instructions(%)")->short_title =
        "Packed";
    struct column *set =
        table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Vector Instruction Set");
    set->short_title = "Vectors";
    set->is_essential = true;
    count = table_apply_limit(table, count, findings->query->limit ?: TOP_COUNT);
    for (const struct hot_loop *hot = loops->items; hot < loops->items + count; hot++) {
        const struct profile_loop *loop = &profile->loops.items[hot->id];
        const char *name =
            loop->packed_floats > 0 ? vector_set_name(profile, hot->id, &table->arena) : NULL;
        struct value cells[] = {
            {UNIT_SYMBOL, .text = hpc_loop_name(profile, hot->id)},
            value_of_number(UNIT_NANOSECONDS, hot->time_ns),
            value_percent(loop->packed_floats, (double)loop->packed_floats + loop->scalar_floats),
            value_text(name ?: "Scalar"),
        };
        memcpy(
            table_add_row(table, (struct row){.share = (float)(hot->time_ns / loops->time.all_ns)}),
            cells, sizeof cells);
    }
}

static void advise(const struct profile *profile, const struct hpc_loops *loops,
                   struct summary *summary) {
    double all_ns = loops->time.all_ns;
    if (loops->scalar_ns >= advised_share * all_ns)
        summary_advise(
            summary, 1,
            "build with -O3, allow sums to be reordered with `omp simd reduction`, and ask the "
            "compiler why not with -fopt-info-vec-missed or -Rpass-analysis=loop-vectorize",
            "scalar loops have %.0f%% of the effective time, most of all %s",
            100 * loops->scalar_ns / all_ns, hpc_loop_name(profile, loops->worst_scalar->id));
    if (loops->narrow_ns < advised_share * all_ns)
        return;
    const struct profile_loop *loop = &profile->loops.items[loops->worst_narrow->id];
    summary_advise(
        summary, 1, loop->widening, "%s uses %u-bit vectors, and this CPU has %u-bit ones",
        hpc_loop_name(profile, loops->worst_narrow->id), loop->width_bits, loop->offered_bits);
}

static bool add_counted(const struct figure *figures, struct summary *summary) {
    const struct figure *top = figure_named(figures, busiest_core(figures), TITLE_VECTORIZATION);
    if (!figure_is_known(top))
        return false;
    summary_add_ratio(summary, 0, top->ratio, top->whole);
    struct summary_item *item = vector_last(&summary->items);
    item->remark = arena_format(&summary->arena, "%s%sof floating-point instructions%s%s",
                                item->remark ?: "", item->remark ? " " : "",
                                top->ratio->core ? " on each " : "", top->ratio->core ?: "");
    return true;
}

struct error *section_vectorization(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct arena *arena = &summary->arena;
    const struct hpc_loops *loops = &findings_hpc(findings, arena)->loops;
    double float_ns = loops->time.packed_ns + loops->time.scalar_ns;
    const char *lack = findings->trust.sample_count < HPC_LEAST_SAMPLES ? "too few samples"
                       : float_ns <= judged_share * loops->time.all_ns
                           ? "hardly any time is in loops on floating-point numbers"
                           : NULL;
    bool is_counted = add_counted(findings_figures(findings, arena), summary);
    if (lack && !is_counted)
        summary_add_absence(summary, 0, TITLE_VECTORIZATION, lack);
    if (lack)
        return NULL;
    if (!is_counted)
        summary_add_metric(summary, 0, TITLE_VECTORIZATION,
                           value_percent(loops->time.packed_ns, float_ns))
            ->remark = "of the time in floating-point loops (estimate)";
    advise(profile, loops, summary);
    summary_add_metric(summary, 1, "Floating-Point Loops",
                       value_percent(float_ns, loops->time.all_ns))
        ->remark = "of the effective time";
    unsigned offered_bits = profile->loops.items[loops->items->id].offered_bits;
    const char *set = loops->time.packed_ns >= listed_share * float_ns
                          ? vector_set_name(profile, loops->time.usual_loop, arena)
                          : NULL;
    summary_add_metric(summary, 1, "Vector Instruction Set", value_text(set ?: "Scalar"))->remark =
        offered_bits ? arena_format(arena, "(this CPU has %u-bit vectors)", offered_bits) : NULL;
    add_loops(findings, loops, summary);
    return NULL;
}
