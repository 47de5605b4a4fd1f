#include "query/fold.h"

#include "base/memory.h"

void sums_add(struct sums *sums, size_t index, const uint64_t *amounts) {
    if (sums->amounts.count < (index + 1) * sums->width)
        vector_resize(&sums->amounts, (index + 1) * sums->width);
    for (size_t i = 0; i < sums->width; i++)
        sums_of(sums, index)[i] += amounts[i];
}

int sums_compare(const struct sums *sums, size_t a, size_t b) {
    for (size_t i = 0; i < sums->width; i++)
        if (sums_of(sums, a)[i] != sums_of(sums, b)[i])
            return COMPARE(sums_of(sums, b)[i], sums_of(sums, a)[i]);
    return 0;
}

struct candidate {
    double share;
    size_t place;
};

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return COMPARE(b->share, a->share) ?: COMPARE(a->place, b->place);
}

void sums_keep_largest(const struct sums *sums, const uint64_t *totals, const struct query *query,
                       uint32_t *order, size_t count, size_t kept_count) {
    if (kept_count == count)
        return;
    size_t other = query->limit_fits_window ? query_companion(query) : 0;
    AUTO(free) struct candidate *candidates = NEW_ARRAY(struct candidate, count);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *amounts = sums_of(sums, order[i]);
        candidates[i] = (struct candidate){MAX((double)amounts[0] / MAX(totals[0], 1),
                                               (double)amounts[other] / MAX(totals[other], 1)),
                                           i};
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    AUTO(free) bool *is_kept = NEW_ARRAY(bool, count);
    for (size_t i = 0; i < kept_count; i++)
        is_kept[candidates[i].place] = true;
    for (size_t i = 0, kept = 0; i < count; i++)
        if (is_kept[i])
            order[kept++] = order[i];
}

void sums_deinit(struct sums *sums) { vector_deinit(&sums->amounts); }

/* Makes each sample's key tell apart the ids of one more column. Returns a bound on the keys. */
static size_t refine_keys(uint32_t *keys, const uint32_t *ids, size_t count) {
    AUTO(map) struct map refined = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t pair = map_pair(keys[i], ids[i]);
        keys[i] = map_get(&refined, pair);
        if (!keys[i]) {
            keys[i] = refined.count + 1;
            map_put(&refined, pair, keys[i]);
        }
    }
    return refined.count + 1;
}

/* The slice of each sample that has one of the activities, for the caller to free. */
static uint32_t *assign_slices(struct fold *fold, const struct profile *profile,
                               unsigned dimensions, unsigned activities) {
    const struct profile_samples *samples = &profile->samples;
    uint32_t *keys = NEW_ARRAY(uint32_t, samples->count);
    for (size_t i = 0; i < samples->count; i++)
        keys[i] = samples->ids[DIMENSION_STACK][i];
    size_t key_bound = profile->stacks.count;
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        if (dimension != DIMENSION_STACK && (dimensions & DIMENSION_BIT(dimension)))
            key_bound = refine_keys(keys, samples->ids[dimension], samples->count);

    AUTO(free) uint32_t *slice_numbers = NEW_ARRAY(uint32_t, key_bound); /* counting from 1 */
    for (size_t i = 0; i < samples->count; i++) {
        if (!sample_is_among(samples, i, activities))
            continue;
        if (!slice_numbers[keys[i]]) {
            struct slice slice;
            for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
                slice.ids[dimension] = samples->ids[dimension][i];
            vector_push(&fold->slices, slice);
            slice_numbers[keys[i]] = fold->slices.count;
        }
        keys[i] = slice_numbers[keys[i]] - 1;
    }
    return keys;
}

void fold_init(struct fold *fold, const struct profile *profile, const struct query *query,
               unsigned dimensions) {
    *fold = (struct fold){.sums.width = query->metric_count};
    unsigned activities = query_activities(query);
    AUTO(free) uint32_t *slices = assign_slices(fold, profile, dimensions, activities);
    vector_resize(&fold->sums.amounts, fold->slices.count * query->metric_count);
    for (size_t column = 0; column < query->metric_count; column++) {
        const struct metric *metric = &query->metrics[column];
        unsigned own = activities & metric_activities(*metric);
        for (size_t i = 0; metric->unit != UNIT_NONE && i < profile->samples.count; i++) {
            if (!sample_is_among(&profile->samples, i, own))
                continue;
            uint64_t amount = metric_amount(profile, metric, i);
            sums_of(&fold->sums, slices[i])[column] += amount;
            fold->totals[column] += amount;
        }
    }
}

void fold_deinit(struct fold *fold) {
    vector_deinit(&fold->slices);
    sums_deinit(&fold->sums);
}
