/* Options may come before the action, and what they mean depends on it. So the words are read
 * twice: up to the action with every name in play, then all of them with the action's own. */
#include "cli/grammar.h"

#include "action/collect.h"
#include "action/options.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "base/name.h"
#include "cli/spelling.h"

#include <assert.h>
#include <string.h>

const struct action_option *const global_options[] = {&option_quiet, &option_verbose, &option_help,
                                                      NULL};

struct parser {
    struct vocabulary everything;
    struct vocabulary own; /* the options of the request's action */
    char *const *next;
    char *const *action_word;
    struct request request;
};

static void parser_deinit(struct parser *parser) {
    vocabulary_deinit(&parser->everything);
    vocabulary_deinit(&parser->own);
    request_deinit(&parser->request);
}
DEFINE_AUTO_DEINIT(parser)

static bool ends_options(const char *word) { return !word || strcmp(word, "--") == 0; }

static bool has_separator(char *const *words) {
    while (!ends_options(*words))
        words++;
    return *words != NULL;
}

static bool takes_operand(const struct action *action, const char *name) {
    struct operand_choice choice;
    for (size_t i = 0; action->operand_choice && action->operand_choice(i, &choice); i++)
        if (strcmp(choice.name, name) == 0)
            return true;
    return false;
}

/* For a word that is no action, but tells what was meant. */
static struct error *hint_at_action(const struct action *const *known, const char *typed,
                                    struct error *error) {
    if (strchr(typed, '/'))
        return error_hint(error, "to profile a program, write `attune collect -- %s`", typed);
    if (strcmp(typed, "record") == 0) /* as in perf, and one slip away from "report" */
        return error_hint(error, "did you mean 'collect'?");
    AUTO(buffer) struct buffer commands = {0};
    for (; *known; known++)
        if (takes_operand(*known, typed))
            buffer_printf(&commands, "%s`%s %s`", commands.size > 0 ? " or " : "", (*known)->name,
                          typed);
    return commands.size > 0 ? error_hint(error, "did you mean %s?", buffer_string(&commands))
                             : error;
}

struct error *grammar_find_action(const struct action *const *known, const char *typed,
                                  const struct action **out) {
    AUTO(vector) VECTOR(const char *) names = {0};
    for (const struct action *const *action = known; *action; action++)
        vector_push(&names, (*action)->name);
    size_t index;
    struct error *error = name_choose("action", typed, names.items, names.count, &index);
    if (error)
        return hint_at_action(known, typed, error);
    assert(known[index]);
    *out = known[index];
    return NULL;
}

static struct error *find_action(struct parser *parser, const struct action *const *known) {
    for (char *const *word = parser->next; !ends_options(*word); word++) {
        parser->action_word = word;
        if (!word_is_dashed(*word))
            return grammar_find_action(known, *word, &parser->request.action);
        struct meaning meaning;
        struct error *error = vocabulary_find(&parser->everything, *word, &meaning);
        if (error)
            return error->hint ? error : error_hint(error, "`attune help` lists the actions");
        if (meaning.action) {
            parser->request.action = meaning.action;
            return NULL;
        }
        if (meaning.option->value_name && !word_value(*word) && !ends_options(word[1]))
            word++;
    }
    return error_hint(error_new(ERROR_USAGE, "there is no action on the command line"),
                      "`attune help` lists them");
}

static struct error *ask_for_help(struct parser *parser) {
    vector_push(&parser->request.settings, (struct setting){&option_help, "true"});
    return NULL;
}

static struct error *set_operand(struct parser *parser, const char *typed) {
    const struct action *action = parser->request.action;
    if (parser->request.operand && action->second_operand_name && !parser->request.second_operand) {
        parser->request.second_operand = typed;
        return NULL;
    }
    if (!action->operand_name || parser->request.operand)
        return error_hint(
            error_new(ERROR_USAGE, "%s does not expect the word '%s'", action->name, typed),
            "a result is named with -r DIR; see `attune help %s`", action->name);
    if (strcmp(typed, "?") == 0)
        return ask_for_help(parser);
    struct operand_choice choice = {typed};
    struct error *error =
        action->operand_choice ? action_choose_operand(action, typed, &choice) : NULL;
    if (error && action->takes_target && !has_separator(parser->next))
        return error_hint(error, "%s (if it is the program, write `-- %s`)", error->hint, typed);
    TRY(error);
    parser->request.operand = choice.name;
    return NULL;
}

static struct error *set_switch(struct parser *parser, struct meaning meaning, const char *value) {
    bool is_on = true;
    if (value && !switch_parse(value, &is_on))
        return error_hint(
            error_new(ERROR_USAGE, "-%s is a switch, and cannot be '%s'", meaning.name, value),
            "write -%s or -no-%s", meaning.name, meaning.name);
    vector_push(&parser->request.settings,
                (struct setting){meaning.option, is_on != meaning.is_negated ? "true" : "false"});
    return NULL;
}

static struct error *set_value(struct parser *parser, const struct action_option *option,
                               const char *value) {
    if (!value && ends_options(*parser->next))
        return error_hint(error_new(ERROR_USAGE, "-%s needs a value", option->name), "write -%s %s",
                          option->name, option->value_name);
    if (!value)
        value = *parser->next++;
    /* An analysis type's help lists its knobs and their values. */
    bool asks_of_knob = strcmp(option->name, "knob") == 0 &&
                        strcmp(word_value(value) ?: value, "?") == 0 &&
                        strcmp(value, EVENTS_QUESTION) != 0;
    if (asks_of_knob || (option->choices && strcmp(value, "?") == 0))
        return ask_for_help(parser);
    if (option->choices) {
        size_t index;
        TRY(name_choose(option->name, value, option->choices, name_count(option->choices), &index));
        value = option->choices[index];
    }
    vector_push(&parser->request.settings, (struct setting){option, value});
    return NULL;
}

/* For a word that is spelled as something, but not as an option of this action. */
static struct error *foreign_word(const struct parser *parser, const char *word) {
    const char *action = parser->request.action->name;
    struct meaning meaning;
    TRY(vocabulary_find(&parser->everything, word, &meaning));
    if (meaning.action)
        return error_hint(error_new(ERROR_USAGE, "%s and %s are two actions", action, meaning.name),
                          "run Attune once for each");
    return error_hint(error_new(ERROR_USAGE, "-%s is not an option of %s", meaning.name, action),
                      "`attune help %s` lists its options", action);
}

/* For those options of `perf record` that mean nothing to `collect`; else NULL. */
static const char *in_place_of_perfs(const char *word) {
    static const char *const pairs[][2] = {
        {"-C", "write -cpu-mask CPUS"},
        {"-F", "write -knob sampling-interval=MILLISECONDS"},
        {"-e", "write `attune collect-with runsa -knob event-config=EVENTS`"},
        {"-g", "leave it out: stacks are recorded anyway"},
        {"-o", "write -r DIR"},
        {"-p", "write -target-pid PID"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strcmp(word, pairs[i][0]) == 0)
            return pairs[i][1];
    return NULL;
}

static struct error *read_option(struct parser *parser, const char *word) {
    /* A full name keeps its meaning: -report is never short for -report-output. */
    bool is_exact = vocabulary_knows(&parser->everything, word, true);
    const struct action *action = parser->request.action;
    const char *instead = action->takes_target ? in_place_of_perfs(word) : NULL;
    if (instead && !vocabulary_knows(&parser->own, word, is_exact))
        return error_hint(error_new(ERROR_USAGE, "%s is not an option of %s", word, action->name),
                          "for perf's %s, %s", word, instead);
    if (!vocabulary_knows(&parser->own, word, is_exact) &&
        vocabulary_knows(&parser->everything, word, false))
        return foreign_word(parser, word);
    struct meaning meaning;
    struct error *error = vocabulary_find(&parser->own, word, &meaning);
    if (error && !error->hint)
        return error_hint(error, "`attune help %s` lists its options", action->name);
    TRY(error);
    return meaning.option->value_name ? set_value(parser, meaning.option, word_value(word))
                                      : set_switch(parser, meaning, word_value(word));
}

/* Without `--`, the target starts at the first bare word that cannot be the operand. */
static bool starts_target(const struct request *request, const char *word) {
    return request->action->takes_target && !word_is_dashed(word) &&
           (request->operand || !request->action->operand_name || strchr(word, '/'));
}

static struct error *read_words(struct parser *parser) {
    struct request *request = &parser->request;
    while (!ends_options(*parser->next) &&
           (parser->next == parser->action_word || !starts_target(request, *parser->next))) {
        bool is_action = parser->next == parser->action_word;
        const char *word = *parser->next++;
        if (is_action)
            TRY(word_value(word) ? set_operand(parser, word_value(word)) : NULL);
        else
            TRY(word_is_dashed(word) ? read_option(parser, word) : set_operand(parser, word));
    }
    if (*parser->next && ends_options(*parser->next))
        parser->next++;
    if (*parser->next && !request->action->takes_target)
        return error_hint(error_new(ERROR_USAGE, "%s runs no program, but '%s' follows --",
                                    request->action->name, *parser->next),
                          "see `attune help %s`", request->action->name);
    request->target_argv = *parser->next ? parser->next : NULL;
    return NULL;
}

struct error *grammar_parse(const struct action *const *known, char *const *words,
                            struct request *out) {
    AUTO(parser) struct parser parser = {.next = words};
    vocabulary_add_actions(&parser.everything, known);
    vocabulary_add_options(&parser.everything, global_options);
    for (const struct action *const *action = known; *action; action++)
        vocabulary_add_options(&parser.everything, (*action)->options);
    TRY(find_action(&parser, known));

    const struct action *action = parser.request.action;
    vocabulary_add_options(&parser.own, action->options);
    vocabulary_add_options(&parser.own, global_options);
    TRY(read_words(&parser));
    if (action->needs_operand && !parser.request.operand &&
        !request_switch(&parser.request, &option_help, false))
        return error_hint(
            error_new(ERROR_USAGE, "%s needs a %s", action->name, action->operand_name),
            "`attune help %s` lists them", action->name);
    *out = parser.request;
    parser.request = (struct request){0};
    return NULL;
}
