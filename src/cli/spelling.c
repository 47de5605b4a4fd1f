#include "cli/spelling.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "base/name.h"
#include "base/text.h"

void vocabulary_deinit(struct vocabulary *vocabulary) { vector_deinit(&vocabulary->meanings); }

static void add(struct vocabulary *vocabulary, struct meaning meaning) {
    vector_each (known, &vocabulary->meanings)
        if (known->is_negated == meaning.is_negated && strcmp(known->name, meaning.name) == 0)
            return;
    vector_push(&vocabulary->meanings, meaning);
}

void vocabulary_add_actions(struct vocabulary *vocabulary, const struct action *const *list) {
    for (; *list; list++)
        add(vocabulary,
            (struct meaning){(*list)->name, .letter = (*list)->letter, .action = *list});
}

void vocabulary_add_options(struct vocabulary *vocabulary,
                            const struct action_option *const *list) {
    for (; list && *list; list++) {
        add(vocabulary,
            (struct meaning){(*list)->name, .letter = (*list)->letter, .option = *list});
        if (!(*list)->value_name)
            add(vocabulary, (struct meaning){(*list)->name, .option = *list, .is_negated = true});
    }
}

const char *word_value(const char *word) {
    const char *equals = strchr(word, '=');
    return equals ? equals + 1 : NULL;
}

static char *word_name(const char *word) {
    word += word[1] == '-' ? 2 : 1;
    return memory_copy(word, strcspn(word, "="));
}

static enum name_fit fit_of(const struct meaning *meaning, const char *typed) {
    if (meaning->is_negated)
        return text_starts_with(typed, "no-") ? name_fit(typed + 3, meaning->name) : FIT_NONE;
    bool is_letter = meaning->letter && typed[0] == meaning->letter && !typed[1];
    return is_letter ? FIT_EXACT : name_fit(typed, meaning->name);
}

static enum name_fit best_fit(const struct vocabulary *vocabulary, const char *typed) {
    enum name_fit best = FIT_NONE;
    vector_each (meaning, &vocabulary->meanings)
        best = MAX(best, fit_of(meaning, typed));
    return best;
}

bool vocabulary_knows(const struct vocabulary *vocabulary, const char *word, bool exactly) {
    AUTO(free) char *typed = word_name(word);
    return best_fit(vocabulary, typed) >= (exactly ? FIT_EXACT : FIT_FIRST_WORDS);
}

static const char *prefix_of(const struct meaning *meaning) {
    return meaning->is_negated ? "no-" : "";
}

static struct error *unknown_word(const struct vocabulary *vocabulary, const char *typed) {
    AUTO(arena) struct arena arena = {0};
    AUTO(vector) VECTOR(const char *) names = {0};
    vector_each (meaning, &vocabulary->meanings)
        vector_push(&names, arena_format(&arena, "%s%s", prefix_of(meaning), meaning->name));
    struct error *error = error_new(ERROR_USAGE, "there is no option -%s", typed);
    const char *suggestion = name_suggest(typed, names.items, names.count);
    return suggestion ? error_hint(error, "did you mean -%s?", suggestion) : error;
}

struct error *vocabulary_find(const struct vocabulary *vocabulary, const char *word,
                              struct meaning *out) {
    AUTO(free) char *typed = word_name(word);
    enum name_fit best = best_fit(vocabulary, typed);
    if (best == FIT_NONE)
        return unknown_word(vocabulary, typed);

    AUTO(buffer) struct buffer matches = {0};
    struct meaning match = {0};
    size_t count = 0;
    vector_each (meaning, &vocabulary->meanings) {
        if (fit_of(meaning, typed) != best || (best == FIT_EXACT && count > 0))
            continue;
        buffer_printf(&matches, "%s-%s%s", count++ > 0 ? ", " : "", prefix_of(meaning),
                      meaning->name);
        match = *meaning;
    }
    if (count > 1)
        return error_hint(error_new(ERROR_USAGE, "the option -%s is ambiguous", typed),
                          "write one of: %s", buffer_string(&matches));
    *out = match;
    return NULL;
}
