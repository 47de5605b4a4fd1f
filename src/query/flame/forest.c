#include "query/flame/forest.h"

#include "base/memory.h"
#include "query/compare/identity.h"
#include "query/stack/tree.h"

enum { OF_FRAMES, OF_THREADS, ROSTER_COUNT };

/* The groups of frames, or of threads, of each side. */
struct roster {
    struct sheet sheets[SIDE_COUNT]; /* a row for each group; empty without a baseline */
    struct map labels;               /* by identity */
};

struct planter {
    struct forest *forest;
    struct run runs[SIDE_COUNT];
    struct call_tree *trees[SIDE_COUNT];
    struct roster rosters[ROSTER_COUNT];
    struct interner names;
    id_vector first_labels; /* by name */
};

static void planter_deinit(struct planter *planter) {
    for (size_t side = 0; side < SIDE_COUNT; side++)
        if (planter->trees[side])
            call_tree_free(planter->trees[side]);
    for (struct roster *roster = planter->rosters; roster < planter->rosters + ROSTER_COUNT;
         roster++) {
        for (size_t side = 0; side < SIDE_COUNT; side++) {
            table_deinit(&roster->sheets[side].table);
            free(roster->sheets[side].identities);
        }
        map_deinit(&roster->labels);
    }
    interner_deinit(&planter->names);
    vector_deinit(&planter->first_labels);
}
DEFINE_AUTO_DEINIT(planter)

/* As in a comparison, the baseline comes first and the result is the reference. */
static size_t sheet_of(enum flame_side side) { return side == SIDE_RESULT; }

static void list_groups(const struct groups *groups, struct table *table) {
    table_add_column(table, COLUMN_KEY, groups->attributes[0]->unit, groups->attributes[0]->title);
    groups_add_detail_columns(groups, table);
    for (uint32_t group = 1; group <= groups_count(groups); group++) {
        *table_add_row(table, (struct row){0}) = groups_value(groups, group, 0);
        groups_fill_details(groups, group, table);
    }
}

static void match_groups(struct planter *planter, size_t which) {
    struct sheet *sheets = planter->rosters[which].sheets;
    for (enum flame_side side = 0; side < SIDE_COUNT; side++) {
        const struct call_tree *tree = planter->trees[side];
        sheets[sheet_of(side)].run = &planter->runs[side];
        list_groups(which == OF_THREADS ? &tree->contexts : &tree->frames,
                    &sheets[sheet_of(side)].table);
    }
    sheets_identify(sheets, SIDE_COUNT);
}

static struct label describe_function(struct arena *texts, const struct profile *profile,
                                      uint32_t id) {
    const struct profile_function *function = &profile->functions.items[id];
    uint32_t module = profile->modules.items[function->module].name;
    uint32_t file = function->file ? profile->files.items[function->file].name : 0;
    return (struct label){.full_name =
                              arena_string(texts, profile_string(profile, function->full_name)),
                          .module = arena_string(texts, profile_string(profile, module)),
                          .file = arena_string(texts, profile_string(profile, file)),
                          .line = function->line,
                          .kind = code_kind_of(profile, id),
                          .is_function = true};
}

static uint32_t add_label(struct planter *planter, struct label label, const char *name) {
    struct forest *forest = planter->forest;
    label.name = arena_string(&forest->texts, name);
    uint32_t id = interner_add_string(&planter->names, name);
    label.has_namesake = id <= planter->first_labels.count;
    if (label.has_namesake)
        forest->labels.items[planter->first_labels.items[id - 1]].has_namesake = true;
    else
        vector_push(&planter->first_labels, forest->labels.count);
    vector_push(&forest->labels, label);
    return forest->labels.count - 1;
}

static const struct label no_function = {.full_name = "", .module = "", .file = ""};

static uint32_t label_of(struct planter *planter, enum flame_side side, uint32_t id) {
    const struct call_tree *tree = planter->trees[side];
    const struct call_node *node = &tree->nodes.items[id];
    struct roster *roster = &planter->rosters[node->is_context ? OF_THREADS : OF_FRAMES];
    const struct sheet *sheet = &roster->sheets[sheet_of(side)];
    uint32_t identity = sheet->identities ? sheet->identities[node->group - 1] : node->group;
    uint32_t label = map_get(&roster->labels, identity);
    if (label)
        return label;
    label =
        add_label(planter,
                  node->is_context ? no_function
                                   : describe_function(&planter->forest->texts,
                                                       planter->runs[side].profile, node->function),
                  sheet->identities ? table_cells(&sheet->table, node->group - 1)->text
                                    : call_tree_name(tree, id).text);
    map_put(&roster->labels, identity, label);
    return label;
}

static struct weight weight_of(const struct sums *sums, uint32_t node) {
    return (struct weight){*sums_of(sums, node), sums->width > 1 ? sums_of(sums, node)[1] : 0};
}

static void plant(struct planter *planter, enum flame_side side) {
    struct forest *forest = planter->forest;
    const struct call_tree *tree = planter->trees[side];
    uint32_t root = forest->roots[side] = forest->calls.count;
    vector_resize(&forest->calls, root + tree->nodes.count);
    struct call *calls = forest->calls.items + root;
    for (uint32_t id = 0; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        struct call *call = &calls[id], *parent = &calls[node->parent];
        *call = (struct call){.side = side,
                              .is_inlined = node->is_inlined,
                              .self = weight_of(&tree->self, id),
                              .total = weight_of(&tree->total, id)};
        if (id == 0 || call->total.amount == 0)
            continue;
        call->parent = root + node->parent;
        call->label = label_of(planter, side, id);
        call->thread = node->is_context ? call->label : parent->thread;
        call->next_sibling = parent->first_child;
        parent->first_child = root + id;
    }
}

struct error *forest_init(struct forest *forest, const struct profile *result,
                          const struct profile *baseline, const struct query *asked,
                          bool is_by_thread) {
    *forest = (struct forest){.side_count = baseline ? SIDE_COUNT : 1};
    AUTO(planter) struct planter planter = {forest};
    struct query query = *asked;
    query.groupings[0] = &groupings[is_by_thread ? GROUPING_THREAD : GROUPING_FUNCTION];
    query.grouping_count = 1;
    query.metric_count = baseline && metric_is_sampled(asked->metrics[0]) ? 2 : 1;
    for (enum flame_side side = 0; side < forest->side_count; side++) {
        const struct profile *profile = side == SIDE_RESULT ? result : baseline;
        planter.runs[side] = (struct run){(struct profile *)profile, sheet_of(side)};
        query.metrics[0] = metric_in(profile, asked->metrics[0]);
        query.metrics[1] = metric_of_samples(profile, query.metrics[0]);
        TRY(call_tree_new(profile, &query, &planter.trees[side]));
    }
    if (baseline)
        match_groups(&planter, OF_FRAMES);
    if (baseline && is_by_thread)
        match_groups(&planter, OF_THREADS);
    add_label(&planter, no_function, call_tree_name(planter.trees[SIDE_RESULT], 0).text);
    vector_resize(&forest->calls, 1);
    for (enum flame_side side = 0; side < forest->side_count; side++)
        plant(&planter, side);
    return NULL;
}

void forest_deinit(struct forest *forest) {
    vector_deinit(&forest->labels);
    vector_deinit(&forest->calls);
    arena_deinit(&forest->texts);
}
