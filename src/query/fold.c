#include "query/fold.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "metric/occupancy/occupancy.h"

enum {
    SHARED_PASS_COUNT = 1000000, /* of samples, from which on two threads fold half each */
    KEPT_FOLD_COUNT = 4,
};

/* Most stacks come with one kind alone, whose slice is found without hashing. */
struct slicer {
    const struct profile *profile;
    const struct query *query;
    unsigned dimensions, activities;
    size_t first, end;                      /* of its samples; whole batches */
    struct map prefixes[DIMENSION_COUNT];   /* the kind so far and an id, to the next kind plus 1 */
    id_vector examples;                     /* by kind, a sample */
    uint32_t *of_stack;                     /* the number of its first slice */
    struct map later_slices;                /* a stack and a kind, to a number */
    VECTOR(struct slice) slices;            /* by number, from 1 in order of arrival */
    VECTOR(uint64_t) columns[METRIC_LIMIT]; /* likewise; each ends where the rest would be 0 */
};

static void slicer_deinit(struct slicer *slicer) {
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        map_deinit(&slicer->prefixes[dimension]);
    vector_deinit(&slicer->examples);
    free(slicer->of_stack);
    map_deinit(&slicer->later_slices);
    vector_deinit(&slicer->slices);
    for (size_t column = 0; column < slicer->query->metric_count; column++)
        vector_deinit(&slicer->columns[column]);
}

/* Makes the kinds of some samples tell apart the ids of one more column. */
static void refine_kinds(struct map *prefixes, struct packed ids, const uint32_t *samples,
                         size_t count, uint32_t *kinds) {
    uint64_t last_pair = UINT64_MAX;
    for (uint32_t i = 0, kind = 0; i < count; kinds[i++] = kind - 1) {
        uint64_t pair = map_pair(kinds[i], packed_get(&ids, samples[i]));
        if (pair == last_pair)
            continue;
        kind = map_get(prefixes, last_pair = pair);
        if (!kind)
            map_put(prefixes, pair, kind = prefixes->count + 1);
    }
}

static void find_kinds(struct slicer *slicer, const uint32_t *samples, size_t count,
                       uint32_t *kinds) {
    memset(kinds, 0, count * sizeof *kinds);
    size_t kind_count = count > 0;
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        struct packed ids = slicer->profile->samples.ids[dimension];
        if (slicer->dimensions & DIMENSION_BIT(dimension) && ids.limit > 0) {
            refine_kinds(&slicer->prefixes[dimension], ids, samples, count, kinds);
            kind_count = slicer->prefixes[dimension].count;
        }
    }
    for (size_t i = 0; slicer->examples.count < kind_count; i++)
        if (kinds[i] == slicer->examples.count)
            vector_push(&slicer->examples, samples[i]);
}

static uint32_t number_of(struct slicer *slicer, struct slice slice) {
    uint32_t number = slicer->of_stack[slice.stack];
    uint64_t key = map_pair(slice.stack, slice.kind);
    if (number && slicer->slices.items[number].kind != slice.kind)
        number = map_get(&slicer->later_slices, key);
    if (number)
        return number;
    if (slicer->of_stack[slice.stack])
        map_put(&slicer->later_slices, key, slicer->slices.count);
    else
        slicer->of_stack[slice.stack] = slicer->slices.count;
    vector_push(&slicer->slices, slice);
    return slicer->slices.count - 1;
}

/* Each lookup has a loop of its own, so that its cache misses overlap. */
static void number_slices(struct slicer *slicer, const uint32_t *stacks, const uint32_t *kinds,
                          size_t count, uint32_t *numbers) {
    const uint32_t *of_stack = slicer->of_stack;
    for (size_t i = 0; i < count; i++)
        numbers[i] = of_stack[stacks[i]];
    const struct slice *slices = slicer->slices.items;
    for (size_t i = 0; slicer->examples.count > 1 && i < count; i++)
        numbers[i] *= slices[numbers[i]].kind == kinds[i];
    for (size_t i = 0; i < count; i++)
        if (!numbers[i])
            numbers[i] = number_of(slicer, (struct slice){stacks[i], kinds[i]});
}

static uint64_t *open_column(struct slicer *slicer, size_t column) {
    vector_resize(&slicer->columns[column], slicer->slices.count);
    return slicer->columns[column].items;
}

static void read_batch(struct slicer *slicer, const struct batch *batch) {
    const struct profile *profile = slicer->profile;
    const struct packed activities = profile->samples.ids[DIMENSION_ACTIVITY];
    uint32_t samples[BATCH_SIZE], stacks[BATCH_SIZE], kinds[BATCH_SIZE], numbers[BATCH_SIZE];
    size_t count = 0, first = batch->first;
    unsigned wanted = slicer->activities;
    for (size_t i = first, end = first + batch->count; i < end; i++) {
        samples[count] = i; /* without a branch, which could not be predicted */
        count += wanted >> packed_get(&activities, i) & 1;
    }
    const struct packed ids = slicer->dimensions & FOLD_WITHOUT_STACKS
                                  ? (struct packed){0}
                                  : profile->samples.ids[DIMENSION_STACK];
    for (size_t i = 0; i < count; i++)
        stacks[i] = packed_get(&ids, samples[i]);
    find_kinds(slicer, samples, count, kinds);
    number_slices(slicer, stacks, kinds, count, numbers);
    for (size_t column = 0; column < slicer->query->metric_count; column++) {
        uint64_t amounts[BATCH_SIZE];
        if (!metric_amounts(profile, &slicer->query->metrics[column], batch, amounts))
            continue;
        uint64_t *sums = open_column(slicer, column);
        for (size_t i = 0; i < count; i++)
            if (amounts[samples[i] - first])
                sums[numbers[i]] += amounts[samples[i] - first];
    }
}

static void read_samples(void *slicers, size_t index) {
    struct slicer *slicer = (struct slicer *)slicers + index;
    const struct profile *profile = slicer->profile;
    slicer->of_stack = NEW_ARRAY(uint32_t, profile->stacks.count);
    vector_resize(&slicer->slices, 1);
    for (struct batch batch = {slicer->first};
         batch_next(profile, &batch) && batch.first < slicer->end;)
        if (batch.activities & slicer->activities)
            read_batch(slicer, &batch);
}

static void absorb(struct slicer *slicer, const struct slicer *other) {
    AUTO(free) uint32_t *own_kinds = NEW_ARRAY(uint32_t, other->examples.count);
    find_kinds(slicer, other->examples.items, other->examples.count, own_kinds);
    for (size_t first = 1; first < other->slices.count; first += BATCH_SIZE) {
        uint32_t stacks[BATCH_SIZE], kinds[BATCH_SIZE], numbers[BATCH_SIZE];
        size_t count = MIN(other->slices.count - first, BATCH_SIZE);
        for (size_t i = 0; i < count; i++) {
            stacks[i] = other->slices.items[first + i].stack;
            kinds[i] = own_kinds[other->slices.items[first + i].kind];
        }
        number_slices(slicer, stacks, kinds, count, numbers);
        for (size_t column = 0; column < slicer->query->metric_count; column++) {
            size_t end = MIN(first + count, other->columns[column].count);
            uint64_t *sums = first < end ? open_column(slicer, column) : NULL;
            for (size_t i = first; i < end; i++)
                sums[numbers[i - first]] += other->columns[column].items[i];
        }
    }
}

/* The slices' numbers, by stack and then by arrival. The caller frees the array. */
static uint32_t *order_slices(const struct slicer *slicer) {
    size_t stack_count = slicer->profile->stacks.count, count = slicer->slices.count;
    uint32_t *order = NEW_ARRAY(uint32_t, count);
    if (slicer->later_slices.count == 0) {
        for (size_t stack = 0, place = 0; stack < stack_count; stack++) {
            order[place] = slicer->of_stack[stack];
            place += slicer->of_stack[stack] != 0;
        }
        return order;
    }
    AUTO(free) uint32_t *places = NEW_ARRAY(uint32_t, stack_count + 1);
    for (size_t number = 1; number < count; number++)
        places[slicer->slices.items[number].stack + 1]++;
    for (size_t stack = 1; stack < stack_count; stack++)
        places[stack] += places[stack - 1];
    for (size_t number = 1; number < count; number++)
        order[places[slicer->slices.items[number].stack]++] = number;
    return order;
}

static void list_slices(struct fold *fold, const struct slicer *slicer) {
    vector_resize(&fold->kinds, slicer->examples.count);
    for (size_t kind = 0; kind < fold->kinds.count; kind++)
        for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
            if (slicer->dimensions & DIMENSION_BIT(dimension))
                fold->kinds.items[kind].ids[dimension] =
                    sample_id(&slicer->profile->samples, slicer->examples.items[kind], dimension);
    size_t count = slicer->slices.count - 1, width = fold->sums.width;
    AUTO(free) uint32_t *order = order_slices(slicer);
    vector_resize(&fold->slices, count);
    vector_resize(&fold->sums.amounts, count * width);
    for (size_t i = 0; i < count; i++) {
        fold->slices.items[i] = slicer->slices.items[order[i]];
        for (size_t column = 0; column < width; column++)
            if (order[i] < slicer->columns[column].count)
                sums_of(&fold->sums, i)[column] = slicer->columns[column].items[order[i]];
    }
}

static void add_totals(struct fold *fold) {
    for (size_t i = 0; i < fold->slices.count; i++)
        for (size_t column = 0; column < fold->sums.width; column++)
            fold->totals[column] += sums_of(&fold->sums, i)[column];
}

/* By stack and thread or CPU, slices are nearly as many as the samples. */
static bool has_few_slices(unsigned dimensions) {
    unsigned crossing = DIMENSION_BIT(DIMENSION_THREAD) | DIMENSION_BIT(DIMENSION_CPU);
    return dimensions & FOLD_WITHOUT_STACKS || !(dimensions & crossing);
}

static void fold_samples(struct fold *fold, const struct profile *profile,
                         const struct query *query, unsigned dimensions, unsigned activities) {
    for (size_t i = 0; i < query->metric_count; i++)
        if (metric_needs_occupancy(query->metrics[i]))
            occupancy_of(profile); /* before two threads ask for it */
    size_t count =
        profile->samples.count >= SHARED_PASS_COUNT && has_few_slices(dimensions) ? 2 : 1;
    size_t length = roundup(howmany(profile->samples.count, count), BATCH_SIZE);
    AUTO(free) struct slicer *slicers = NEW_ARRAY(struct slicer, count);
    for (size_t i = 0; i < count; i++)
        slicers[i] =
            (struct slicer){profile, query, dimensions, activities, i * length, (i + 1) * length};
    parallel_for(count, read_samples, slicers);
    for (size_t i = 1; i < count; i++) {
        absorb(slicers, &slicers[i]);
        slicer_deinit(&slicers[i]);
    }
    *fold = (struct fold){.sums.width = query->metric_count};
    list_slices(fold, slicers);
    slicer_deinit(slicers);
}

static void release_fold(void *fold) {
    fold_deinit(fold);
    free(fold);
}

/* Worked out on first use, and kept with the profile. */
static const struct fold *fold_of_run(const struct profile *profile, const struct query *query,
                                      unsigned dimensions, unsigned activities) {
    AUTO(buffer) struct buffer key = {0};
    buffer_printf(&key, "%x %x", dimensions, activities);
    for (const struct metric *metric = query->metrics;
         metric < query->metrics + query->metric_count; metric++)
        buffer_printf(&key, " %u:%u:%u", metric->id, metric->event, metric->unit);
    struct fold *fold = memo_recall(&profile->derived->folds, buffer_string(&key));
    if (!fold) {
        struct profile whole = *profile;
        whole.samples = *profile_all_samples(profile);
        fold_samples(fold = NEW(struct fold), &whole, query, dimensions, activities);
        memo_keep(&profile->derived->folds, KEPT_FOLD_COUNT, buffer_string(&key), fold,
                  release_fold);
    }
    return fold;
}

static void keep_stacks(struct fold *fold, const struct fold *whole, const bool *is_kept) {
    size_t width = whole->sums.width, count = 0;
    *fold = (struct fold){.sums.width = width};
    vector_each (kind, &whole->kinds)
        vector_push(&fold->kinds, *kind);
    vector_reserve(&fold->slices, whole->slices.count);
    vector_reserve(&fold->sums.amounts, whole->sums.amounts.count);
    for (size_t i = 0; i < whole->slices.count; i++) {
        fold->slices.items[count] = whole->slices.items[i];
        for (size_t column = 0; column < width; column++)
            sums_of(&fold->sums, count)[column] = sums_of(&whole->sums, i)[column];
        count += is_kept[whole->slices.items[i].stack];
    }
    fold->slices.count = count;
    fold->sums.amounts.count = count * width;
}

void fold_init_among(struct fold *fold, const struct profile *profile, const struct query *query,
                     unsigned dimensions, unsigned activities) {
    dimensions &= ~DIMENSION_BIT(DIMENSION_STACK);
    const bool *kept_stacks = profile->samples.kept_stacks;
    if (kept_stacks && !(dimensions & FOLD_WITHOUT_STACKS) && has_few_slices(dimensions))
        keep_stacks(fold, fold_of_run(profile, query, dimensions, activities), kept_stacks);
    else
        fold_samples(fold, profile, query, dimensions, activities);
    add_totals(fold);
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
        if (!fold_ids(fold, i)[DIMENSION_ACCESS] &&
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
    vector_deinit(&fold->kinds);
    sums_deinit(&fold->sums);
}
