/* What may come next on a command line, for the scripts of packaging/completions. It is read with
 * the real grammar, and answered from the rows of actions, options and knobs.
 *
 * The answer's first line is `words`, `files`, `folders`, or `program N` where the target's own
 * command line starts at word N, from 0. The second is the stem: the start of the last word, which
 * stays as it is. Each further line has a word that may follow the stem, a tab and its meaning. */
#pragma once

#include "action/action.h"

/* Both lists end in a NULL. The last of `words` is the one that is being typed. */
void complete_print(const struct action *const *known, char *const *words, FILE *out);
