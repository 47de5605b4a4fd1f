#include "analysis/hpc/digest.h"

#include "pmu/cores/cores.h"
#include "trace/property.h"

enum { MAIN_CORE_PERCENT = 80 };

/* Of several types of core, one must speak for the run. */
static const struct figure *find_memory_bound(const struct figure *figures) {
    const char *core = busiest_core(figures);
    const struct figure *figure = figure_named(figures, core, TITLE_MEMORY_BOUND);
    return figure_is_known(figure) && (!core || core_percent(figures, core) >= MAIN_CORE_PERCENT)
               ? figure
               : NULL;
}

const struct hpc_digest *findings_hpc(struct findings *findings, struct arena *arena) {
    if (findings->hpc)
        return findings->hpc;
    const struct profile *profile = findings->profile;
    const struct filter *filter = &findings->query->filter;
    struct hpc_digest *digest = ARENA_ARRAY(arena, struct hpc_digest, 1);
    digest->elapsed_ns =
        (double)(filter_elapsed_ns(filter, profile) - filter_paused_ns(filter, profile));
    survey_work(findings, 0, &digest->work);
    digest->memory_bound = find_memory_bound(findings_figures(findings, arena));
    hpc_find_loops(findings, arena, &digest->loops);
    hpc_find_teams(findings, arena, digest);
    placement_find(profile, filter, arena, &digest->placement);
    return findings->hpc = digest;
}

/* The shared figures count all spinning but MPI's as work. */
struct error *section_hpc_utilization(struct findings *findings, struct summary *summary) {
    size_t first = summary->items.count;
    TRY(section_utilization(findings, summary));
    const struct hpc_digest *digest = findings_hpc(findings, &summary->arena);
    double cpus = (double)profile_property_number(findings->profile, PROPERTY_LOGICAL_CPUS);
    double useful = (digest->work.total_ns - digest->work.spin_ns) / MAX(digest->elapsed_ns, 1);
    if (summary->items.count > first)
        summary_add_metric(summary, 1, "Useful Logical Core Utilization",
                           value_percent(MIN(useful, cpus), cpus))
            ->remark = arena_format(&summary->arena, "(%.3f out of %.0f)", MIN(useful, cpus), cpus);
    return NULL;
}
