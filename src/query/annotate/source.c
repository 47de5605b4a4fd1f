#include "query/annotate/source.h"

#include "base/memory.h"

/* Lines without code are shown between two that have some, if there are no more than this. A wider
 * gap is other functions' text, as when a macro or an #include is the source of the code. */
enum { OWN_GAP_LIMIT = 200, INLINED_GAP_LIMIT = 12 };

void source_listing_deinit(struct source_listing *listing) {
    vector_deinit(&listing->lines);
    map_deinit(&listing->entries);
    vector_deinit(&listing->origins);
    map_deinit(&listing->shown);
    buffer_deinit(&listing->text);
}

static uint32_t entry_of(struct source_listing *listing, struct origin origin) {
    uint64_t key = map_pair(origin.file, origin.line);
    uint32_t entry = map_get(&listing->entries, key);
    if (!entry) {
        vector_push(&listing->lines, origin);
        entry = listing->lines.count;
        map_put(&listing->entries, key, entry);
    } else if (origin.is_own && !listing->lines.items[entry - 1].is_own) {
        listing->lines.items[entry - 1] = origin;
    }
    return entry;
}

static uint32_t find_lines(void *context, const struct profile_location *location,
                           id_vector *entries) {
    struct source_listing *listing = context;
    bool has_self = source_object_origins(listing->annotation->object, location->scope,
                                          location->file, location->line, &listing->origins);
    vector_each (origin, &listing->origins)
        vector_push(entries, entry_of(listing, *origin));
    return has_self ? entry_of(listing, listing->origins.items[0]) : 0;
}

/* Adds the lines that have code but no samples, and the first line of each function. */
static void add_quiet_lines(struct source_listing *listing) {
    const struct annotation *annotation = listing->annotation;
    AUTO(free) bool *is_sampled = NEW_ARRAY(bool, annotation->profile->functions.count);
    vector_each (line, &listing->lines)
        is_sampled[line->function] = true;
    vector_each (body, &annotation->code->bodies) {
        vector_each (span, &body->spans) {
            source_object_origins(annotation->object, span->scope, span->file, span->line,
                                  &listing->origins);
            vector_each (origin, &listing->origins)
                if (origin->line && (origin->is_own || is_sampled[origin->function]))
                    entry_of(listing, *origin);
        }
    }
    for (size_t i = 0, count = listing->lines.count; i < count; i++) {
        struct origin first = listing->lines.items[i];
        const struct profile_function *function =
            &annotation->profile->functions.items[first.function];
        first.line = function->line;
        if (first.line && first.file == function->file)
            entry_of(listing, first);
    }
}

static int compare_lines(const void *left, const void *right, void *context) {
    const struct profile *profile = context;
    const struct origin *a = left, *b = right;
    return COMPARE(b->is_own, a->is_own) ?: COMPARE(!a->line, !b->line)
               ?: strcmp(profile_string(profile, profile->files.items[a->file].path),
                         profile_string(profile, profile->files.items[b->file].path))
                  ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

bool source_listing_init(struct source_listing *listing, struct annotation *annotation) {
    *listing = (struct source_listing){annotation};
    annotation_add_samples(annotation, find_lines, listing);
    add_quiet_lines(listing);
    bool has_lines = false;
    vector_each (line, &listing->lines)
        has_lines |= line->line > 0;
    if (has_lines)
        qsort_r(listing->lines.items, listing->lines.count, sizeof(struct origin), compare_lines,
                (void *)annotation->profile);
    return has_lines;
}

static void warn_of_file(const struct profile *profile, uint32_t file, enum source_state state,
                         struct table *table) {
    const char *path = profile_string(profile, profile->files.items[file].path);
    if (table->warning.message || !file || state == SOURCE_FOUND)
        return;
    table->warning.message =
        state == SOURCE_CHANGED
            ? arena_format(&table->arena,
                           "%s is newer than its program, or differs from what was compiled, so "
                           "its text may not be that of the lines",
                           path)
            : arena_format(&table->arena, "%s was not found, so its lines have no text", path);
    table->warning.hint = "give -source-search-dir a folder with the source that was compiled";
}

static void add_line(struct source_listing *listing, struct origin origin, struct table *table) {
    static const char *const states[] = {
        [SOURCE_MISSING] = "missing", [SOURCE_FOUND] = NULL, [SOURCE_CHANGED] = "changed"};
    struct annotation *annotation = listing->annotation;
    const struct profile *profile = annotation->profile;
    uint64_t key = map_pair(origin.file, origin.line);
    if (map_get(&listing->shown, key))
        return;
    bool follows = map_get(&listing->shown, key - 1);
    map_put(&listing->shown, key, true);
    listing->text.size = 0;
    if (origin.line && origin.line <= code_line_count(annotation->code, origin.file))
        code_append_line(annotation->code, origin.file, origin.line, &listing->text);
    enum source_state state = annotation->code->sources.items[origin.file].state;
    warn_of_file(profile, origin.file, state, table);
    struct value *details;
    struct value *cells =
        annotation_add_row(annotation, map_get(&listing->entries, key), table, &details);
    vector_last(&table->rows)->starts_block = !follows && state != SOURCE_MISSING;
    vector_last(&table->rows)->place = source_place_at(profile, origin.file, origin.line);
    cells[0] = annotation_line(origin.line);
    if (state != SOURCE_MISSING)
        cells[1] = value_text(arena_string(&table->arena, buffer_string(&listing->text)));
    details[0] = value_text(profile_string(profile, profile->files.items[origin.file].name));
    details[1] = value_text(states[state]);
    if (origin.function)
        details[2] =
            (struct value){UNIT_SYMBOL, .text = profile_function_name(profile, origin.function)};
}

/* The text between the last line that was shown and this one, or the end of the last one's file. */
static void add_gap(struct source_listing *listing, struct origin last, struct origin next,
                    struct table *table) {
    struct annotation *annotation = listing->annotation;
    bool is_same_file = last.file == next.file && last.line && next.line;
    uint32_t end = is_same_file ? next.line : UINT32_MAX;
    if (!annotation->object->has_file) {
        uint32_t limit = next.is_own ? OWN_GAP_LIMIT : INLINED_GAP_LIMIT;
        if (!is_same_file || last.function != next.function || end - last.line > limit)
            return;
    }
    uint32_t function = is_same_file && last.function == next.function ? last.function : 0;
    end = MIN(end, code_line_count(annotation->code, last.file) + 1);
    for (uint32_t line = last.line + 1; line < end; line++)
        if (!map_get(&listing->entries, map_pair(last.file, line)))
            add_line(listing, (struct origin){function, last.file, line}, table);
}

struct error *annotate_source(struct annotation *annotation, struct table *table) {
    AUTO(source_listing) struct source_listing listing;
    bool has_lines = source_listing_init(&listing, annotation);
    if (!has_lines && !annotation->object->is_absent)
        return error_hint(error_new(ERROR_FAILED, "the result has no source lines for that code"),
                          "compile it with -g or install its debug file, or add `-group-by "
                          "address` to see its instructions");

    table_add_column(table, COLUMN_KEY, UNIT_NUMBER, "Source Line")->short_title = "Line";
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Source")->is_listing = true;
    annotation_add_columns(annotation, table);
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Source File");
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Source Status");
    table_add_column(table, COLUMN_DETAIL, UNIT_SYMBOL, "Function");
    struct origin last = {0};
    vector_each (line, &listing.lines) {
        if (annotation->object->has_file && line->file != last.file) {
            add_gap(&listing, last, *line, table);
            last = (struct origin){.file = line->file, .line = 1};
            add_line(&listing, line->line == 1 ? *line : last, table);
        }
        add_gap(&listing, last, *line, table);
        add_line(&listing, *line, table);
        last = *line;
    }
    add_gap(&listing, last, (struct origin){0}, table);
    return NULL;
}
