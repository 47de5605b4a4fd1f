#include "query/compare/identity.h"

#include "base/memory.h"
#include "base/text.h"
#include "query/compare/listing.h"
#include "query/compare/names.h"

/* One strict name on one side. */
struct variant {
    uint32_t loose, strict, side;
    uint32_t build; /* of its module; 0 if unknown */
    bool is_numbered;
    uint32_t identity;
    bool is_sum;
};

struct identifier {
    struct interner names, identities;
    VECTOR(struct variant) variants;
    struct map variant_numbers; /* a side and a strict name, to an index plus 1 */
    struct buffer loose, strict;
};

static void identifier_deinit(struct identifier *identifier) {
    interner_deinit(&identifier->names);
    interner_deinit(&identifier->identities);
    vector_deinit(&identifier->variants);
    map_deinit(&identifier->variant_numbers);
    buffer_deinit(&identifier->loose);
    buffer_deinit(&identifier->strict);
}
DEFINE_AUTO_DEINIT(identifier)

static bool is_titled(const struct column *column, const char *title) {
    return strcmp(column->title, title) == 0;
}

size_t table_find_column(const struct table *table, const char *title) {
    vector_each (column, &table->columns)
        if (is_titled(column, title))
            return column - table->columns.items;
    return SIZE_MAX;
}

static uint32_t build_of(struct identifier *identifier, const struct profile *profile,
                         struct value name) {
    uint32_t id =
        unit_is_text(name.unit) ? interner_find(&profile->strings, bytes_of_string(name.text)) : 0;
    vector_each (module, &profile->modules)
        if (module->name == id && module->build_id.size > 0)
            return interner_add(&identifier->names, module->build_id, NULL);
    return 0;
}

/* Returns whether the name is numbered. */
static bool describe_text(struct identifier *identifier, struct renaming renaming,
                          const struct column *column, struct value cell) {
    struct buffer *loose = &identifier->loose, *strict = &identifier->strict;
    bool is_key = column->role == COLUMN_KEY, is_numbered = false;
    if (is_titled(column, "Module") || is_titled(column, "Module Path")) {
        renaming_append_module(renaming, path_end(cell.text, 1), loose);
    } else if (text_starts_with(column->title, "Thread") ||
               text_starts_with(column->title, "Process") ||
               task_name_length(cell.text) < strlen(cell.text)) {
        renaming_append_task(renaming, cell.text, loose);
    } else if (is_titled(column, "File")) {
        is_numbered = name_append_unnumbered(path_end(cell.text, 1), loose);
        buffer_append_string(strict, cell.text);
    } else if (cell.unit == UNIT_PATH) {
        buffer_append_string(loose, is_key ? path_end(cell.text, 1) : "");
        buffer_append_string(strict, path_end(cell.text, 2));
    } else if (is_key || cell.unit == UNIT_SYMBOL || is_titled(column, "Source File")) {
        is_numbered = is_key && name_append_unnumbered(cell.text, loose);
        buffer_append_string(strict, cell.text);
    }
    return is_numbered;
}

/* An address means nothing outside its build. */
static bool holds_address(struct value cell) {
    return cell.unit == UNIT_ADDRESS || (unit_is_text(cell.unit) && strstr(cell.text, "@0x"));
}

static struct variant describe_row(struct identifier *identifier, const struct sheet *sheet,
                                   struct renaming renaming, const struct value *cells,
                                   uint32_t build) {
    struct variant variant = {.side = sheet->run->side, .build = build};
    struct buffer *loose = &identifier->loose, *strict = &identifier->strict;
    loose->size = strict->size = 0;
    vector_each (column, &sheet->table.columns) {
        struct value cell = *cells++;
        if (column->role == COLUMN_METRIC)
            continue;
        if (unit_is_text(cell.unit))
            variant.is_numbered |= describe_text(identifier, renaming, column, cell);
        else if (column->role == COLUMN_KEY)
            buffer_printf(loose, "%u %llx", cell.unit, (unsigned long long)cell.integer);
        if (column->role == COLUMN_KEY && holds_address(cell))
            buffer_printf(loose, build ? " of build %u" : " of side %u", build ?: variant.side);
        buffer_append(loose, "\n", 1);
        buffer_append(strict, "\n", 1);
    }
    buffer_append(strict, loose->data, loose->size);
    variant.loose = interner_add(&identifier->names, buffer_bytes(loose), NULL);
    variant.strict = interner_add(&identifier->names, buffer_bytes(strict), NULL);
    return variant;
}

/* Leaves each row's strict name in place of its identity. */
static void add_variants(struct identifier *identifier, struct sheet *sheet,
                         const struct sheet *reference) {
    const struct profile *profile = sheet->run->profile;
    struct renaming renaming = renaming_find(profile, reference->run->profile);
    sheet_renumber_lines(sheet, reference);
    size_t module = table_find_column(&sheet->table, "Module");
    sheet->identities = NEW_ARRAY(uint32_t, sheet->table.rows.count);
    for (size_t row = 0; row < sheet->table.rows.count; row++) {
        const struct value *cells = table_cells(&sheet->table, row);
        uint32_t build = module == SIZE_MAX ? 0 : build_of(identifier, profile, cells[module]);
        struct variant variant = describe_row(identifier, sheet, renaming, cells, build);
        uint64_t key = map_pair(variant.side, variant.strict);
        if (!map_get(&identifier->variant_numbers, key)) {
            vector_push(&identifier->variants, variant);
            map_put(&identifier->variant_numbers, key, identifier->variants.count);
        }
        sheet->identities[row] = variant.strict;
    }
}

static int compare_variants(const void *left, const void *right, void *names) {
    const struct variant *a = left, *b = right;
    return COMPARE(a->loose, b->loose)
               ?: COMPARE(a->side, b->side)
               ?: strverscmp(interner_string(names, a->strict), interner_string(names, b->strict));
}

/* The variants share a loose name, and are in order. */
static void identify_class(struct identifier *identifier, struct variant *variants, size_t count) {
    size_t fewest = SIZE_MAX, most = 0;
    bool is_one_build = true;
    for (size_t i = 0, first = 0; i < count; i++) {
        is_one_build &= variants[i].build && variants[i].build == variants[0].build;
        if (i + 1 < count && variants[i + 1].side == variants[i].side)
            continue;
        fewest = MIN(fewest, i + 1 - first);
        most = MAX(most, i + 1 - first);
        first = i + 1;
    }
    bool is_strict = is_one_build || (most > 1 && !variants->is_numbered);
    for (size_t i = 0; i < count; i++) {
        variants[i].is_sum = !is_strict && fewest < most;
        uint32_t key[] = {variants->loose, is_strict            ? variants[i].strict
                                           : variants[i].is_sum ? 0
                                                                : i % most};
        variants[i].identity =
            interner_add(&identifier->identities, bytes_of(key, sizeof key), NULL);
    }
}

static void rename_row(struct table *table, size_t row, bool is_sum) {
    struct value *cell = table_cells(table, row);
    for (size_t i = 0; i < table->columns.count; i++, cell++) {
        if (is_titled(&table->columns.items[i], "Source Line"))
            cell->integer &= ~LINE_IS_GONE;
        if (!unit_is_text(cell->unit))
            continue;
        AUTO(buffer) struct buffer name = {0};
        if (task_name_length(cell->text) < strlen(cell->text))
            cell->text = arena_copy(&table->arena, cell->text, task_name_length(cell->text));
        else if (is_sum && name_append_unnumbered(cell->text, &name))
            cell->text = arena_string(&table->arena, buffer_string(&name));
    }
}

void sheets_identify(struct sheet *sheets, size_t count) {
    AUTO(identifier) struct identifier identifier = {0};
    for (size_t i = 0; i < count; i++)
        add_variants(&identifier, &sheets[i], &sheets[count - 1]);
    struct variant *variants = identifier.variants.items;
    if (!variants)
        return;
    size_t variant_count = identifier.variants.count;
    qsort_r(variants, variant_count, sizeof *variants, compare_variants, &identifier.names);
    for (size_t first = 0, end = 0; first < variant_count; first = end) {
        for (; end < variant_count && variants[end].loose == variants[first].loose; end++)
            map_put(&identifier.variant_numbers, map_pair(variants[end].side, variants[end].strict),
                    end + 1);
        identify_class(&identifier, variants + first, end - first);
    }
    for (struct sheet *sheet = sheets; sheet < sheets + count; sheet++) {
        for (size_t row = 0; row < sheet->table.rows.count; row++) {
            uint64_t key = map_pair(sheet->run->side, sheet->identities[row]);
            const struct variant *variant =
                &variants[map_get(&identifier.variant_numbers, key) - 1];
            sheet->identities[row] = variant->identity;
            rename_row(&sheet->table, row, variant->is_sum);
        }
    }
}
