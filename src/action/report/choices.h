/* Answers a question mark that stands in place of an option's value, with a name on each line. */
#pragma once

#include "action/action.h"
#include "query/table.h"

/* Returns whether the request asks for names that need no result, and has listed them. */
bool choices_list_fixed(const struct request *request, FILE *file);

/* Whether the request asks for the names of columns. */
bool choices_want_columns(const struct request *request);
void choices_list_columns(const struct table *table, FILE *file);
