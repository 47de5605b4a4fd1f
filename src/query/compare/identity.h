/* Which rows of several runs' tables stand for the same thing, though the builds differ.
 *
 * A row has a loose name, which leaves out all that a rebuild may change, and a strict one, which
 * adds parameters, source file and the numbers of lambdas. Rows of one loose name are the same
 * unless some side has several strict names for it. Then strict names decide, except that numbered
 * ones are paired in order if every side has as many, and are otherwise added up. */
#pragma once

#include "query/compare/runs.h"

/* A run's answer to the query. */
struct sheet {
    const struct run *run;
    struct table table;
    uint32_t *identities; /* for each row, from 1 */
    uint32_t *entries;    /* for each row, its index in an alignment */
};

/* The index of the column with this title, or SIZE_MAX. */
size_t table_find_column(const struct table *table, const char *title);

/* Fills `identities`. A cell that names a sum, of threads or of lambdas, is changed to fit. */
void sheets_identify(struct sheet *sheets, size_t count);
