/* Names the largest losses of a run, in the order in which to take them on. */
#include "analysis/hpc/digest.h"
#include "base/memory.h"
#include "trace/property.h"

#include <ctype.h>

enum { MOST_SAID = 3, LOSS_LIMIT = 8 };
/* Of the time: from which a loss is named, and below which the CPUs are poorly used. */
static const double notable_share = 0.10, poor_use = 0.5;
/* How much of the time of a slow loop may be gained, as the snapshot has it for a known fault. */
static const double avoidable = 0.5;

struct loss {
    double weight;
    const char *sentence;
    const char *options, *reason; /* of the report that shows it; may be NULL */
};

struct judge {
    struct findings *findings;
    const struct hpc_digest *digest;
    struct arena *arena;
    struct loss losses[LOSS_LIMIT];
    size_t count;
};

static void add_loss(struct judge *judge, struct loss loss) {
    judge->losses[judge->count++] = loss;
}

/* Stacked threads spin and wait for each other, so all else may only follow from that. */
static void judge_pinning(struct judge *judge) {
    static const double weights[] = {
        [PINNING_OVERSUBSCRIBED] = 0.2, [PINNING_SIBLINGS] = 0.3, [PINNING_STACKED] = INFINITY};
    const struct placement *placement = &judge->digest->placement;
    if (!placement->fault)
        return;
    char *sentence =
        arena_format(judge->arena, "%s.",
                     hpc_pinning_advice(judge->findings->profile, placement, judge->arena).message);
    *sentence = (char)toupper((unsigned char)*sentence);
    add_loss(judge, (struct loss){weights[placement->fault], sentence, "-group-by thread,cpuid",
                                  "It shows where each thread ran"});
}

/* MPI's own verdict follows, with the causes and the report that shows them. */
static void judge_mpi(struct judge *judge) {
    if (!profile_property(judge->findings->profile, PROPERTY_MPI))
        return;
    const struct mpi_digest *mpi = findings_mpi(judge->findings);
    double share = mpi->span_ns > 0 ? 1 - (double)mpi->useful_ns / (double)mpi->span_ns : 0;
    if (share >= notable_share)
        add_loss(judge, (struct loss){share, arena_format(judge->arena,
                                                          "%.0f%% of the ranks' time goes to MPI.",
                                                          100 * share)});
}

static void judge_openmp(struct judge *judge) {
    const struct hpc_digest *digest = judge->digest;
    double span_ns = 0, serial_ns = 0, gain_ns = 0;
    for (size_t i = 0; i < digest->team_count; i++) {
        const struct team *team = &digest->teams[i];
        span_ns += (double)team->span_ns;
        if (team->size < 2)
            continue;
        serial_ns += (double)team->serial_ns;
        /* Regions that are open at once share the wall time. */
        gain_ns += (double)region_gain_ns(&team->totals) *
                   (double)MIN(team->totals.elapsed_ns, team->span_ns - team->serial_ns) /
                   (double)MAX(team->totals.elapsed_ns, 1);
    }
    double serial = serial_ns / MAX(span_ns, 1), gain = gain_ns / MAX(span_ns, 1);
    if (serial >= notable_share)
        add_loss(judge, (struct loss){
                            serial,
                            arena_format(judge->arena,
                                         "%.0f%% of the time is serial, outside OpenMP's regions.",
                                         100 * serial),
                            "-group-by region,function", "It shows the serial code"});
    if (gain >= notable_share)
        add_loss(
            judge,
            (struct loss){
                gain,
                arena_format(
                    judge->arena,
                    "OpenMP's regions lose %.0f%% of the time to imbalance, locks and overhead.",
                    100 * gain),
                "-group-by region,thread", "It shows which threads wait in each region"});
}

static void judge_memory(struct judge *judge) {
    const struct hpc_digest *digest = judge->digest;
    double share = hpc_memory_share(judge->findings, digest);
    if (!(share >= 2 * notable_share))
        return;
    const char *site = digest->work.far_ns > digest->work.shared_ns ? digest->work.far_site : NULL;
    add_loss(judge,
             (struct loss){
                 share,
                 arena_format(judge->arena,
                              digest->memory_bound
                                  ? "%.0f%% of the pipeline's slots wait for memory%s%s."
                                  : "About %.0f%% of the CPU time waits for memory%s%s.",
                              100 * share, site ? ", most in " : "", site ?: ""),
                 "-group-by source-line",
                 "It shows the lines that wait; `attune collect memory-access` names their data"});
}

/* Wider vectors do nothing for the part of a loop that waits for memory. */
static void judge_loops(struct judge *judge) {
    const struct profile *profile = judge->findings->profile;
    const struct hpc_loops *loops = &judge->digest->loops;
    double total_ns = MAX(judge->digest->work.total_ns, 1);
    double scalar = loops->scalar_ns / total_ns, narrow = loops->narrow_ns / total_ns;
    double free_share = 1 - fmax(hpc_memory_share(judge->findings, judge->digest), 0);
    static const char options[] = "-group-by loop",
                      reason[] = "It shows how each loop is vectorized";
    if (scalar >= notable_share)
        add_loss(judge,
                 (struct loss){
                     scalar * avoidable * free_share,
                     arena_format(
                         judge->arena,
                         "%.0f%% of the CPU time is in loops that are not vectorized, most in %s.",
                         100 * scalar, hpc_loop_name(profile, loops->worst_scalar->id)),
                     options, reason});
    if (narrow >= notable_share)
        add_loss(
            judge,
            (struct loss){
                narrow * avoidable * avoidable * free_share,
                arena_format(
                    judge->arena,
                    "%.0f%% of the CPU time is in loops with narrower vectors than the CPU has.",
                    100 * narrow),
                options, reason});
}

/* It comes last, as the other losses are its usual causes. */
static void judge_use(struct judge *judge) {
    const struct hpc_digest *digest = judge->digest;
    uint64_t cpus = profile_property_number(judge->findings->profile, PROPERTY_LOGICAL_CPUS);
    double busy = digest->work.total_ns / MAX(digest->elapsed_ns, 1);
    if (busy < poor_use * (double)cpus)
        add_loss(judge,
                 (struct loss){0, arena_format(judge->arena, "It kept %.1f of %llu CPUs busy.",
                                               busy, (unsigned long long)cpus)});
}

static int compare_weights(const void *left, const void *right) {
    const struct loss *a = left, *b = right;
    return COMPARE(b->weight, a->weight) ?: strcmp(a->sentence, b->sentence);
}

struct error *section_hpc_verdict(struct findings *findings, struct summary *summary) {
    if (findings->query->filter.condition_count > 0)
        return NULL;
    struct judge judge = {findings, findings_hpc(findings, &summary->arena), &summary->arena};
    bool is_blind = findings->trust.sample_count < HPC_LEAST_SAMPLES;
    if (!is_blind) {
        judge_pinning(&judge);
        judge_mpi(&judge);
        judge_openmp(&judge);
        judge_memory(&judge);
        judge_loops(&judge);
        judge_use(&judge);
    }
    qsort(judge.losses, judge.count, sizeof *judge.losses, compare_weights);
    AUTO(buffer) struct buffer text = {0};
    for (size_t i = 0; i < MIN(judge.count, MOST_SAID); i++)
        buffer_printf(&text, "%s%s", i > 0 ? " " : "", judge.losses[i].sentence);
    summary_add_metric(summary, 0, "Verdict",
                       value_text(is_blind ? "Too little of the program was seen to judge it."
                                  : judge.count == 0
                                      ? "No loss that was measured stands out."
                                      : arena_string(judge.arena, buffer_string(&text))));
    findings->has_verdict = true;
    if (judge.count > 0 && judge.losses->options) {
        findings->next_command = arena_format(judge.arena, "attune report hotspots -r %s %s",
                                              quote_for_shell(findings->profile->path, judge.arena),
                                              judge.losses->options);
        findings->next_reason = judge.losses->reason;
        findings->has_root_cause = true;
    }
    return NULL;
}
