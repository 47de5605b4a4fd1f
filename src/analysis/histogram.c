#include "analysis/histogram.h"

static const char *label_of(struct histogram_bin bin, struct arena *arena) {
    return bin.high == bin.low ? arena_format(arena, "%g", bin.low)
           : isinf(bin.high)   ? arena_format(arena, "%g or more", bin.low)
                               : arena_format(arena, "%g to %g", bin.low, bin.high);
}

void histogram_tabulate(const struct histogram *histogram, size_t row_limit, struct table *table) {
    bool has_bands = histogram->target > 0;
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, histogram->axis);
    if (has_bands)
        table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Band");
    table->share_column = table->columns.count;
    table_add_column(table, COLUMN_METRIC, histogram->unit, histogram->measure);
    table->is_chart = true;

    const struct histogram_bin *end = histogram->bins + histogram->count;
    uint64_t total = 0;
    for (const struct histogram_bin *bin = histogram->bins; bin < end; bin++)
        total += bin->amount;
    bool is_by_band = has_bands && histogram->count > row_limit;
    for (const struct histogram_bin *next = histogram->bins; next < end;) {
        struct histogram_bin bin = *next++;
        for (; is_by_band && next < end && next->band == bin.band; next++) {
            bin.high = next->high;
            bin.amount += next->amount;
        }
        struct value *cell =
            table_add_row(table, (struct row){.share = row_share(bin.amount, total)});
        *cell++ = value_text(bin.label ?: label_of(bin, &table->arena));
        if (has_bands)
            *cell++ = value_text(band_name(bin.band));
        *cell = value_integer(histogram->unit, bin.amount);
    }
}
