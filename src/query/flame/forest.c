#include "query/flame/forest.h"

#include "base/memory.h"
#include "query/compare/runs.h"

/* Until `add_up`, each leaf has its own weight in place of that before it. */
static void list_calls(struct grove *grove) {
    const struct trunk *trunk = &grove->trunk;
    size_t width = trunk->before.width;
    const uint64_t *before = trunk->before.amounts.items;
    vector_reserve(&grove->leaves, trunk->before.amounts.count / width);
    for (size_t word = 0; word <= trunk->call_count / TIP_WORD_BITS; word++) {
        for (uint64_t left = trunk->words[word].are_tips; left; left &= left - 1, before += width) {
            uint32_t call = word * TIP_WORD_BITS + __builtin_ctzll(left);
            struct weight own = {before[width] - before[0],
                                 width > 1 ? before[width + 1] - before[1] : 0};
            if (call && own.amount > 0)
                vector_push(&grove->leaves, (struct leaf){call, 0, own});
        }
    }
}

/* Sorts by the thread or by the call, either of which is below `bound`, and keeps ties in order. */
static void deal(leaf_vector *leaves, bool is_by_thread, size_t bound) {
    AUTO(free) size_t *starts = NEW_ARRAY(size_t, bound + 1);
    vector_each (leaf, leaves)
        starts[(is_by_thread ? leaf->thread : leaf->call) + 1]++;
    for (size_t key = 1; key < bound; key++)
        starts[key] += starts[key - 1];
    struct leaf *sorted = NEW_ARRAY(struct leaf, leaves->count + 1);
    vector_each (leaf, leaves)
        sorted[starts[is_by_thread ? leaf->thread : leaf->call]++] = *leaf;
    free(leaves->items);
    *leaves = (leaf_vector){sorted, leaves->count, leaves->count + 1};
}

/* With many threads that run the same code, a fold by thread would keep nearly every sample. */
static void list_samples(struct grove *grove, const struct profile *profile,
                         const struct query *query) {
    const struct profile_samples *samples = &profile->samples;
    unsigned activities[2] = {0};
    for (size_t column = 0; column < query->metric_count; column++)
        if (query->metrics[column].unit != UNIT_NONE)
            activities[column] = metric_activities(query->metrics[column]);
    for (size_t i = 0; i < samples->count; i++) {
        uint64_t amounts[2] = {0};
        for (size_t column = 0; column < COUNT_OF(amounts); column++)
            if (sample_is_among(samples, i, activities[column]))
                amounts[column] = metric_amount(profile, &query->metrics[column], i);
        uint32_t path = grove->paths.of_stack[sample_id(samples, i, DIMENSION_STACK)];
        if (amounts[0] > 0)
            vector_push(&grove->leaves, (struct leaf){grove->trunk.of_path[path],
                                                      sample_id(samples, i, DIMENSION_THREAD),
                                                      {amounts[0], amounts[1]}});
    }
    deal(&grove->leaves, false, grove->trunk.call_count);
    deal(&grove->leaves, true, profile->threads.count);
}

/* Merges equal leaves too. */
static void add_up(leaf_vector *leaves) {
    struct leaf last = {0};
    size_t count = 0;
    for (size_t i = 0; i < leaves->count; i++) {
        const struct leaf leaf = leaves->items[i];
        if (leaf.call != last.call || leaf.thread != last.thread)
            last = leaves->items[count++] = (struct leaf){leaf.call, leaf.thread, last.before};
        last.before.amount += leaf.before.amount;
        last.before.samples += leaf.before.samples;
    }
    leaves->count = count;
    vector_push(leaves, last);
}

static void note_functions(struct forest *forest, enum side side) {
    const struct grove *grove = &forest->groves[side];
    AUTO(free) bool *is_used = NEW_ARRAY(bool, grove->paths.frames.count);
    trunk_each_used (call, &grove->trunk)
        is_used[grove->trunk.calls[call].frame] = true;
    for (uint32_t frame = 0; frame < grove->paths.frames.count; frame++)
        if (is_used[frame])
            catalog_note(&forest->functions, side, &grove->paths, frame, NULL);
}

static void plant(struct forest *forest, enum side side, const struct profile *profile,
                  const struct query *query) {
    struct grove *grove = &forest->groves[side];
    paths_init(&grove->paths, profile, query);
    AUTO(fold) struct fold fold;
    fold_init(&fold, profile, query, 0);
    trunk_init(&grove->trunk, &grove->paths, &fold);
    if (forest->is_by_thread)
        list_samples(grove, profile, query);
    else
        list_calls(grove);
    add_up(&grove->leaves);

    if (!catalog_borrow(&forest->functions, &grove->paths))
        note_functions(forest, side);
    const struct leaf *leaves = grove->leaves.items;
    for (size_t i = 0; forest->is_by_thread && i + 1 < grove->leaves.count; i++)
        if (i == 0 || leaves[i].thread != leaves[i - 1].thread)
            catalog_note(&forest->threads, side, &grove->paths, 0,
                         (uint32_t[DIMENSION_COUNT]){[DIMENSION_THREAD] = leaves[i].thread});
}

static void add_labels(struct forest *forest, struct catalog *catalog) {
    if (!catalog->is_borrowed)
        catalog_finish(catalog);
    for (uint32_t thing = 0; thing < catalog->hashes.count; thing++)
        vector_push(&forest->labels, (struct label){catalog_cells(catalog, thing)->text,
                                                    catalog->hashes.items[thing]});
}

/* A label that both sides have stands for the result's function. */
static void find_functions(struct forest *forest, const struct profile *result) {
    AUTO(free) uint32_t *bearers = NEW_ARRAY(uint32_t, interner_count(&result->strings) + 1);
    vector_each (function, &result->functions)
        bearers[function->name]++;
    for (enum side side = forest->side_count; side-- > 0;) {
        const id_vector *things = &forest->functions.of_id[side];
        for (size_t frame = 0; frame < things->count; frame++) {
            if (!things->items[frame])
                continue;
            struct label *label = &forest->labels.items[things->items[frame]];
            label->function = forest->groves[side].paths.frames.items[frame].function;
            label->side = side;
            label->is_function = true;
            label->is_unique =
                side == SIDE_RESULT && bearers[result->functions.items[label->function].name] == 1;
        }
    }
}

void forest_init(struct forest *forest, const struct profile *result,
                 const struct profile *baseline, const struct query *asked, bool is_by_thread) {
    const struct profile *profiles[SIDE_LIMIT] = {result, baseline};
    size_t side_count = baseline ? 2 : 1;
    *forest = (struct forest){.side_count = side_count, .is_by_thread = is_by_thread};
    catalog_init(&forest->functions, &groupings[GROUPING_FUNCTION], profiles, side_count);
    catalog_init(&forest->threads, &groupings[GROUPING_THREAD], profiles, side_count);
    struct query query = *asked;
    query.metric_count = baseline && (metric_is_sampled(asked->metrics[0]) ||
                                      metric_is_of_operations(asked->metrics[0]))
                             ? 2
                             : 1;
    for (enum side side = 0; side < side_count; side++) {
        query.metrics[0] = metric_in(profiles[side], asked->metrics[0]);
        query.metrics[1] = metric_of_samples(profiles[side], query.metrics[0]);
        plant(forest, side, profiles[side], &query);
    }
    add_labels(forest, &forest->functions);
    add_labels(forest, &forest->threads);
    find_functions(forest, result);
}

void forest_deinit(struct forest *forest) {
    for (size_t side = 0; side < forest->side_count; side++) {
        paths_deinit(&forest->groves[side].paths);
        trunk_deinit(&forest->groves[side].trunk);
        vector_deinit(&forest->groves[side].leaves);
    }
    catalog_deinit(&forest->functions);
    catalog_deinit(&forest->threads);
    vector_deinit(&forest->labels);
}

uint32_t forest_thread_label(const struct forest *forest, enum side side, uint32_t thread) {
    return forest->functions.hashes.count + catalog_thing(&forest->threads, side, thread);
}
