/* Reads the samples that a breakdown grows from. */
#include "base/memory.h"
#include "query/breakdown/breakdown.h"
#include "query/ratios.h"
#include "query/report/reports.h"

/* Paths are marked first and then visited in order, which spares a cache miss for each slice. */
static void note_frames(struct catalog *catalog, enum side side, const struct ground *ground,
                        bool has_callers) {
    const struct paths *paths = &ground->paths;
    AUTO(free) bool *is_used = NEW_ARRAY(bool, paths->paths.count);
    vector_each (slice, &ground->fold.slices)
        is_used[paths->of_stack[slice->stack]] = true;
    AUTO(free) bool *has_frame = NEW_ARRAY(bool, paths->frames.count);
    for (size_t path = paths->paths.count; path-- > 1;) {
        if (!is_used[path])
            continue;
        is_used[paths->paths.items[path].parent] |= has_callers;
        has_frame[paths->paths.items[path].frame] = true;
    }
    for (uint32_t frame = 0; frame < paths->frames.count; frame++)
        if (has_frame[frame])
            catalog_note(catalog, side, paths, frame, NULL);
}

static void note_level(struct catalog *catalog, enum side side, const struct ground *ground) {
    if (grouping_is_of_frames(catalog->grouping)) {
        note_frames(catalog, side, ground, false);
        return;
    }
    for (size_t i = 0; i < ground->fold.slices.count; i++)
        catalog_note(catalog, side, &ground->paths, 0, fold_ids(&ground->fold, i));
}

void breakdown_list_frames(struct breakdown *breakdown) {
    struct catalog *catalog = &breakdown->catalogs[breakdown->level_count];
    if (catalog->hashes.count > 0 || catalog_borrow(catalog, &breakdown->grounds->paths))
        return;
    for (size_t side = 0; side < breakdown->side_count; side++)
        note_frames(catalog, side, &breakdown->grounds[side], true);
    catalog_finish(catalog);
}

static void read_side(struct breakdown *breakdown, enum side side, const struct profile *profile,
                      struct query query) {
    struct ground *ground = &breakdown->grounds[side];
    unsigned dimensions = DIMENSION_BIT(DIMENSION_STACK);
    for (size_t level = 0; level < breakdown->level_count; level++)
        dimensions |= breakdown->catalogs[level].groups->dimensions;
    for (size_t i = 0; i < query.metric_count; i++)
        query.metrics[i] = metric_in(profile, query.metrics[i]);
    if (query.shows_ratios)
        query_add_ratio_inputs(&query, profile);
    while (query.metric_count < breakdown->metric_count)
        query.metrics[query.metric_count++] = (struct metric){.is_input = true};
    memcpy(breakdown->metrics[side], query.metrics, query.metric_count * sizeof *query.metrics);
    paths_init(&ground->paths, profile, &query);
    fold_init(&ground->fold, profile, &query, dimensions);
    if (breakdown->level_count == 0)
        trunk_init(&ground->trunk, &ground->paths, &ground->fold);
}

/* Whether a report by these groupings may have tallies, each of which belongs to one row alone. */
static bool has_tallies(const struct profile *profile, const struct query *query) {
    const struct grouping *last = query->groupings[query->grouping_count - 1];
    unsigned above = 0, threads = DIMENSION_BIT(DIMENSION_THREAD);
    for (size_t i = 0; i + 1 < query->grouping_count; i++)
        above |= DIMENSION_BIT(query->groupings[i]->keys[0]->dimension);
    if (dimension_is_of_io(last->keys[0]->dimension)) /* latencies */
        return !(above & DIMENSION_BIT(DIMENSION_STACK));
    if (last->is_function)
        return profile->counted.count > 1 && !(above & ~(threads | DIMENSION_BIT(DIMENSION_STACK)));
    if (last->keys[0]->dimension == DIMENSION_FRAME)
        return !above;
    if (dimension_is_timed(last->keys[0]->dimension))
        return !(above & ~threads);
    return query_groups_threads_alone(query) && query_activities(query) == ACTIVITIES_OF_TIME;
}

static size_t place_tally_column(struct breakdown *breakdown, const struct column *column) {
    size_t place = 0;
    while (place < breakdown->tally_count &&
           strcmp(breakdown->tally_columns[place].title, column->title) != 0)
        place++;
    breakdown->tally_columns[place] = *column;
    breakdown->tally_count = MAX(breakdown->tally_count, place + 1);
    return place;
}

/* They come from the report itself, with the rows that have a tally and no samples. */
static struct error *add_tallies(struct breakdown *breakdown, const struct profile *profile,
                                 const struct query *query) {
    AUTO(table) struct table table = {0};
    TRY(query_hotspots(profile, query, &table));
    size_t first = table.share_column + query->metric_count, count = 0;
    size_t places[BREAKDOWN_MAX_TALLIES];
    for (; first + count < table.columns.count &&
           table.columns.items[first + count].role == COLUMN_METRIC;
         count++)
        places[count] = place_tally_column(breakdown, &table.columns.items[first + count]);
    for (size_t row = 0; row < table.rows.count; row++) {
        struct row_tally tally = {query->grouping_count};
        bool has_value = false;
        for (size_t i = 0; i < count; i++) {
            tally.cells[places[i]] = table_cells(&table, row)[first + i];
            has_value |= tally.cells[places[i]].unit != UNIT_NONE;
        }
        if (!has_value)
            continue;
        for (size_t level = 0; level < tally.depth; level++)
            tally.things[level] = catalog_add_row(&breakdown->catalogs[level], &table, row);
        vector_push(&breakdown->tallies, tally);
    }
    return NULL;
}

static struct error *fill_levels(struct breakdown *breakdown, const struct profile *profile,
                                 const struct query *query) {
    struct query upper = *query;
    bool is_tallied[QUERY_MAX_GROUPINGS], has_any = false;
    for (size_t level = 0; level < breakdown->level_count; level++) {
        upper.grouping_count = level + 1;
        has_any |= is_tallied[level] = breakdown->side_count == 1 && has_tallies(profile, &upper);
    }
    for (size_t level = 0; level < breakdown->level_count; level++) {
        struct catalog *catalog = &breakdown->catalogs[level];
        if (!has_any && catalog_borrow(catalog, &breakdown->grounds->paths))
            continue;
        for (size_t side = 0; side < breakdown->side_count; side++)
            note_level(catalog, side, &breakdown->grounds[side]);
        upper.grouping_count = level + 1;
        if (is_tallied[level])
            TRY(add_tallies(breakdown, profile, &upper));
    }
    for (size_t level = 0; level < breakdown->level_count; level++)
        if (!breakdown->catalogs[level].is_borrowed)
            catalog_finish(&breakdown->catalogs[level]);
    return NULL;
}

static void count_metrics(struct breakdown *breakdown, const struct profile *const *profiles,
                          const struct query *query) {
    breakdown->metric_count = breakdown->first_input = query->metric_count;
    for (size_t side = 0; query->shows_ratios && side < breakdown->side_count; side++) {
        breakdown->ratios[side] = ratios_of(profiles[side]);
        breakdown->metric_count = MAX(breakdown->metric_count,
                                      query->metric_count + breakdown->ratios[side]->inputs.count);
    }
}

struct error *breakdown_new(const struct profile *profile, const struct profile *baseline,
                            const struct query *query, bool is_grouped, struct breakdown **out) {
    const struct profile *profiles[SIDE_LIMIT] = {profile, baseline};
    struct breakdown *breakdown = NEW(struct breakdown);
    breakdown->side_count = baseline ? 2 : 1;
    count_metrics(breakdown, profiles, query);
    breakdown->level_count = is_grouped ? query->grouping_count : 0;
    breakdown->aspect_count = is_grouped ? 1 : ASPECT_LIMIT;
    breakdown->sums.width =
        breakdown->side_count * breakdown->aspect_count * breakdown->metric_count;
    const struct grouping *loop = &groupings[GROUPING_LOOP];
    const struct grouping *of_frames =
        query_groups_by(query, loop) ? loop : &groupings[GROUPING_FUNCTION];
    for (size_t level = 0; level <= breakdown->level_count; level++) {
        bool is_level = level < breakdown->level_count;
        catalog_init(&breakdown->catalogs[level], is_level ? query->groupings[level] : of_frames,
                     profiles, breakdown->side_count);
        breakdown->names_innermost |= is_level && query->groupings[level]->is_function;
    }
    for (size_t side = 0; side < breakdown->side_count; side++)
        read_side(breakdown, side, profiles[side], *query);

    struct error *error = fill_levels(breakdown, profile, query);
    if (error) {
        breakdown_free(breakdown);
        return error;
    }
    if (baseline || !is_grouped)
        breakdown_list_frames(breakdown);
    *out = breakdown;
    return NULL;
}

void breakdown_free(struct breakdown *breakdown) {
    for (size_t level = 0; level <= breakdown->level_count; level++)
        catalog_deinit(&breakdown->catalogs[level]);
    for (size_t side = 0; side < breakdown->side_count; side++) {
        paths_deinit(&breakdown->grounds[side].paths);
        fold_deinit(&breakdown->grounds[side].fold);
        trunk_deinit(&breakdown->grounds[side].trunk);
    }
    vector_deinit(&breakdown->strands);
    free(breakdown->is_called);
    vector_deinit(&breakdown->nodes);
    vector_deinit(&breakdown->tallies);
    vector_deinit(&breakdown->order);
    vector_deinit(&breakdown->children);
    sums_deinit(&breakdown->sums);
    map_deinit(&breakdown->roots);
    free(breakdown);
}
