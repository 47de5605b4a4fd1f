#include "query/flame/forest.h"

#include "base/memory.h"
#include "query/compare/runs.h"

enum { OF_FRAMES, OF_THREADS, CATALOG_COUNT };

/* Until the catalogs are finished, a call's `label` is its frame, and `thread` the thread's id. */
struct planter {
    struct forest *forest;
    const struct profile *profiles[SIDE_LIMIT];
    struct paths paths[SIDE_LIMIT];
    struct catalog catalogs[CATALOG_COUNT];
    id_vector pending;
};

static void planter_deinit(struct planter *planter) {
    for (size_t side = 0; side < SIDE_LIMIT; side++)
        paths_deinit(&planter->paths[side]);
    for (size_t i = 0; i < CATALOG_COUNT; i++)
        catalog_deinit(&planter->catalogs[i]);
    vector_deinit(&planter->pending);
}
DEFINE_AUTO_DEINIT(planter)

static uint32_t add_call(struct forest *forest, uint32_t parent, struct flame_call call) {
    call.parent = parent;
    call.side = forest->calls.items[parent].side;
    call.next_sibling = forest->calls.items[parent].first_child;
    vector_push(&forest->calls, call);
    return forest->calls.items[parent].first_child = forest->calls.count - 1;
}

/* The call of a path below `top`. Those in `call_of_path` that are older are another thread's. */
static uint32_t call_of(struct planter *planter, uint32_t top, uint32_t path,
                        uint32_t *call_of_path) {
    const struct flame_call above = planter->forest->calls.items[top];
    const struct paths *paths = &planter->paths[above.side];
    for (; path && call_of_path[path] <= top; path = paths->paths.items[path].parent)
        vector_push(&planter->pending, path);
    uint32_t call = path ? call_of_path[path] : top;
    while (planter->pending.count > 0) {
        path = planter->pending.items[--planter->pending.count];
        uint32_t frame = paths->paths.items[path].frame;
        catalog_note(&planter->catalogs[OF_FRAMES], above.side, paths, frame, NULL);
        call = call_of_path[path] = add_call(
            planter->forest, call, (struct flame_call){.label = frame, .thread = above.thread});
    }
    return call;
}

/* The slices' indexes, with those of each thread together. The caller frees the array. */
static uint32_t *order_by_thread(const struct fold *fold, size_t thread_count) {
    AUTO(free) uint32_t *ends = NEW_ARRAY(uint32_t, thread_count);
    vector_each (slice, &fold->slices)
        ends[slice->ids[DIMENSION_THREAD]]++;
    for (size_t thread = 1; thread < thread_count; thread++)
        ends[thread] += ends[thread - 1];
    uint32_t *order = NEW_ARRAY(uint32_t, fold->slices.count);
    for (size_t i = fold->slices.count; i-- > 0;)
        order[--ends[fold->slices.items[i].ids[DIMENSION_THREAD]]] = i;
    return order;
}

static void plant(struct planter *planter, enum side side, const struct query *query) {
    struct forest *forest = planter->forest;
    const struct profile *profile = planter->profiles[side];
    struct paths *paths = &planter->paths[side];
    paths_init(paths, profile, query);
    AUTO(fold) struct fold fold;
    fold_init(&fold, profile, query, forest->is_by_thread ? DIMENSION_BIT(DIMENSION_THREAD) : 0);
    AUTO(free) uint32_t *order = order_by_thread(&fold, profile->threads.count);
    AUTO(free) uint32_t *call_of_path = NEW_ARRAY(uint32_t, paths->paths.count);
    uint32_t root = forest->roots[side] = forest->calls.count, top = root;
    vector_push(&forest->calls, (struct flame_call){.side = side});
    for (size_t i = 0; i < fold.slices.count; i++) {
        const uint32_t *ids = fold.slices.items[order[i]].ids;
        const uint64_t *amounts = sums_of(&fold.sums, order[i]);
        if (amounts[0] == 0)
            continue;
        uint32_t thread = ids[DIMENSION_THREAD];
        if (forest->is_by_thread && (top == root || forest->calls.items[top].thread != thread)) {
            catalog_note(&planter->catalogs[OF_THREADS], side, paths, 0, ids);
            top = add_call(forest, root, (struct flame_call){.thread = thread});
        }
        uint32_t call = call_of(planter, top, paths->of_stack[ids[DIMENSION_STACK]], call_of_path);
        weight_add(&forest->calls.items[call].self,
                   (struct weight){amounts[0], query->metric_count > 1 ? amounts[1] : 0});
    }
}

/* The frames' labels are numbered as their things, and the threads' follow. */
static void add_labels(struct forest *forest, const struct catalog *catalog) {
    for (uint32_t thing = 0; thing < catalog->hashes.count; thing++)
        vector_push(
            &forest->labels,
            (struct label){arena_string(&forest->texts, catalog_cells(catalog, thing)->text), "",
                           "", "", catalog->hashes.items[thing]});
}

static void describe_function(struct label *label, struct arena *texts,
                              const struct profile *profile, uint32_t id) {
    const struct profile_function *function = &profile->functions.items[id];
    uint32_t module = profile->modules.items[function->module].name;
    uint32_t file = function->file ? profile->files.items[function->file].name : 0;
    label->full_name = arena_string(texts, profile_string(profile, function->full_name));
    label->module = arena_string(texts, profile_string(profile, module));
    label->file = arena_string(texts, profile_string(profile, file));
    label->line = function->line;
    label->kind = code_kind_of(profile, id);
    label->is_function = true;
}

static void label_calls(struct planter *planter) {
    struct forest *forest = planter->forest;
    uint32_t first_of_threads = planter->catalogs[OF_FRAMES].hashes.count;
    vector_each (call, &forest->calls) {
        if (!call->parent)
            continue;
        if (forest->is_by_thread)
            call->thread = first_of_threads +
                           catalog_thing(&planter->catalogs[OF_THREADS], call->side, call->thread);
        if (forest->is_by_thread && call->parent == forest->roots[call->side]) {
            call->label = call->thread;
            continue;
        }
        const struct frame *frame = &planter->paths[call->side].frames.items[call->label];
        call->label = catalog_thing(&planter->catalogs[OF_FRAMES], call->side, call->label);
        call->is_inlined = frame->is_inlined;
        if (!forest->labels.items[call->label].is_function)
            describe_function(&forest->labels.items[call->label], &forest->texts,
                              planter->profiles[call->side], frame->function);
    }
}

static void find_namesakes(struct forest *forest) {
    AUTO(interner) struct interner names = {0};
    AUTO(vector) VECTOR(struct label *) firsts = {0}; /* by name */
    vector_each (label, &forest->labels) {
        uint32_t name = interner_add_string(&names, label->name);
        if (name > firsts.count)
            vector_push(&firsts, label);
        else
            label->has_namesake = firsts.items[name - 1]->has_namesake = true;
    }
}

void forest_init(struct forest *forest, const struct profile *result,
                 const struct profile *baseline, const struct query *asked, bool is_by_thread) {
    *forest = (struct forest){.side_count = baseline ? 2 : 1, .is_by_thread = is_by_thread};
    vector_resize(&forest->calls, 1);
    AUTO(planter) struct planter planter = {forest, {result, baseline}};
    for (size_t i = 0; i < CATALOG_COUNT; i++)
        catalog_init(&planter.catalogs[i],
                     &groupings[i == OF_THREADS ? GROUPING_THREAD : GROUPING_FUNCTION],
                     planter.profiles, forest->side_count);
    struct query query = *asked;
    query.metric_count = baseline && metric_is_sampled(asked->metrics[0]) ? 2 : 1;
    for (enum side side = 0; side < forest->side_count; side++) {
        query.metrics[0] = metric_in(planter.profiles[side], asked->metrics[0]);
        query.metrics[1] = metric_of_samples(planter.profiles[side], query.metrics[0]);
        plant(&planter, side, &query);
    }
    for (size_t i = 0; i < CATALOG_COUNT; i++) {
        catalog_finish(&planter.catalogs[i]);
        add_labels(forest, &planter.catalogs[i]);
    }
    label_calls(&planter);
    find_namesakes(forest);
    struct flame_call *calls = forest->calls.items;
    for (size_t id = forest->calls.count; id-- > 1;) {
        weight_add(&calls[id].total, calls[id].self);
        weight_add(&calls[calls[id].parent].total, calls[id].total);
    }
}

void forest_deinit(struct forest *forest) {
    vector_deinit(&forest->labels);
    vector_deinit(&forest->calls);
    arena_deinit(&forest->texts);
}
