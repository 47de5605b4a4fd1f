#include "query/annotate/annotation.h"

#include "base/memory.h"
#include "decode/isa.h"
#include "profile/python.h"
#include "query/annotate/assembly.h"
#include "query/annotate/source.h"
#include "query/group/grouping.h"
#include "query/report/reports.h"
#include "query/report/sort.h"
#include "trace/property.h"

void annotation_deinit(struct annotation *annotation) {
    sums_deinit(&annotation->self);
    sums_deinit(&annotation->total);
}

/* The entries of a location. */
struct found {
    bool is_known;
    uint32_t self, first, end;
};

/* By stack: whether it is a slice's, or that of a caller of one. The caller frees the array. */
static bool *mark_reached(const struct profile *profile, const struct fold *fold) {
    bool *is_reached = NEW_ARRAY(bool, profile->stacks.count);
    vector_each (slice, &fold->slices)
        is_reached[slice->stack] = true;
    for (size_t stack = profile->stacks.count; stack-- > 1;)
        is_reached[profile->stacks.items[stack].parent] |= is_reached[stack];
    return is_reached;
}

/* The stacks whose innermost frame has entries, as a tree. Most frames have none. Node 0 is the
 * root, and a parent comes before its children. */
struct node {
    const struct found *found;
    uint32_t parent, first_child, next_sibling;
};

typedef VECTOR(struct node) node_vector;

/* A node adds all its samples to an entry, unless one of its callers has that entry too. */
static void add_totals(struct annotation *annotation, const node_vector *nodes,
                       const struct sums *sums, const id_vector *entries) {
    uint32_t last_entry = 0;
    vector_each (entry, entries)
        last_entry = MAX(last_entry, *entry);
    AUTO(free) uint32_t *open_counts = NEW_ARRAY(uint32_t, last_entry + 1);
    for (uint32_t at = nodes->items[0].first_child; at;) {
        const struct node *node = &nodes->items[at];
        for (uint32_t i = node->found->first; i < node->found->end; i++)
            if (open_counts[entries->items[i]]++ == 0)
                sums_add(&annotation->total, entries->items[i], sums_of(sums, at));
        for (at = node->first_child; !at && node != nodes->items;
             node = &nodes->items[node->parent]) {
            for (uint32_t i = node->found->first; i < node->found->end; i++)
                open_counts[entries->items[i]]--;
            at = node->next_sibling;
        }
    }
}

/* The entry whose Self a stack counts for. Python's interpreter is the code of the line that it
 * runs. */
static uint32_t find_self(const struct profile *profile, const struct found *by_location,
                          uint32_t leaf) {
    for (uint32_t stack = leaf; stack; stack = profile->stacks.items[stack].parent) {
        uint32_t location = profile->stacks.items[stack].location;
        uint32_t function = profile_host_function(profile, location);
        if (by_location[location].self)
            return stack == leaf || profile_python_origin(profile, function)
                       ? by_location[location].self
                       : 0;
        if (!profile_is_python_machinery(profile, function))
            break;
    }
    return 0;
}

void annotation_add_samples(struct annotation *annotation, entry_finder *find, void *context) {
    const struct profile *profile = annotation->profile;
    const struct profile_stack *stacks = profile->stacks.items;
    const struct fold *fold = annotation->fold;
    annotation->self.width = annotation->total.width = fold->sums.width;
    AUTO(free) bool *is_reached = mark_reached(profile, fold);
    AUTO(free) struct found *by_location = NEW_ARRAY(struct found, profile->locations.count);
    AUTO(vector) id_vector entries = {0};
    vector_resize(&entries, 1); /* so that even an empty run has somewhere to lie */
    AUTO(vector) node_vector nodes = {0};
    vector_resize(&nodes, 1);
    AUTO(free) uint32_t *nearest = NEW_ARRAY(uint32_t, profile->stacks.count); /* node, by stack */
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
        if (!is_reached[stack])
            continue;
        struct found *found = &by_location[stacks[stack].location];
        if (!found->is_known) {
            *found = (struct found){true, .first = entries.count};
            found->self =
                find(context, &profile->locations.items[stacks[stack].location], &entries);
            found->end = entries.count;
        }
        uint32_t parent = nearest[stack] = nearest[stacks[stack].parent];
        if (found->end == found->first)
            continue;
        struct node node = {found, parent, .next_sibling = nodes.items[parent].first_child};
        nearest[stack] = nodes.items[parent].first_child = nodes.count;
        vector_push(&nodes, node);
    }
    AUTO(sums) struct sums sums = {.width = fold->sums.width};
    vector_resize(&sums.amounts, nodes.count * sums.width);
    for (size_t slice = 0; slice < fold->slices.count; slice++) {
        uint32_t leaf = fold->slices.items[slice].stack;
        if (!nearest[leaf])
            continue;
        sums_add(&sums, nearest[leaf], sums_of(&fold->sums, slice));
        uint32_t self = find_self(profile, by_location, leaf);
        if (self)
            sums_add(&annotation->self, self, sums_of(&fold->sums, slice));
    }
    for (size_t node = nodes.count; node-- > 1;)
        sums_add(&sums, nodes.items[node].parent, sums_of(&sums, node));
    add_totals(annotation, &nodes, &sums, &entries);
}

uint64_t annotation_amount(const struct sums *sums, uint32_t entry, size_t metric) {
    return entry * sums->width < sums->amounts.count ? sums_of(sums, entry)[metric] : 0;
}

uint64_t annotation_total(const struct annotation *annotation, uint32_t entry) {
    return annotation_amount(&annotation->total, entry, 0);
}

void annotation_add_columns(const struct annotation *annotation, struct table *table) {
    const struct query *query = annotation->query;
    table->indented_column = SIZE_MAX;
    table->share_column = table->columns.count;
    for (size_t i = 0; i < query->metric_count; i++)
        table_add_metric(table, query->metrics[i], "Total");
    for (size_t i = 0; i < query->metric_count; i++)
        table_add_metric(table, query->metrics[i], "Self");
}

struct value *annotation_add_row(const struct annotation *annotation, uint32_t entry,
                                 struct table *table, struct value **details) {
    const struct query *query = annotation->query;
    uint64_t total = annotation_total(annotation, entry);
    struct row row = {.share = total > 0 ? row_share(total, annotation->fold->totals[0]) : -1};
    struct value *cells = table_add_row(table, row), *cell = cells + table->share_column;
    for (size_t i = 0; i < query->metric_count; i++)
        *cell++ = metric_value(query->metrics[i], annotation_amount(&annotation->total, entry, i));
    for (size_t i = 0; i < query->metric_count; i++)
        *cell++ = metric_value(query->metrics[i], annotation_amount(&annotation->self, entry, i));
    *details = cell;
    return cells;
}

static struct error *choose_listing(const struct query *query, unsigned *listing) {
    *listing = 0;
    for (size_t i = 0; i < query->grouping_count; i++) {
        const struct grouping *grouping = query->groupings[i];
        if (grouping == &groupings[GROUPING_ADDRESS])
            *listing |= LIST_INSTRUCTIONS;
        else if (grouping == &groupings[GROUPING_BASIC_BLOCK])
            *listing |= LIST_BLOCKS;
        else if (grouping != &groupings[GROUPING_SOURCE_LINE] && !grouping->is_function)
            return error_hint(
                error_new(ERROR_USAGE, "-source-object cannot be grouped by %s", grouping->name),
                "group by source-line, address or basic-block, and narrow it with -filter");
    }
    return NULL;
}

struct error *query_check_decoder(const struct profile *profile) {
    bool has_foreign_code = false;
    vector_each (module, &profile->modules) {
        if (isa_of_machine(module->machine))
            return NULL;
        has_foreign_code |= module->machine != 0;
    }
    if (!has_foreign_code)
        return NULL;
    return error_hint(
        error_new(ERROR_FAILED,
                  "this result's code is for %s, and only x86 and aarch64 code can be decoded "
                  "into instructions, blocks and loops",
                  profile_property(profile, PROPERTY_ARCHITECTURE) ?: "another CPU"),
        "the reports of functions, source lines and addresses work");
}

struct error *query_annotate(const struct profile *profile, const struct query *query,
                             struct table *table) {
    unsigned listing;
    TRY(choose_listing(query, &listing));
    if (listing)
        TRY(query_check_decoder(profile));
    AUTO(source_object) struct source_object object;
    AUTO(error) struct error *error = source_object_init(&object, profile, query);
    if (error && !(object.is_absent && query->may_lack_object))
        return MOVE(error);
    AUTO(code) struct code code;
    code_init(&code, profile);
    AUTO(fold) struct fold fold;
    fold_init(&fold, profile, query, 0);
    AUTO(annotation) struct annotation annotation = {profile, query, &object, &code, &fold};
    TRY(listing ? annotate_assembly(&annotation, listing, table)
                : annotate_source(&annotation, table));
    if (error)
        table->warning = (struct record_notice){arena_string(&table->arena, error->message),
                                                "it counts as taking no time there"};
    table_keep_largest(table, query->limit);
    return NULL;
}
