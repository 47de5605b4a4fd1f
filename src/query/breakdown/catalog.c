#include "query/breakdown/catalog.h"

#include "base/memory.h"
#include "query/compare/identity.h"

#include <inttypes.h>
#include <xxhash.h>

void catalog_init(struct catalog *catalog, const struct grouping *grouping,
                  const struct profile *const *profiles, size_t side_count) {
    *catalog = (struct catalog){grouping, grouping->keys[0]->dimension, side_count};
    for (size_t side = 0; side < side_count; side++)
        groups_init(&catalog->groups[side], profiles[side], &grouping, 1);
    const struct groups *widest = catalog->groups; /* one side alone may have to show hosts */
    for (size_t side = 1; side < side_count; side++)
        if (catalog->groups[side].attribute_count > widest->attribute_count)
            widest = &catalog->groups[side];
    for (size_t side = 0; side < side_count; side++) {
        catalog->groups[side] = *widest;
        catalog->groups[side].profile = profiles[side];
    }
}

void catalog_deinit(struct catalog *catalog) {
    if (catalog->is_borrowed)
        return;
    for (size_t side = 0; side < catalog->side_count; side++) {
        groups_deinit(&catalog->groups[side]);
        vector_deinit(&catalog->of_id[side]);
    }
    vector_deinit(&catalog->cells);
    vector_deinit(&catalog->hashes);
    arena_deinit(&catalog->arena);
}

void catalog_note(struct catalog *catalog, enum side side, const struct paths *paths,
                  uint32_t frame, const uint32_t *ids) {
    uint32_t id = catalog->dimension == DIMENSION_STACK ? frame : ids[catalog->dimension];
    id_vector *known = &catalog->of_id[side];
    if (id >= known->count)
        vector_resize(known, (size_t)id + 1);
    if (!known->items[id])
        known->items[id] = groups_add(&catalog->groups[side], paths, frame, ids);
}

uint32_t catalog_add_row(struct catalog *catalog, const struct table *table, size_t row) {
    struct groups *groups = catalog->groups;
    struct value values[GROUPING_MAX_KEYS + GROUPING_MAX_DETAILS];
    for (size_t i = 0; i < groups->attribute_count; i++)
        values[i] = table_cells(table, row)[table_find_column(table, groups->attributes[i]->title)];
    return groups_add_values(groups, values);
}

static void set_thing(struct catalog *catalog, uint32_t thing, enum side side,
                      const struct value *values) {
    size_t width = catalog->groups->attribute_count;
    if (thing >= catalog->hashes.count) {
        vector_resize(&catalog->hashes, thing + 1);
        vector_resize(&catalog->cells, (thing + 1) * width);
    }
    uint64_t hash = side;
    for (size_t i = 0; i < width; i++) {
        struct value value = values[i];
        bool is_text = unit_is_text(value.unit);
        hash = is_text ? XXH3_64bits_withSeed(value.text, strlen(value.text), hash)
                       : XXH3_64bits_withSeed(&value.integer, sizeof value.integer, hash);
        if (is_text && catalog->side_count > 1)
            value.text = arena_string(&catalog->arena, value.text);
        catalog->cells.items[thing * width + i] = value;
    }
    catalog->hashes.items[thing] = hash;
}

static void read_values(const struct groups *groups, uint32_t group, struct value *values) {
    for (size_t i = 0; i < groups->attribute_count; i++)
        values[i] = groups_value(groups, group, i);
}

static void list_groups(const struct groups *groups, struct table *table) {
    for (size_t i = 0; i < groups->key_count; i++)
        table_add_column(table, COLUMN_KEY, groups->attributes[i]->unit,
                         groups->attributes[i]->title);
    groups_add_detail_columns(groups, table);
    for (uint32_t group = 1; group <= groups_count(groups); group++)
        read_values(groups, group, table_add_row(table, (struct row){0}));
}

/* The baseline is the first sheet, so that things go by the names that they have now. */
static void match_sides(struct catalog *catalog) {
    struct run runs[SIDE_LIMIT];
    struct sheet sheets[SIDE_LIMIT];
    for (size_t i = 0; i < SIDE_LIMIT; i++) {
        const struct groups *groups = &catalog->groups[SIDE_BASELINE - i];
        runs[i] = (struct run){(struct profile *)groups->profile, i};
        sheets[i] = (struct sheet){&runs[i]};
        list_groups(groups, &sheets[i].table);
    }
    sheets_identify(sheets, SIDE_LIMIT);
    for (size_t i = 0; i < SIDE_LIMIT; i++) {
        enum side side = SIDE_BASELINE - i;
        for (size_t row = 0; row < sheets[i].table.rows.count; row++)
            set_thing(catalog, sheets[i].identities[row], side, table_cells(&sheets[i].table, row));
        vector_each (thing, &catalog->of_id[side])
            *thing = *thing ? sheets[i].identities[*thing - 1] : 0;
        table_deinit(&sheets[i].table);
        free(sheets[i].identities);
    }
}

void catalog_finish(struct catalog *catalog) {
    struct value values[GROUPING_MAX_KEYS + GROUPING_MAX_DETAILS] = {value_text("Total")};
    set_thing(catalog, 0, SIDE_RESULT, values);
    if (catalog->side_count > 1) {
        match_sides(catalog);
        return;
    }
    for (uint32_t group = groups_count(catalog->groups); group > 0; group--) {
        read_values(catalog->groups, group, values);
        set_thing(catalog, group, SIDE_RESULT, values);
    }
}

/* It outlasts the copy of the profile that it was first asked for with. */
struct kept_catalog {
    struct catalog catalog;
    struct profile profile;
};

static void release_catalog(void *value) {
    catalog_deinit(&((struct kept_catalog *)value)->catalog);
    free(value);
}

bool catalog_borrow(struct catalog *catalog, const struct paths *paths) {
    if (catalog->side_count > 1 || !catalog->groups->is_by_function)
        return false;
    struct kept_catalog *kept = paths_recall(paths, catalog->grouping->name);
    if (!kept) {
        kept = NEW(struct kept_catalog);
        kept->profile = *catalog->groups->profile;
        catalog_init(&kept->catalog, catalog->grouping, &(const struct profile *){&kept->profile},
                     1);
        vector_resize(kept->catalog.of_id, paths->frames.count);
        const uint32_t no_ids[DIMENSION_COUNT] = {0};
        for (uint32_t frame = 0; frame < paths->frames.count; frame++)
            catalog_note(&kept->catalog, SIDE_RESULT, paths, frame, no_ids);
        catalog_finish(&kept->catalog);
        paths_keep(paths, catalog->grouping->name, kept, release_catalog);
    }
    catalog_deinit(catalog);
    *catalog = kept->catalog;
    catalog->is_borrowed = true;
    return true;
}

const char *catalog_name(const struct catalog *catalog, uint32_t thing, struct buffer *text) {
    const struct value *cells = catalog_cells(catalog, thing);
    if (catalog->groups->key_count == 1 && unit_is_text(cells->unit))
        return cells->text;
    text->size = 0;
    for (size_t i = 0; i < catalog->groups->key_count; i++) {
        buffer_append_string(text, i > 0 ? ":" : "");
        if (cells[i].unit == UNIT_UNKNOWN)
            buffer_append_string(text, PROFILE_UNKNOWN_NAME);
        else if (unit_is_text(cells[i].unit))
            buffer_append_string(text, cells[i].text);
        else
            buffer_printf(text, cells[i].unit == UNIT_ADDRESS ? "%#" PRIx64 : "%" PRIu64,
                          cells[i].integer);
    }
    return buffer_string(text);
}
