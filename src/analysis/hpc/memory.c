/* How much of the time waits for memory: counted, or else estimated as a snapshot does. */
#include "analysis/hardware/ranks.h"
#include "analysis/hpc/digest.h"
#include "analysis/memory/costs.h"

static const double notable_doubt = 0.10, notable_share = 0.02;

static const char *lack_of_estimate(const struct findings *findings) {
    return findings->trust.sample_count < HPC_LEAST_SAMPLES ? "too few samples"
           : caches_of(findings->profile).count == 0        ? "the caches' sizes are unknown"
                                                            : NULL;
}

double hpc_memory_share(const struct findings *findings, const struct hpc_digest *digest) {
    const struct survey_work *work = &digest->work;
    if (digest->memory_bound)
        return digest->memory_bound->whole.is_uncertain
                   ? NAN
                   : digest->memory_bound->whole.value.real / 100;
    return lack_of_estimate(findings) ? NAN
                                      : (work->far_ns + work->shared_ns) / MAX(work->total_ns, 1);
}

static void add_counted(const struct figure *top, struct summary *summary) {
    summary_add_ratio(summary, 0, top->ratio, top->whole);
    for (const struct figure *part = top + 1; part->ratio && part->ratio->parent == top->ratio;
         part++)
        if (figure_is_known(part))
            summary_add_ratio(summary, 1, part->ratio, part->whole);
}

struct error *section_memory_bound(struct findings *findings, struct summary *summary) {
    static const char title[] = "Memory-Boundness";
    struct arena *arena = &summary->arena;
    const struct hpc_digest *digest = findings_hpc(findings, arena);
    const struct survey_work *work = &digest->work;
    if (digest->memory_bound) {
        add_counted(digest->memory_bound, summary);
    } else if (lack_of_estimate(findings)) {
        summary_add_absence(summary, 0, title, lack_of_estimate(findings));
        return NULL;
    } else {
        summary_add_metric(summary, 0, title,
                           value_percent(work->far_ns + work->shared_ns, work->total_ns))
            ->remark = "of CPU time (estimate)";
        if (work->unjudged_ns >= notable_doubt * work->total_ns)
            summary_advise(summary, 1, "", "%.0f%% more is at accesses too scattered to judge",
                           100 * work->unjudged_ns / work->total_ns);
    }
    if (!work->far_site || work->far_ns < notable_share * work->total_ns)
        return NULL;
    summary_add_metric(summary, 1, "Costliest Access", value_text(work->far_site));
    if (work->far_bytes > 0)
        summary_add_metric(summary, 1, "Working Set", value_integer(UNIT_BYTES, work->far_bytes))
            ->remark = "(estimate)";
    return NULL;
}
