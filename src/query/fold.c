#include "query/fold.h"

#include "base/memory.h"

void sums_add(struct sums *sums, size_t index, const uint64_t *amounts) {
    if (sums->amounts.count < (index + 1) * sums->width)
        vector_resize(&sums->amounts, (index + 1) * sums->width);
    for (size_t i = 0; i < sums->width; i++)
        sums_of(sums, index)[i] += amounts[i];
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

/* The slice of each sample, for the caller to free. */
static uint32_t *assign_slices(struct fold *fold, const struct profile *profile,
                               unsigned dimensions) {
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
    AUTO(free) uint32_t *slices = assign_slices(fold, profile, dimensions);
    vector_resize(&fold->sums.amounts, fold->slices.count * query->metric_count);
    for (size_t column = 0; column < query->metric_count; column++) {
        const struct metric *metric = &query->metrics[column];
        for (size_t i = 0; metric->unit != UNIT_NONE && i < profile->samples.count; i++) {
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
