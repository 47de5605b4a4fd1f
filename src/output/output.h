/* The writers. They print data and know nothing of how it was made. Names from a target are
 * escaped for each format. The caller checks the file for write errors. */
#pragma once

#include "analysis/summary.h"

#include <jansson.h>

struct output {
    FILE *file;
    /* For text. With no width and no terminal, it has the plain layout and whole names. */
    unsigned width;
    bool is_terminal; /* so trees have guides, and shares have bars */
    bool has_colour, has_unicode;
    /* For CSV. */
    const char *delimiter;
};

void text_write_table(const struct output *output, const struct table *table);
void text_write_summary(const struct output *output, const struct summary *summary);

void csv_write_table(const struct output *output, const struct table *table);
void csv_write_summary(const struct output *output, const struct summary *summary);

/* `FILE:LINE: MESSAGE`, for the rows that have a place. */
void editor_write_table(const struct output *output, const struct table *table);

void json_write_table(const struct output *output, const struct table *table);
void json_write_summary(const struct output *output, const struct summary *summary);
json_t *json_of_histogram(const struct histogram *histogram);
