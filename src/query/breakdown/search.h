/* Which rows of a breakdown have a text in their name, or lead to a row that has. Callers of
 * grouped rows are not searched. */
#pragma once

#include "query/breakdown/breakdown.h"

struct search {
    const struct breakdown *breakdown;
    bool *matches[QUERY_MAX_GROUPINGS]; /* by level and thing */
    uint32_t *before[SIDE_LIMIT];       /* by call, and one more: how many earlier ones match */
    VECTOR(bool) leads;                 /* by node, as far as they have been judged */
};

/* Case does not matter. */
void search_init(struct search *search, const struct breakdown *breakdown, const char *text);
void search_deinit(struct search *search);
DEFINE_AUTO_DEINIT(search)

bool search_matches(const struct search *search, uint32_t id);

/* Whether the node matches, or one below it. */
bool search_leads(struct search *search, uint32_t wanted);
