#include "analysis/summary.h"

#include "base/memory.h"

struct summary_item *summary_add(struct summary *summary, enum summary_kind kind, unsigned level,
                                 const char *name) {
    vector_push(&summary->items, (struct summary_item){kind, level, name, summary->purpose});
    return vector_last(&summary->items);
}

struct summary_item *summary_add_metric(struct summary *summary, unsigned level, const char *name,
                                        struct value value) {
    struct summary_item *item = summary_add(summary, SUMMARY_METRIC, level, name);
    item->unit = value.unit;
    item->value = value;
    return item;
}

struct table *summary_add_table(struct summary *summary, unsigned level, const char *name) {
    struct table *table = ARENA_ARRAY(&summary->arena, struct table, 1);
    summary_add(summary, SUMMARY_TABLE, level, name)->table = table;
    table->share_column = SIZE_MAX;
    return table;
}

struct histogram *summary_add_histogram(struct summary *summary, unsigned level, const char *name,
                                        size_t bin_count) {
    struct histogram *histogram = ARENA_ARRAY(&summary->arena, struct histogram, 1);
    histogram->bins = ARENA_ARRAY(&summary->arena, struct histogram_bin, bin_count);
    summary_add(summary, SUMMARY_HISTOGRAM, level, name)->histogram = histogram;
    return histogram;
}

void summary_advise(struct summary *summary, unsigned level, const char *hint, const char *format,
                    ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *message = string_vformat(format, arguments);
    va_end(arguments);
    summary_add(summary, SUMMARY_ADVICE, level, NULL)->advice =
        (struct record_notice){arena_string(&summary->arena, message), hint};
}

void summary_remove_advice(struct summary *summary) {
    size_t kept = 0;
    vector_each (item, &summary->items)
        if (item->kind != SUMMARY_ADVICE)
            summary->items.items[kept++] = *item;
    summary->items.count = kept;
}

void summary_deinit(struct summary *summary) {
    vector_each (item, &summary->items)
        if (item->table)
            table_deinit(item->table);
    vector_deinit(&summary->items);
    arena_deinit(&summary->arena);
}
