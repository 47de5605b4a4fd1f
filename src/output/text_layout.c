#include "output/text_layout.h"

#include "output/format.h"
#include "output/terminal.h"

enum {
    /* Plain text lets a longer name run over, rather than pad every row to its length. */
    WIDEST_PADDING = 200,
    NARROW_WINDOW = 100,
    NARROW_BAR = 6,
    WIDE_BAR = 10,
    NARROWEST_TEXT = 4,
};

static bool same_value(struct value a, struct value b) {
    return a.unit == b.unit &&
           (unit_is_text(a.unit) ? strcmp(a.text, b.text) == 0 : a.integer == b.integer);
}

static bool repeats_key(const struct table *table, const struct value *cells, size_t column) {
    for (size_t i = 0; i < column; i++)
        if (table->columns.items[i].role == COLUMN_KEY && same_value(cells[i], cells[column]))
            return true;
    return false;
}

static struct slot measure_column(const struct text_layout *layout, const struct table *table,
                                  size_t column) {
    struct slot slot = {SLOT_CELL, column, table->columns.items[column].title};
    AUTO(buffer) struct buffer text = {0};
    const struct value *first = NULL;
    bool is_constant = true, repeats_name = true;
    for (size_t row = 0; row < table->rows.count; row++) {
        const struct value *cells = table_cells(table, row);
        if (cells[column].unit == UNIT_NONE)
            continue;
        text.size = 0;
        format_for_people(cells[column], &text);
        size_t indent = column == table->indented_column ? guides_width(&layout->guides, row) : 0;
        slot.natural_width = MAX(slot.natural_width, indent + terminal_width(buffer_string(&text)));
        slot.has_flag |= cells[column].is_flagged;
        first = first ?: &cells[column];
        is_constant &= same_value(*first, cells[column]);
        repeats_name &= repeats_key(table, cells, column);
    }
    slot.is_redundant = (is_constant && table->rows.count > 1) || repeats_name;
    return slot;
}

static const struct column *column_of(const struct table *table, const struct slot *slot) {
    return &table->columns.items[slot->column];
}

static bool is_detail(const struct table *table, const struct slot *slot) {
    return column_of(table, slot)->role == COLUMN_DETAIL;
}

static bool is_text(const struct table *table, const struct slot *slot) {
    return unit_is_text(column_of(table, slot)->unit);
}

static bool is_unasked_part(const struct column *column) {
    return metric_is_part(column->metric) && !column->is_chosen;
}

/* A part that is nothing in every row, or all of the whole, would only take room. */
static bool says_nothing(const struct table *table, size_t column) {
    if (!is_unasked_part(&table->columns.items[column]))
        return false;
    size_t whole = column;
    while (whole > 0 && metric_is_part(table->columns.items[whole].metric))
        whole--;
    bool is_nothing = true,
         is_all = table->columns.items[column].metric.id == METRIC_EFFECTIVE_TIME;
    for (size_t row = 0; row < table->rows.count; row++) {
        const struct value *cells = table_cells(table, row);
        is_nothing &= cells[column].unit == UNIT_NONE || cells[column].integer == 0;
        is_all &= same_value(cells[column], cells[whole]);
    }
    return is_nothing || is_all;
}

static size_t total_width(const struct text_layout *layout) {
    size_t width = 0;
    vector_each (slot, &layout->slots)
        width += slot->width + LAYOUT_GAP;
    return width - LAYOUT_GAP;
}

static size_t full_width(const struct slot *slot) {
    AUTO(buffer) struct buffer title = {0};
    terminal_escape(slot->title, &title);
    return MAX(slot->natural_width, terminal_width(buffer_string(&title)));
}

/* The order in which slots get room. */
enum priority {
    ESSENTIAL,
    FLAGGED_RATIO,
    OTHER_RATIO,
    COUNT_OF_RATIOS,
    SHARE_AS_NUMBER,
    FIRST_DETAIL,
    PART_OF_METRIC,
    SHARE_AS_BAR,
    LATER_DETAIL,
    SECOND_NAME,
    ONLY_IF_ALL_FIT,
};

/* Names give way to ratios, except where those are many, or a tree, a listing or a comparison needs
 * the room. */
static enum priority priority_of_ratio(const struct table *table, const struct slot *slot) {
    const struct column *column = column_of(table, slot);
    if (column->is_minor)
        return slot->has_flag                                          ? OTHER_RATIO
               : column->ratio->unit == UNIT_NUMBER && !column->aspect ? COUNT_OF_RATIOS
                                                                       : LATER_DETAIL;
    if (table->shape == TABLE_FLAT && !column->aspect && !table->is_chart &&
        !column->ratio->is_users && !column->ratio->core)
        return ESSENTIAL;
    return slot->has_flag || column->unit == UNIT_QUOTIENT ? FLAGGED_RATIO : OTHER_RATIO;
}

static enum priority priority_of(const struct table *table, const struct slot *slot) {
    const struct column *column = column_of(table, slot);
    if (slot->kind != SLOT_CELL)
        return slot->kind == SLOT_BAR ? SHARE_AS_BAR : SHARE_AS_NUMBER;
    if (column->ratio && !column->is_chosen)
        return priority_of_ratio(table, slot);
    if (column->is_minor && !column->is_chosen)
        return LATER_DETAIL;
    if (is_unasked_part(column)) /* effective time is what the others leave */
        return column->metric.id == METRIC_EFFECTIVE_TIME ? ONLY_IF_ALL_FIT : PART_OF_METRIC;
    if (column->role != COLUMN_DETAIL || column->is_chosen || column->is_essential)
        return ESSENTIAL;
    if (slot->is_redundant || column->unit == UNIT_ADDRESS)
        return ONLY_IF_ALL_FIT;
    if (column[-1].role != COLUMN_DETAIL)
        return FIRST_DETAIL;
    return column->unit == UNIT_SYMBOL ? SECOND_NAME : LATER_DETAIL;
}

/* What a slot needs to be worth showing. Names take about half of the window between them. */
static size_t fair_width(const struct table *table, const struct slot *slot, size_t window) {
    enum unit unit = column_of(table, slot)->unit;
    if (!unit_is_text(unit))
        return full_width(slot);
    if (is_detail(table, slot))
        return MIN(full_width(slot), unit == UNIT_SYMBOL ? window / 3 : MAX(window / 7, 16));
    if (column_of(table, slot)->is_listing)
        return MIN(full_width(slot), window * 55 / 100);
    size_t name_count = 0;
    bool has_ratios = false;
    vector_each (column, &table->columns) {
        name_count += column->role == COLUMN_KEY && column->unit == UNIT_SYMBOL;
        has_ratios |= column->ratio && !column->is_dull;
    }
    size_t room = window * ((table->shape == TABLE_FLAT ? 45 : 60) - (has_ratios ? 20 : 0)) / 100;
    return MIN(full_width(slot), MAX(room / MAX(name_count, 1), NARROWEST_TEXT));
}

/* Keeps the slots that fit at their fair widths. Once one does not, no later detail is tried. */
static void choose_slots(struct text_layout *layout, const struct table *table, size_t window) {
    vector_each (slot, &layout->slots)
        slot->width = 0;
    size_t used = 0;
    bool is_full = false;
    for (enum priority priority = ESSENTIAL; priority < ONLY_IF_ALL_FIT; priority++) {
        vector_each (slot, &layout->slots) {
            if (priority_of(table, slot) != priority || (is_full && is_detail(table, slot)))
                continue;
            size_t width = fair_width(table, slot, window);
            if (priority == ESSENTIAL || used + width <= window) {
                slot->width = width;
                used += width + LAYOUT_GAP;
            } else {
                is_full = true;
            }
        }
    }
    size_t kept = 0;
    vector_each (slot, &layout->slots)
        if (slot->width > 0)
            layout->slots.items[kept++] = *slot;
    layout->slots.count = kept;
}

static bool narrow_widest_text(struct text_layout *layout, const struct table *table) {
    struct slot *widest = NULL;
    vector_each (slot, &layout->slots)
        if (is_text(table, slot) && slot->width > (widest ? widest->width : NARROWEST_TEXT))
            widest = slot;
    if (widest)
        widest->width--;
    return widest != NULL;
}

static void share_spare_room(struct text_layout *layout, const struct table *table,
                             bool among_details, size_t width) {
    for (bool grew = true; grew;) {
        grew = false;
        vector_each (slot, &layout->slots) {
            if (is_detail(table, slot) == among_details && slot->width < full_width(slot) &&
                total_width(layout) < width) {
                slot->width++;
                grew = true;
            }
        }
    }
}

/* Sets aside the columns that may wrap, if the essential ones are too wide together. */
static void wrap(struct text_layout *layout, const struct table *table, size_t window) {
    size_t used = 0, kept = 0;
    vector_each (slot, &layout->slots)
        if (priority_of(table, slot) == ESSENTIAL)
            used += fair_width(table, slot, window) + LAYOUT_GAP;
    if (used <= window + LAYOUT_GAP)
        return;
    vector_each (slot, &layout->slots) {
        if (column_of(table, slot)->may_wrap)
            vector_push(&layout->wrapped, *slot);
        else
            layout->slots.items[kept++] = *slot;
    }
    layout->slots.count = kept;
}

static bool is_key(const struct table *table, const struct slot *slot) {
    return slot->kind == SLOT_CELL && column_of(table, slot)->role == COLUMN_KEY;
}

bool text_layout_next_block(struct text_layout *layout, const struct table *table, size_t width) {
    if (layout->wrapped.count == 0)
        return false;
    size_t kept = 0, taken = 0;
    vector_each (slot, &layout->slots)
        if (is_key(table, slot))
            layout->slots.items[kept++] = *slot;
    layout->slots.count = kept;
    vector_each (slot, &layout->wrapped) {
        slot->width = full_width(slot);
        if (taken > 0 && total_width(layout) + LAYOUT_GAP + slot->width > width)
            break;
        vector_push(&layout->slots, *slot);
        taken++;
    }
    layout->wrapped.count -= taken;
    memmove(layout->wrapped.items, layout->wrapped.items + taken,
            layout->wrapped.count * sizeof *layout->wrapped.items);
    return true;
}

static void fit(struct text_layout *layout, const struct table *table, size_t width) {
    if (total_width(layout) <= width)
        return;
    vector_each (slot, &layout->slots)
        if (slot->kind == SLOT_CELL && column_of(table, slot)->short_title)
            slot->title = column_of(table, slot)->short_title;
    wrap(layout, table, width);
    choose_slots(layout, table, width);
    while (total_width(layout) > width && narrow_widest_text(layout, table))
        continue;
    share_spare_room(layout, table, false, width);
    share_spare_room(layout, table, true, width);
    if (layout->slots.count == 0 || is_key(table, vector_last(&layout->slots))) /* nothing else */
        text_layout_next_block(layout, table, width);
}

void text_layout_init(struct text_layout *layout, const struct output *output,
                      const struct table *table) {
    *layout = (struct text_layout){0};
    guides_init(&layout->guides, output, table);
    size_t bar_width = output->width < NARROW_WINDOW ? NARROW_BAR : WIDE_BAR;
    if (table->is_chart)
        bar_width = MAX(bar_width, output->width / 4);
    for (size_t i = 0; i < table->columns.count; i++) {
        enum unit unit = table->columns.items[i].unit;
        if (unit == UNIT_NONE || table->columns.items[i].is_dull || says_nothing(table, i))
            continue;
        vector_push(&layout->slots, measure_column(layout, table, i));
        if (!output->is_terminal || i != table->share_column)
            continue;
        if (unit != UNIT_PERCENT && !table->is_chart)
            vector_push(&layout->slots, (struct slot){SLOT_PERCENT, i, "Share",
                                                      .natural_width = LAYOUT_PERCENT_WIDTH});
        vector_push(&layout->slots, (struct slot){SLOT_BAR, i, "", .natural_width = bar_width});
    }
    vector_each (slot, &layout->slots)
        slot->width = output->width ? full_width(slot) : MIN(full_width(slot), WIDEST_PADDING);
    if (output->width)
        fit(layout, table, output->width);
}

void text_layout_deinit(struct text_layout *layout) {
    vector_deinit(&layout->slots);
    vector_deinit(&layout->wrapped);
    guides_deinit(&layout->guides);
}
