/* What the files of the filter share. */
#pragma once

#include "query/group/grouping.h"

/* As a report shows it. Valid until the buffer changes. */
const char *attribute_spell(const struct attribute *attribute, const struct subject *subject,
                            struct buffer *text);

/* The paths that a condition is judged by. */
void condition_init_paths(struct paths *paths, const struct profile *profile,
                          const struct query *query, const struct condition *condition);

/* Whether any sample has the condition's value. */
bool condition_is_met(const struct profile *profile, const struct query *query,
                      const struct condition *condition);
