/* What Configure Analysis offers: the tables of analyses, knobs and options, as JSON. */
#pragma once

#include "action/action.h"

#include <jansson.h>

struct analysis;

/* The name of the action that collects it. */
const char *catalog_action(const struct analysis *analysis);

json_t *catalog_analyses(void);

/* Those that this machine offers to the knob event-config. */
json_t *catalog_events(void);
json_t *catalog_options(void);

/* Whether the word is -NAME=VALUE, -NAME or -no-NAME, of an option that is offered. */
bool catalog_offers(const char *word);
