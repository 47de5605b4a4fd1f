#include "analysis/summary/section.h"

#include "base/memory.h"
#include "profile/python.h"

enum { HOT_PERCENT = 15 };

/* Of the trust's metric, by the innermost location, but for MPI's own. The caller frees the array.
 */
static uint64_t *amounts_by_location(const struct trust *trust) {
    const struct profile *profile = trust->profile;
    uint64_t *amounts = NEW_ARRAY(uint64_t, profile->locations.count);
    const struct fold *fold = &trust->fold;
    for (size_t i = 0; i < fold->slices.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[fold->slices.items[i].stack];
        if (stack->mpi_depth == MPI_OUTSIDE)
            amounts[stack->location] += sums_of(&fold->sums, i)[TRUST_SHARE];
    }
    return amounts;
}

/* Loops of the system's libraries and of the interpreter are not the user's to change. */
static uint32_t hottest_loop(const struct profile *profile, const uint64_t *amounts,
                             uint64_t *amount) {
    AUTO(free) uint64_t *sums = NEW_ARRAY(uint64_t, profile->loops.count);
    uint32_t hottest = 0;
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.items[i];
        if (!location->loop || profile->modules.items[location->module].role != ROLE_USER ||
            profile_is_python_interpreter(profile, location->module))
            continue;
        sums[location->loop] += amounts[i];
        hottest = sums[location->loop] > sums[hottest] ? location->loop : hottest;
    }
    *amount = sums[hottest];
    return hottest;
}

static void add_hottest_line(const struct profile *profile, const uint64_t *amounts, uint32_t loop,
                             struct summary *summary) {
    AUTO(map) struct map sums = {0};
    const struct profile_location *hottest = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.items[i];
        if (location->loop != loop || !location->line || amounts[i] == 0)
            continue;
        uint64_t key = map_pair(location->file, location->line);
        uint64_t sum = map_get(&sums, key) + amounts[i];
        map_put(&sums, key, sum);
        hottest = sum > most ? location : hottest;
        most = MAX(most, sum);
    }
    if (hottest)
        summary_add_metric(
            summary, 1, "Hottest Line",
            value_text(arena_format(
                &summary->arena, "%s:%u",
                profile_string(profile, profile->files.items[hottest->file].name), hottest->line)));
}

static void advise(const struct profile_loop *loop, struct summary *summary) {
    if (loop->has_inner_loops)
        return;
    if (loop->width_bits == 0 && loop->scalar_floats > 0)
        summary_advise(summary, 2,
                       "make its accesses contiguous and its steps independent, build with -O3, "
                       "and ask the compiler why not with -fopt-info-vec-missed or "
                       "-Rpass-analysis=loop-vectorize",
                       "the loop is scalar: it computes one number at a time");
    else if (loop->widening)
        summary_advise(summary, 2, loop->widening,
                       "the loop uses %u-bit vectors, and this CPU has %u-bit ones",
                       loop->width_bits, loop->offered_bits);
}

/* The loop with the most time of its own, if there is a hot one. */
struct error *section_hot_loop(struct findings *findings, struct summary *summary) {
    const struct trust *trust = &findings->trust;
    const struct profile *profile = trust->profile;
    AUTO(free) uint64_t *amounts = amounts_by_location(trust);
    uint64_t amount;
    uint32_t id = hottest_loop(profile, amounts, &amount);
    if (!id || 100.0 * (double)amount < HOT_PERCENT * (double)trust->total)
        return NULL;
    const struct profile_loop *loop = &profile->loops.items[id];
    const struct profile_function *row = &profile->functions.items[loop->function];
    summary_add_metric(summary, 0, "Hottest Loop", value_text(profile_string(profile, row->name)));
    summary_add_metric(summary, 1, "Loop Share", value_percent(amount, trust->total));
    add_hottest_line(profile, amounts, id, summary);
    summary_add_metric(summary, 1, "Loop Facts", value_text(profile_string(profile, loop->facts)));
    advise(loop, summary);
    if (!findings->source_function && row->line)
        findings->source_function = profile->scopes.items[loop->scope].function;
    return NULL;
}
