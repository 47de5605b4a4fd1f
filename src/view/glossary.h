/* What each title means: those of metrics, of columns, and of the summary's lines and tables. A
 * title with colons is explained by the longest terms that make it up. */
#pragma once

#include <jansson.h>

/* An object with a text for each term of glossary.txt. */
json_t *glossary_as_json(void);
