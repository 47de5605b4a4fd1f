#include "query/compare/listing.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/code.h"
#include "query/compare/names.h"
#include "query/compare/sequence.h"

#include <ctype.h>

static size_t text_column(const struct table *table) {
    vector_each (column, &table->columns)
        if (column->is_listing)
            return column - table->columns.items;
    return SIZE_MAX;
}

static void append_without_spaces(struct bytes line, struct buffer *out) {
    for (size_t i = 0; i < line.size; i++)
        if (!isspace(line.data[i]))
            buffer_append(out, &line.data[i], 1);
}

/* An instruction without what moves from build to build: addresses, and the numbers of blocks. */
static void append_without_places(const char *text, struct buffer *out) {
    enum { SHORTEST_ADDRESS = sizeof "0x1000" - 1 };
    for (const char *rest = text; *rest;) {
        size_t size = isdigit((uint8_t)*rest) ? strspn(rest, "0123456789abcdefx") : 0;
        bool is_place = size >= SHORTEST_ADDRESS || memchr(text, '<', rest - text) ||
                        text_starts_with(text, "Block");
        if (size == 0 || !is_place)
            buffer_append(out, rest, MAX(size, 1));
        rest += MAX(size, 1);
    }
}

/* A line is its text without spaces, or its number if the text is not known. */
static id_vector read_lines(const struct table *table, struct interner *texts) {
    id_vector lines = {0};
    size_t column = text_column(table), number = table_find_column(table, "Source Line");
    size_t status = table_find_column(table, "Source Status");
    bool is_assembly = column == table_find_column(table, "Assembly");
    AUTO(buffer) struct buffer text = {0};
    for (size_t row = 0; row < table->rows.count; row++) {
        const struct value *cells = table_cells(table, row);
        text.size = 0;
        bool is_missing = status != SIZE_MAX && unit_is_text(cells[status].unit) &&
                          strcmp(cells[status].text, "missing") == 0;
        if (is_assembly) {
            append_without_places(cells[column].text, &text);
        } else if (unit_is_text(cells[column].unit) && !is_missing) {
            append_without_spaces(bytes_of_string(cells[column].text), &text);
        } else if (number != SIZE_MAX) {
            buffer_printf(&text, " %llu", (unsigned long long)cells[number].integer);
        }
        vector_push(&lines, interner_add_string(texts, buffer_string(&text)));
    }
    return lines;
}

/* Merges the last sheet's lines into the listing, with what it lacks before what it adds. */
static void merge(id_vector *listing, const id_vector *lines, struct sheet *sheets, size_t last) {
    AUTO(free) size_t *partners =
        sequence_pair(listing->items, listing->count, lines->items, lines->count);
    AUTO(free) uint32_t *new_places = NEW_ARRAY(uint32_t, listing->count);
    id_vector merged = {0};
    for (size_t old = 0, row = 0, paired = 0; row <= lines->count; row++) {
        for (paired = MAX(paired, row); paired < lines->count && partners[paired] == SIZE_MAX;)
            paired++;
        size_t end = paired < lines->count ? partners[paired] : SIZE_MAX;
        for (; old < listing->count && old < end; old++) {
            new_places[old] = merged.count;
            vector_push(&merged, listing->items[old]);
        }
        if (row == lines->count)
            break;
        if (row == paired)
            new_places[old++] = merged.count;
        sheets[last].entries[row] = merged.count;
        vector_push(&merged, lines->items[row]);
    }
    for (struct sheet *sheet = sheets; sheet < sheets + last; sheet++)
        for (size_t row = 0; row < sheet->table.rows.count; row++)
            sheet->entries[row] = new_places[sheet->entries[row]];
    vector_deinit(listing);
    *listing = merged;
}

size_t listings_place(struct sheet *sheets, size_t count) {
    AUTO(interner) struct interner texts = {0};
    AUTO(vector) id_vector listing = {0};
    for (size_t i = 0; i < count; i++) {
        AUTO(vector) id_vector lines = read_lines(&sheets[i].table, &texts);
        merge(&listing, &lines, sheets, i);
    }
    return listing.count;
}

/* The file with text whose path has the longest end in common with `path`, if just one has; or 0.
 */
static uint32_t find_file(const struct profile *profile, const struct code *code,
                          const char *path) {
    for (int parts = 1;; parts++) {
        const char *end = path_end(path, parts);
        const struct profile_file *found = NULL;
        bool is_ambiguous = false;
        vector_each (file, &profile->files) {
            if (code->sources.items[file - profile->files.items].text.size == 0 ||
                strcmp(path_end(profile_string(profile, file->path), parts), end) != 0)
                continue;
            is_ambiguous |= found && found->path != file->path;
            found = file;
        }
        if (!is_ambiguous || end == path)
            return found && !is_ambiguous ? found - profile->files.items : 0;
    }
}

/* The lines that are not blank. */
struct file_lines {
    id_vector texts, numbers;
};

static void file_lines_deinit(struct file_lines *lines) {
    vector_deinit(&lines->texts);
    vector_deinit(&lines->numbers);
}
DEFINE_AUTO_DEINIT(file_lines)

static struct file_lines read_file(struct code *code, uint32_t file, struct interner *texts) {
    struct file_lines lines = {0};
    AUTO(buffer) struct buffer text = {0};
    for (uint32_t number = 1; number <= code_line_count(code, file); number++) {
        text.size = 0;
        append_without_spaces(code->sources.items[file].lines.items[number - 1], &text);
        if (text.size > 0) {
            vector_push(&lines.texts, interner_add(texts, buffer_bytes(&text), NULL));
            vector_push(&lines.numbers, number);
        }
    }
    return lines;
}

/* Maps the file's id and each line's number to the number of its partner. */
static void pair_lines(struct code *own, uint32_t own_file, struct code *other, uint32_t other_file,
                       uint32_t file, struct map *numbers) {
    if (!own_file || !other_file)
        return;
    AUTO(interner) struct interner texts = {0};
    AUTO(file_lines) struct file_lines from = read_file(own, own_file, &texts);
    AUTO(file_lines) struct file_lines to = read_file(other, other_file, &texts);
    AUTO(free) size_t *partners =
        sequence_pair(to.texts.items, to.texts.count, from.texts.items, from.texts.count);
    for (size_t i = 0; i < from.texts.count; i++)
        map_put(numbers, map_pair(file, from.numbers.items[i]),
                partners[i] == SIZE_MAX ? from.numbers.items[i] | LINE_IS_GONE
                                        : to.numbers.items[partners[i]]);
}

void sheet_renumber_lines(struct sheet *sheet, const struct sheet *reference) {
    struct table *table = &sheet->table;
    size_t line = table_find_column(table, "Source Line");
    size_t path = table_find_column(table, "Source File Path");
    if (sheet == reference || line == SIZE_MAX || path == SIZE_MAX)
        return;
    AUTO(code) struct code own, other;
    code_init(&own, sheet->run->profile);
    code_init(&other, reference->run->profile);
    AUTO(interner) struct interner paths = {0};
    AUTO(map) struct map numbers = {0};
    for (size_t row = 0; row < table->rows.count; row++) {
        struct value *cells = table_cells(table, row);
        if (cells[line].unit != UNIT_NUMBER || !unit_is_text(cells[path].unit))
            continue;
        bool is_new;
        uint32_t file = interner_add(&paths, bytes_of_string(cells[path].text), &is_new);
        if (is_new)
            pair_lines(&own, find_file(sheet->run->profile, &own, cells[path].text), &other,
                       find_file(reference->run->profile, &other, cells[path].text), file,
                       &numbers);
        cells[line].integer =
            map_get(&numbers, map_pair(file, cells[line].integer)) ?: cells[line].integer;
    }
}
