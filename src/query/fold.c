#include "query/fold.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "metric/occupancy/occupancy.h"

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
    uint32_t stack, kind, sample;
};

/* A sample's kind is a number for its ids in the chosen dimensions other than the stack. Most
 * stacks come with one kind alone, whose slice is found without hashing. */
struct slicer {
    const struct profile *profile;
    const struct query *query;
    unsigned dimensions, activities;
    size_t first, end;                      /* of its samples; whole batches */
    struct map kinds[DIMENSION_COUNT];      /* the kind so far and an id, to the next kind */
    uint32_t *of_stack;                     /* the number of its first slice, counting from 1 */
    struct map later_slices;                /* a stack and a kind, to a number */
    VECTOR(struct origin) origins;          /* by slice, in order of arrival */
    VECTOR(uint64_t) columns[METRIC_LIMIT]; /* likewise; each ends where the rest would be 0 */
};

static void slicer_deinit(struct slicer *slicer) {
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        map_deinit(&slicer->kinds[dimension]);
    free(slicer->of_stack);
    map_deinit(&slicer->later_slices);
    vector_deinit(&slicer->origins);
    for (size_t column = 0; column < slicer->query->metric_count; column++)
        vector_deinit(&slicer->columns[column]);
}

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

static uint32_t number_of(struct slicer *slicer, struct origin origin) {
    uint32_t number = slicer->of_stack[origin.stack];
    uint64_t key = map_pair(origin.stack, origin.kind);
    if (number && slicer->origins.items[number - 1].kind != origin.kind)
        number = map_get(&slicer->later_slices, key);
    if (number)
        return number;
    vector_push(&slicer->origins, origin);
    if (slicer->of_stack[origin.stack])
        map_put(&slicer->later_slices, key, slicer->origins.count);
    else
        slicer->of_stack[origin.stack] = slicer->origins.count;
    return slicer->origins.count;
}

/* A sample that has none of the activities gets the number 0. */
static void number_slices(struct slicer *slicer, struct batch batch, uint32_t *numbers) {
    const struct profile_samples *samples = &slicer->profile->samples;
    uint32_t kinds[BATCH_SIZE];
    memset(kinds, 0, batch.count * sizeof *kinds);
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        if (slicer->dimensions & DIMENSION_BIT(dimension))
            refine_kinds(&slicer->kinds[dimension], samples->ids[dimension] + batch.first,
                         batch.count, kinds);
    static const uint32_t no_stacks[BATCH_SIZE];
    const uint32_t *stacks = slicer->dimensions & FOLD_WITHOUT_STACKS
                                 ? no_stacks
                                 : samples->ids[DIMENSION_STACK] + batch.first;
    const uint32_t *of_stack = slicer->of_stack;
    for (size_t i = 0; i < batch.count; i++) /* a loop of its own, so that cache misses overlap */
        numbers[i] = of_stack[stacks[i]];
    bool takes_all = !(batch.activities & ~slicer->activities);
    bool has_kinds = false;
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        has_kinds |= slicer->kinds[dimension].count > 1;
    for (size_t i = 0; i < batch.count; i++) {
        if (!takes_all && !sample_is_among(samples, batch.first + i, slicer->activities))
            numbers[i] = 0;
        else if (!numbers[i] || has_kinds)
            numbers[i] = number_of(slicer, (struct origin){stacks[i], kinds[i], batch.first + i});
    }
}

static void add_amounts(struct slicer *slicer, size_t column, const uint32_t *numbers,
                        const uint64_t *amounts, size_t count) {
    vector_resize(&slicer->columns[column], slicer->origins.count);
    uint64_t *sums = slicer->columns[column].items;
    for (size_t i = 0; i < count; i++)
        if (numbers[i])
            sums[numbers[i] - 1] += amounts[i];
}

static void read_samples(void *slicers, size_t index) {
    struct slicer *slicer = (struct slicer *)slicers + index;
    const struct profile *profile = slicer->profile;
    slicer->of_stack = NEW_ARRAY(uint32_t, profile->stacks.count);
    uint32_t numbers[BATCH_SIZE];
    uint64_t amounts[BATCH_SIZE];
    for (struct batch batch = {slicer->first};
         batch_next(profile, &batch) && batch.first < slicer->end;) {
        if (!(batch.activities & slicer->activities))
            continue;
        number_slices(slicer, batch, numbers);
        for (size_t column = 0; column < slicer->query->metric_count; column++)
            if (metric_amounts(profile, &slicer->query->metrics[column], &batch, amounts))
                add_amounts(slicer, column, numbers, amounts, batch.count);
    }
}

static void absorb(struct slicer *slicer, const struct slicer *other) {
    AUTO(free) uint32_t *numbers = NEW_ARRAY(uint32_t, other->origins.count);
    for (size_t i = 0; i < other->origins.count; i++)
        number_slices(slicer, (struct batch){other->origins.items[i].sample, 1}, &numbers[i]);
    for (size_t column = 0; column < slicer->query->metric_count; column++)
        if (other->columns[column].count > 0)
            add_amounts(slicer, column, numbers, other->columns[column].items,
                        other->columns[column].count);
}

static void list_slices(struct fold *fold, const struct slicer *slicer) {
    const struct profile_samples *samples = &slicer->profile->samples;
    size_t stack_count = slicer->profile->stacks.count;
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
        for (unsigned left = slicer->dimensions & ~FOLD_WITHOUT_STACKS; left; left &= left - 1)
            ids[__builtin_ctz(left)] = samples->ids[__builtin_ctz(left)][origin.sample];
        for (size_t column = 0; column < width; column++)
            if (order[i] < slicer->columns[column].count)
                fold->totals[column] += sums_of(&fold->sums, i)[column] =
                    slicer->columns[column].items[order[i]];
    }
}

/* Joining the halves costs as much as their slices are many, and by stack and thread or CPU those
 * are nearly as many as the samples. */
static bool is_worth_halving(const struct profile *profile, unsigned dimensions) {
    unsigned crossing = DIMENSION_BIT(DIMENSION_THREAD) | DIMENSION_BIT(DIMENSION_CPU);
    return profile->samples.count >= SHARED_PASS_COUNT &&
           (dimensions & FOLD_WITHOUT_STACKS || !(dimensions & crossing));
}

void fold_init_among(struct fold *fold, const struct profile *profile, const struct query *query,
                     unsigned dimensions, unsigned activities) {
    for (size_t i = 0; i < query->metric_count; i++)
        if (metric_needs_occupancy(query->metrics[i]))
            occupancy_of(profile); /* before two threads ask for it */
    size_t count = is_worth_halving(profile, dimensions) ? 2 : 1;
    size_t length = roundup(howmany(profile->samples.count, count), BATCH_SIZE);
    AUTO(free) struct slicer *slicers = NEW_ARRAY(struct slicer, count);
    for (size_t i = 0; i < count; i++)
        slicers[i] =
            (struct slicer){profile,    query,      dimensions & ~DIMENSION_BIT(DIMENSION_STACK),
                            activities, i * length, (i + 1) * length};
    parallel_for(count, read_samples, slicers);
    for (size_t i = 1; i < count; i++) {
        absorb(slicers, &slicers[i]);
        slicer_deinit(&slicers[i]);
    }
    *fold = (struct fold){.sums.width = query->metric_count};
    list_slices(fold, slicers);
    slicer_deinit(slicers);
}

/* CPU time that touched no memory belongs to no row of it. A fault without an address is in that of
 * the unknown. */
static bool keep_operations(const struct query *query, uint64_t *amounts) {
    bool has_any = false;
    for (size_t i = 0; i < query->metric_count; i++) {
        amounts[i] *= metric_is_of_operations(query->metrics[i]);
        has_any |= amounts[i] > 0;
    }
    return has_any;
}

static void keep_accesses(struct fold *fold, const struct query *query) {
    size_t kept = 0, width = fold->sums.width;
    for (size_t i = 0; i < fold->slices.count; i++) {
        if (!fold->slices.items[i].ids[DIMENSION_ACCESS] &&
            !keep_operations(query, sums_of(&fold->sums, i)))
            continue;
        fold->slices.items[kept] = fold->slices.items[i];
        memmove(sums_of(&fold->sums, kept++), sums_of(&fold->sums, i), width * sizeof(uint64_t));
    }
    fold->slices.count = kept;
    fold->sums.amounts.count = kept * width;
}

void fold_init(struct fold *fold, const struct profile *profile, const struct query *query,
               unsigned dimensions) {
    fold_init_among(fold, profile, query, dimensions, query_activities(query));
    if (query_groups_by_dimension(query, DIMENSION_ACCESS) &&
        dimensions & DIMENSION_BIT(DIMENSION_ACCESS))
        keep_accesses(fold, query);
}

void fold_deinit(struct fold *fold) {
    vector_deinit(&fold->slices);
    sums_deinit(&fold->sums);
}
