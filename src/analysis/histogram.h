/* How an amount is spread over the values of something, as data for the writers and for charts. */
#pragma once

#include "metric/band.h"
#include "query/table.h"

struct histogram_bin {
    double low, high; /* of the values in it; `high` may be INFINITY */
    uint64_t amount;
    enum band band;    /* if the histogram has a target */
    const char *label; /* where the two numbers would not do, as in "2 ms to 4 ms"; or NULL */
};

struct histogram {
    const char *axis;           /* what the values are: "Frames per Second" */
    const char *measure;        /* what the amounts are: "Frame Count" */
    enum unit unit;             /* of the amounts */
    double target;              /* the value that bands are relative to, or 0 */
    double mean;                /* of the values; only with a target */
    struct histogram_bin *bins; /* in order */
    size_t count;
};

/* Fills a zeroed table with a row for each bin or, if those are more than `row_limit`, for each
 * band. */
void histogram_tabulate(const struct histogram *histogram, size_t row_limit, struct table *table);
