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

/* The first sample of a slice. */
struct origin {
    uint32_t stack, sample;
};

/* A sample's kind is a number for its ids in the chosen dimensions other than the stack. Most
 * stacks come with one kind alone, whose slice is found without hashing. */
struct slicer {
    const struct profile_samples *samples;
    unsigned dimensions, activities;
    struct map kinds[DIMENSION_COUNT]; /* the kind so far and an id, to the next kind */
    struct first_slice {
        uint32_t kind, number;
    } * of_stack;
    struct map later_slices;       /* a stack and a kind, to a number */
    VECTOR(struct origin) origins; /* by slice, in order of arrival */
    struct sums sums;              /* likewise */
};

static void slicer_deinit(struct slicer *slicer) {
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        map_deinit(&slicer->kinds[dimension]);
    free(slicer->of_stack);
    map_deinit(&slicer->later_slices);
    vector_deinit(&slicer->origins);
    sums_deinit(&slicer->sums);
}
DEFINE_AUTO_DEINIT(slicer)

/* Makes the kinds tell apart the ids of one more column. */
static void refine_kinds(struct map *refined, const uint32_t *ids, size_t count, uint32_t *kinds) {
    uint64_t last_pair = UINT64_MAX;
    for (uint32_t i = 0, kind = 0; i < count; kinds[i++] = kind) {
        if (map_pair(kinds[i], ids[i]) == last_pair)
            continue;
        last_pair = map_pair(kinds[i], ids[i]);
        kind = map_get(refined, last_pair);
        if (!kind)
            map_put(refined, last_pair, kind = refined->count + 1);
    }
}

/* Returns its number, which counts from 1. */
static uint32_t add_slice(struct slicer *slicer, uint32_t stack, size_t sample) {
    vector_push(&slicer->origins, (struct origin){stack, sample});
    return slicer->origins.count;
}

/* A sample that has none of the activities gets the number 0. */
static void number_slices(struct slicer *slicer, struct batch batch, uint32_t *numbers) {
    const struct profile_samples *samples = slicer->samples;
    uint32_t kinds[BATCH_SIZE] = {0};
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        if (slicer->dimensions & DIMENSION_BIT(dimension))
            refine_kinds(&slicer->kinds[dimension], samples->ids[dimension] + batch.first,
                         batch.count, kinds);
    const uint32_t *stacks = samples->ids[DIMENSION_STACK] + batch.first;
    struct first_slice known[BATCH_SIZE]; /* read in a loop of their own, so that misses overlap */
    for (size_t i = 0; i < batch.count; i++)
        known[i] = slicer->of_stack[stacks[i]];
    for (size_t i = 0; i < batch.count; i++) {
        numbers[i] = 0;
        if (!sample_is_among(samples, batch.first + i, slicer->activities))
            continue;
        struct first_slice *first = known[i].number ? &known[i] : &slicer->of_stack[stacks[i]];
        if (!first->number)
            *first = (struct first_slice){kinds[i], add_slice(slicer, stacks[i], batch.first + i)};
        uint64_t key = map_pair(stacks[i], kinds[i]);
        numbers[i] = first->kind == kinds[i] ? first->number : map_get(&slicer->later_slices, key);
        if (!numbers[i])
            map_put(&slicer->later_slices, key,
                    numbers[i] = add_slice(slicer, stacks[i], batch.first + i));
    }
}

/* Returns their total. */
static uint64_t add_column(struct sums sums, size_t column, const uint32_t *numbers,
                           const uint64_t *amounts, size_t count) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (numbers[i]) {
            sums_of(&sums, numbers[i] - 1)[column] += amounts[i];
            total += amounts[i];
        }
    }
    return total;
}

static void list_slices(struct fold *fold, const struct slicer *slicer, size_t stack_count) {
    size_t count = slicer->origins.count, width = fold->sums.width;
    AUTO(free) uint32_t *places = NEW_ARRAY(uint32_t, stack_count + 1);
    vector_each (origin, &slicer->origins)
        places[origin->stack + 1]++;
    for (size_t stack = 1; stack < stack_count; stack++)
        places[stack] += places[stack - 1];
    AUTO(free) uint32_t *order = NEW_ARRAY(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        order[places[slicer->origins.items[i].stack]++] = i;

    vector_resize(&fold->slices, count);
    vector_resize(&fold->sums.amounts, count * width);
    for (size_t i = 0; i < count; i++) {
        struct origin origin = slicer->origins.items[order[i]];
        uint32_t *ids = fold->slices.items[i].ids;
        ids[DIMENSION_STACK] = origin.stack;
        for (unsigned left = slicer->dimensions; left; left &= left - 1)
            ids[__builtin_ctz(left)] = slicer->samples->ids[__builtin_ctz(left)][origin.sample];
        for (size_t column = 0; column < width; column++)
            sums_of(&fold->sums, i)[column] = sums_of(&slicer->sums, order[i])[column];
    }
}

void fold_init(struct fold *fold, const struct profile *profile, const struct query *query,
               unsigned dimensions) {
    *fold = (struct fold){.sums.width = query->metric_count};
    AUTO(slicer) struct slicer slicer = {
        &profile->samples, dimensions & ~DIMENSION_BIT(DIMENSION_STACK), query_activities(query),
        .of_stack = NEW_ARRAY(struct first_slice, profile->stacks.count), .sums = fold->sums};
    uint32_t numbers[BATCH_SIZE];
    uint64_t amounts[BATCH_SIZE];
    for (struct batch batch = {0}; batch_next(profile, &batch);) {
        if (!(batch.activities & slicer.activities))
            continue;
        number_slices(&slicer, batch, numbers);
        vector_resize(&slicer.sums.amounts, slicer.origins.count * query->metric_count);
        for (size_t column = 0; column < query->metric_count; column++)
            if (metric_amounts(profile, &query->metrics[column], &batch, amounts))
                fold->totals[column] +=
                    add_column(slicer.sums, column, numbers, amounts, batch.count);
    }
    list_slices(fold, &slicer, profile->stacks.count);
}

void fold_deinit(struct fold *fold) {
    vector_deinit(&fold->slices);
    sums_deinit(&fold->sums);
}
