/* What a word that starts with a dash stands for: one dash or two, a letter or a name whose words
 * may be cut short, -no- before a switch, and a value after `=`. */
#pragma once

#include "action/action.h"

/* An action or an option. */
struct meaning {
    const char *name;
    char letter; /* its short form, or 0 */
    const struct action *action;
    const struct action_option *option;
    bool is_negated;
};

/* Of two meanings with one spelling, the first that was added counts. A zeroed one is empty. */
struct vocabulary {
    VECTOR(struct meaning) meanings;
};

void vocabulary_deinit(struct vocabulary *vocabulary);
DEFINE_AUTO_DEINIT(vocabulary)

/* The lists end in a NULL. */
void vocabulary_add_actions(struct vocabulary *vocabulary, const struct action *const *list);
void vocabulary_add_options(struct vocabulary *vocabulary, const struct action_option *const *list);

/* Whether the word stands for anything, even ambiguously; with `exactly`, without abbreviation. */
bool vocabulary_knows(const struct vocabulary *vocabulary, const char *word, bool exactly);

/* The one thing that the word stands for. The error for an unknown word has a hint only if some
 * name is near. */
struct error *vocabulary_find(const struct vocabulary *vocabulary, const char *word,
                              struct meaning *out) MUST_USE;

static inline bool word_is_dashed(const char *word) { return word[0] == '-' && word[1]; }

/* What follows the word's first `=`, or NULL. */
const char *word_value(const char *word);
