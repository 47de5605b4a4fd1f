/* The columns of a breakdown, and its cells. */
#pragma once

#include "query/breakdown/breakdown.h"

enum cell_kind { CELL_NAME, CELL_AMOUNT, CELL_CHANGE, CELL_AVERAGE, CELL_TALLY, CELL_DETAIL };

struct breakdown_column {
    enum cell_kind kind;
    const char *title; /* no two are equal */
    enum unit unit;
    size_t index; /* of the metric or tally; for an average, how many metrics there are */
    enum side side;
    enum aspect aspect;
    const struct ratio *ratios[SIDE_LIMIT]; /* in place of a metric; a baseline may lack its own */
};

typedef VECTOR(struct breakdown_column) breakdown_columns;

/* The name, the aspects of the first `metric_count` metrics and of the ratios, the tallies and the
 * details. Where results are compared, an aspect has three columns: the baseline, the result, and
 * the second minus the first. */
void breakdown_list_columns(const struct breakdown *breakdown, size_t metric_count,
                            struct arena *arena, breakdown_columns *out);

/* Of a name, the first key. */
struct value breakdown_cell(const struct breakdown *breakdown, uint32_t id,
                            const struct breakdown_column *column);

/* What orders rows unless a column does: a metric's total, or the size of its change. */
uint64_t breakdown_weight(const struct breakdown *breakdown, uint32_t node, size_t metric);
