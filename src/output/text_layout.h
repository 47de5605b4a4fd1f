/* Which of a table's columns text shows, and how wide each is. */
#pragma once

#include "output/guides.h"

enum { LAYOUT_GAP = 2, LAYOUT_PERCENT_WIDTH = 6 /* "100.0%" */ };

enum slot_kind {
    SLOT_CELL,
    SLOT_PERCENT, /* the row's share, where no column gives it */
    SLOT_BAR,     /* the row's share again */
};

struct slot {
    enum slot_kind kind;
    size_t column;
    const char *title;
    size_t width;
    size_t natural_width; /* at which nothing is shortened */
    bool has_flag;        /* some ratio in it is past its threshold */
    bool is_redundant;    /* it says the same in every row, or only repeats a key */
};

struct text_layout {
    VECTOR(struct slot) slots, wrapped; /* the latter wait for a block below */
    struct guides guides;
};

/* With a width, the slots fit it, unless it cannot hold the numbers and a few cells of names. */
void text_layout_init(struct text_layout *layout, const struct output *output,
                      const struct table *table);

/* Moves on to the keys and as many of the wrapped columns as fit. False if there are none. */
bool text_layout_next_block(struct text_layout *layout, const struct table *table, size_t width);

void text_layout_deinit(struct text_layout *layout);
DEFINE_AUTO_DEINIT(text_layout)
