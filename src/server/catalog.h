/* What Configure Analysis offers: the tables of analyses, knobs and options, as JSON. */
#pragma once

#include "action/action.h"

#include <jansson.h>

json_t *catalog_analyses(void);
json_t *catalog_options(void);

/* Whether the word is -NAME=VALUE, -NAME or -no-NAME, of an option that is offered. */
bool catalog_offers(const char *word);
