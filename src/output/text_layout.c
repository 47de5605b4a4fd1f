#include "output/text_layout.h"

#include "output/format.h"
#include "output/terminal.h"

enum {
    /* Plain text lets a longer name run over, rather than pad every row to its length. */
    WIDEST_PADDING = 200,
    BAR_WIDTH = 10,
    NARROWEST_TEXT = 4,
    /* What names and other text get before a column is kept at their cost. */
    FAIR_NAME_WIDTH = 36,
    FAIR_TEXT_WIDTH = 18,
};

static bool same_value(struct value a, struct value b) {
    return a.unit == b.unit &&
           (unit_is_text(a.unit) ? strcmp(a.text, b.text) == 0 : a.integer == b.integer);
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
        first = first ?: &cells[column];
        is_constant &= same_value(*first, cells[column]);
        repeats_name &= same_value(cells[cells[0].unit == UNIT_NONE], cells[column]);
    }
    slot.is_redundant = is_constant || repeats_name;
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

static size_t total_width(const struct text_layout *layout) {
    size_t width = 0;
    vector_each (slot, &layout->slots)
        width += slot->width + LAYOUT_GAP;
    return width - LAYOUT_GAP;
}

static size_t full_width(const struct slot *slot) {
    return MAX(slot->natural_width, strlen(slot->title));
}

/* From what is never given up for room to what is given up first. */
enum expendability {
    ESSENTIAL,
    SHARE_AS_NUMBER,
    FIRST_DETAIL,
    SHARE_AS_BAR,
    LATER_DETAIL,
    ADDRESS_DETAIL,
    SECOND_NAME,
    REDUNDANT,
};

static enum expendability expendability(const struct table *table, const struct slot *slot) {
    const struct column *column = column_of(table, slot);
    if (slot->kind != SLOT_CELL)
        return slot->kind == SLOT_BAR ? SHARE_AS_BAR : SHARE_AS_NUMBER;
    if (column->role != COLUMN_DETAIL)
        return ESSENTIAL;
    if (column->unit == UNIT_SYMBOL && table->columns.items[0].unit == UNIT_SYMBOL)
        return slot->is_redundant ? REDUNDANT : SECOND_NAME;
    if (slot->is_redundant && table->rows.count > 1)
        return REDUNDANT;
    if (column->unit == UNIT_ADDRESS)
        return ADDRESS_DETAIL;
    return column[-1].role == COLUMN_DETAIL ? LATER_DETAIL : FIRST_DETAIL;
}

/* Removes the last of the most expendable slots. False if none can go. */
static bool drop_slot(struct text_layout *layout, const struct table *table) {
    struct slot *chosen = NULL;
    vector_each (slot, &layout->slots)
        if (expendability(table, slot) >= (chosen ? expendability(table, chosen) : ESSENTIAL + 1))
            chosen = slot;
    if (!chosen)
        return false;
    memmove(chosen, chosen + 1, (vector_last(&layout->slots) - chosen) * sizeof *chosen);
    layout->slots.count--;
    return true;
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

/* Names come first: they start with a fair part of the width, and get what is left at the end. */
static void fit(struct text_layout *layout, const struct table *table, size_t width) {
    if (total_width(layout) <= width)
        return;
    size_t name_count = 0;
    vector_each (slot, &layout->slots)
        name_count += !is_detail(table, slot) && column_of(table, slot)->unit == UNIT_SYMBOL;
    size_t name_room = table->shape == TABLE_TREE ? 3 * width / 5 : width / 2;
    vector_each (slot, &layout->slots) {
        if (slot->kind == SLOT_CELL && column_of(table, slot)->short_title)
            slot->title = column_of(table, slot)->short_title;
        size_t fair = is_detail(table, slot) ? MAX(FAIR_TEXT_WIDTH, width / 7)
                                             : MAX(FAIR_NAME_WIDTH, name_room) / MAX(name_count, 1);
        slot->width = is_text(table, slot) ? MIN(full_width(slot), fair) : full_width(slot);
    }
    while (total_width(layout) > width &&
           (drop_slot(layout, table) || narrow_widest_text(layout, table)))
        continue;
    share_spare_room(layout, table, false, width);
    share_spare_room(layout, table, true, width);
}

void text_layout_init(struct text_layout *layout, const struct output *output,
                      const struct table *table) {
    *layout = (struct text_layout){0};
    guides_init(&layout->guides, output, table);
    for (size_t i = 0; i < table->columns.count; i++) {
        enum unit unit = table->columns.items[i].unit;
        if (unit == UNIT_NONE)
            continue;
        vector_push(&layout->slots, measure_column(layout, table, i));
        if (!output->is_terminal || i != table->share_column)
            continue;
        if (unit != UNIT_PERCENT)
            vector_push(&layout->slots, (struct slot){SLOT_PERCENT, i, "Share",
                                                      .natural_width = LAYOUT_PERCENT_WIDTH});
        vector_push(&layout->slots, (struct slot){SLOT_BAR, i, "", .natural_width = BAR_WIDTH});
    }
    vector_each (slot, &layout->slots)
        slot->width = output->width ? full_width(slot) : MIN(full_width(slot), WIDEST_PADDING);
    if (output->width)
        fit(layout, table, output->width);
}

void text_layout_deinit(struct text_layout *layout) {
    vector_deinit(&layout->slots);
    guides_deinit(&layout->guides);
}
