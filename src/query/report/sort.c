#include "query/report/sort.h"

#include "base/memory.h"

struct entry {
    size_t first, end; /* its rows */
    size_t subject;    /* the one that it is sorted by */
    size_t family;     /* its parent's row plus 1, or 0 */
};

typedef VECTOR(struct entry) entry_vector;

struct sorting {
    const struct table *table;
    const struct sort_key *keys;
    size_t key_count;
};

static void list_rows(const struct table *table, entry_vector *entries) {
    AUTO(vector) VECTOR(size_t) ancestors = {0};
    const struct row *rows = table->rows.items;
    for (size_t row = 0; row < table->rows.count; row++) {
        while (ancestors.count > 0 && rows[*vector_last(&ancestors)].depth >= rows[row].depth)
            ancestors.count--;
        size_t family = ancestors.count > 0 ? *vector_last(&ancestors) + 1 : 0;
        vector_push(entries, (struct entry){row, row + 1, row, family});
        if (table->shape == TABLE_TREE)
            vector_push(&ancestors, row);
    }
}

/* A block without a row of depth 0 belongs to the entry before it. */
static void list_blocks(const struct table *table, entry_vector *entries) {
    size_t first = 0;
    for (size_t row = 0; row < table->rows.count; row++) {
        if (table->rows.items[row].starts_block)
            first = row;
        if (table->rows.items[row].depth > 0)
            continue;
        if (entries->count > 0)
            vector_last(entries)->end = first;
        vector_push(entries, (struct entry){entries->count ? first : 0, table->rows.count, row});
        first = row + 1;
    }
}

static bool is_empty(struct value value) {
    return value.unit == UNIT_NONE || value.unit == UNIT_UNKNOWN;
}

static int compare_values(struct value a, struct value b) {
    if (unit_is_text(a.unit) && unit_is_text(b.unit))
        return strcmp(a.text, b.text);
    if (a.unit != b.unit)
        return COMPARE(a.unit, b.unit);
    return a.unit >= UNIT_PERCENT ? COMPARE(a.real, b.real) : COMPARE(a.integer, b.integer);
}

static int compare_entries(const void *left, const void *right, void *context) {
    const struct sorting *sorting = context;
    const struct entry *a = left, *b = right;
    int order = COMPARE(a->family, b->family);
    for (size_t i = 0; order == 0 && i < sorting->key_count; i++) {
        struct sort_key key = sorting->keys[i];
        struct value x = table_cells(sorting->table, a->subject)[key.column];
        struct value y = table_cells(sorting->table, b->subject)[key.column];
        if (is_empty(x) || is_empty(y))
            order = COMPARE(is_empty(x), is_empty(y));
        else
            order = key.is_descending ? compare_values(y, x) : compare_values(x, y);
    }
    return order ?: COMPARE(a->first, b->first);
}

/* Leaves the table with these of its rows, in this order. */
static void take_rows(struct table *table, const size_t *rows, size_t count) {
    struct table old = *table;
    table->rows = (__typeof__(table->rows)){0};
    table->cells = (__typeof__(table->cells)){0};
    for (size_t i = 0; i < count; i++)
        memcpy(table_add_row(table, old.rows.items[rows[i]]), table_cells(&old, rows[i]),
               table->columns.count * sizeof(struct value));
    vector_deinit(&old.rows);
    vector_deinit(&old.cells);
}

void table_sort(struct table *table, const struct sort_key *keys, size_t key_count, size_t limit) {
    AUTO(vector) entry_vector entries = {0};
    (table->shape == TABLE_BLOCKS ? list_blocks : list_rows)(table, &entries);
    if (entries.count == 0)
        return;
    qsort_r(entries.items, entries.count, sizeof *entries.items, compare_entries,
            &(struct sorting){table, keys, key_count});
    /* The entries of family N are those from starts[N] up to starts[N + 1]. */
    AUTO(free) size_t *starts = NEW_ARRAY(size_t, table->rows.count + 2);
    vector_each (entry, &entries)
        starts[entry->family + 1]++;
    for (size_t family = 0; family <= table->rows.count; family++)
        starts[family + 1] += starts[family];

    AUTO(vector) VECTOR(size_t) rows = {0};
    AUTO(vector) VECTOR(size_t) pending = {0};
    size_t family = 0;
    for (size_t left = table_apply_limit(table, entries.count, limit); left > 0; left--) {
        for (size_t i = starts[family + 1]; i-- > starts[family];)
            vector_push(&pending, i);
        if (pending.count == 0)
            break;
        const struct entry *entry = &entries.items[pending.items[--pending.count]];
        for (size_t row = entry->first; row < entry->end; row++)
            vector_push(&rows, row);
        family = entry->subject + 1;
    }
    take_rows(table, rows.items, rows.count);
}

static int compare_shares(const void *left, const void *right, void *context) {
    const struct row *rows = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return COMPARE(rows[b].share, rows[a].share) ?: COMPARE(a, b);
}

static int compare_indexes(const void *a, const void *b) {
    return COMPARE(*(const size_t *)a, *(const size_t *)b);
}

size_t *table_rank_by_share(const struct table *table) {
    size_t *rows = NEW_ARRAY(size_t, table->rows.count);
    for (size_t i = 0; i < table->rows.count; i++)
        rows[i] = i;
    qsort_r(rows, table->rows.count, sizeof *rows, compare_shares, table->rows.items);
    return rows;
}

void table_keep_rows(struct table *table, size_t *rows, size_t count) {
    qsort(rows, count, sizeof *rows, compare_indexes);
    take_rows(table, rows, count);
}

void table_keep_largest(struct table *table, size_t limit) {
    size_t count = table->rows.count, kept = table_apply_limit(table, count, limit);
    if (kept == count)
        return;
    AUTO(free) size_t *rows = table_rank_by_share(table);
    table_keep_rows(table, rows, kept);
    table->omitted_count = count - kept;
}
