/* The man page, derived from the same rows as help. The build makes attune.1 with it. */
#pragma once

#include "action/action.h"

/* `known` ends in a NULL. */
void manual_print(const struct action *const *known, FILE *out);
