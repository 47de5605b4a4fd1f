#include "cli/complete.h"

#include "action/report/choices.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "base/name.h"
#include "cli/grammar.h"
#include "cli/spelling.h"

struct completion {
    const struct action *const *known;
    struct request request; /* of the finished words */
    VECTOR(char *) parsed;  /* what it borrows from */
    const char *kind;
    size_t program_index;
    const char *rest; /* of the last word, after the stem */
    struct buffer offers;
};

static void completion_deinit(struct completion *completion) {
    request_deinit(&completion->request);
    vector_deinit(&completion->parsed);
    buffer_deinit(&completion->offers);
}
DEFINE_AUTO_DEINIT(completion)

static int first_sentence_length(const char *text) {
    size_t length = strcspn(text, "\n");
    const char *end = memmem(text, length, ". ", 2);
    return (int)(end ? (size_t)(end - text) : length - (length > 0 && text[length - 1] == '.'));
}

static void offer(struct completion *completion, const char *prefix, const char *name,
                  const char *suffix, const char *help) {
    AUTO(free) char *word = string_format("%s%s%s", prefix, name, suffix);
    if (strncmp(word, completion->rest, strlen(completion->rest)) == 0)
        buffer_printf(&completion->offers, "%s\t%.*s\n", word, first_sentence_length(help), help);
}

static void offer_names(struct completion *completion, const char *const *names) {
    for (; *names; names++)
        offer(completion, "", *names, "", "");
}

static const char *typed_dashes(const struct completion *completion) {
    return completion->rest[0] != '-' ? "" : completion->rest[1] == '-' ? "--" : "-";
}

static void offer_actions(struct completion *completion) {
    for (const struct action *const *action = completion->known; *action; action++)
        offer(completion, typed_dashes(completion), (*action)->name, "", (*action)->summary);
}

static void offer_choices(struct completion *completion, const struct action *action) {
    struct operand_choice choice;
    for (size_t i = 0; action->operand_choice && action->operand_choice(i, &choice); i++)
        offer(completion, "", choice.name, "", choice.help);
}

static void offer_options(struct completion *completion, const struct vocabulary *options) {
    const char *dashes = typed_dashes(completion);
    bool wants_negated = strncmp(completion->rest + strlen(dashes), "no", 2) == 0;
    AUTO(free) char *negated = string_format("%sno-", dashes);
    vector_each (meaning, &options->meanings)
        if (meaning->option->help && (wants_negated || !meaning->is_negated))
            offer(completion, meaning->is_negated ? negated : dashes, meaning->name, "",
                  meaning->is_negated ? "" : meaning->option->help);
}

/* Those of the type that was named, or else of every type. */
static void offer_knobs(struct completion *completion) {
    const struct request *request = &completion->request;
    const char *typed = completion->rest, *value = word_value(typed);
    AUTO(free) char *name = memory_copy(typed, strcspn(typed, "="));
    completion->rest = value ?: typed;
    struct operand_choice type;
    for (size_t i = 0; request->action->operand_choice(i, &type); i++) {
        if (request->operand && strcmp(request->operand, type.name) != 0)
            continue;
        for (const struct knob *const *knob = type.knobs; knob && *knob; knob++) {
            bool is_named = strcmp((*knob)->name, name) == 0;
            if (!value && (*knob)->help)
                offer(completion, "", (*knob)->name, "=", (*knob)->help);
            else if (value && is_named && (*knob)->kind == KNOB_SWITCH)
                offer_names(completion, (const char *const[]){"true", "false", NULL});
            else if (value && is_named && (*knob)->choices)
                offer_names(completion, (*knob)->choices);
        }
    }
}

/* What `-OPTION ?` would list without a result. */
static void offer_listed(struct completion *completion, const struct action_option *option) {
    AUTO(request) struct request question = {0};
    vector_push(&question.settings, (struct setting){option, "?"});
    AUTO(free) char *list = NULL;
    size_t size;
    FILE *file = open_memstream(&list, &size);
    if (!file)
        return;
    choices_list_fixed(&question, file);
    fclose(file);
    const char *comma = strrchr(completion->rest, ',');
    completion->rest = comma ? comma + 1 : completion->rest;
    for (char *next, *name = strtok_r(list, "\n", &next); name; name = strtok_r(NULL, "\n", &next))
        offer(completion, "", name, strchr(option->value_name, '=') ? "=" : "", "");
}

static bool offer_paths(struct completion *completion, const char *value_name) {
    bool is_file = strcmp(value_name, "FILE") == 0;
    if (!is_file && strcmp(value_name, "DIR") != 0)
        return false;
    completion->kind = is_file ? "files" : "folders";
    return true;
}

static void offer_values(struct completion *completion, const struct action_option *option) {
    if (option->choices)
        offer_names(completion, option->choices);
    else if (strcmp(option->name, "knob") == 0)
        offer_knobs(completion);
    else if (!offer_paths(completion, option->value_name))
        offer_listed(completion, option);
}

static void offer_operands(struct completion *completion) {
    const struct request *request = &completion->request;
    const struct action *action = request->action;
    bool is_of_actions = action->operand_name && strcmp(action->operand_name, "ACTION") == 0;
    if (is_of_actions && request->operand && !request->second_operand) {
        AUTO(error) struct error *error =
            grammar_find_action(completion->known, request->operand, &action);
        if (!error)
            offer_choices(completion, action);
    } else if (request->operand || !action->operand_name) {
        return;
    } else if (is_of_actions) {
        offer_actions(completion);
    } else if (!offer_paths(completion, action->operand_name)) {
        offer_choices(completion, action);
    }
}

/* With -help after them, words parse although they are only a beginning. */
static bool parse(struct completion *completion, char *const *words, size_t count) {
    static char help[] = "-help";
    request_deinit(&completion->request);
    completion->request = (struct request){0};
    completion->parsed.count = 0;
    for (size_t i = 0; i < count; i++)
        vector_push(&completion->parsed, words[i]);
    vector_push(&completion->parsed, help);
    vector_push(&completion->parsed, NULL);
    AUTO(error) struct error *error =
        grammar_parse(completion->known, completion->parsed.items, &completion->request);
    return !error;
}

static struct vocabulary options_of(const struct action *action) {
    struct vocabulary options = {0};
    vocabulary_add_options(&options, action->options);
    vocabulary_add_options(&options, global_options);
    return options;
}

/* The option that the word names, if that takes a value. */
static const struct action_option *valued_option(const struct request *request, const char *word) {
    if (request->target_argv || !word_is_dashed(word) || strcmp(word, "--") == 0)
        return NULL;
    AUTO(vocabulary) struct vocabulary options = options_of(request->action);
    struct meaning meaning;
    AUTO(error) struct error *error = vocabulary_find(&options, word, &meaning);
    return !error && meaning.option->value_name ? meaning.option : NULL;
}

static void complete_own_word(struct completion *completion, size_t index) {
    const struct request *request = &completion->request;
    const char *word = completion->rest;
    const struct action_option *option = word_value(word) ? valued_option(request, word) : NULL;
    if (option) {
        completion->rest = word_value(word);
        offer_values(completion, option);
    } else if (word[0] == '-') {
        AUTO(vocabulary) struct vocabulary options = options_of(request->action);
        offer_options(completion, &options);
    } else if (request->action->takes_target &&
               (request->operand || strchr(word, '/') || word[0] == '.')) {
        completion->kind = "program";
        completion->program_index = index;
    } else {
        offer_operands(completion);
    }
}

static void complete(struct completion *completion, char *const *words, size_t last) {
    const struct request *request = &completion->request;
    const struct action_option *option = NULL;
    if (last > 0 && !word_value(words[last - 1]) && parse(completion, words, last - 1))
        option = valued_option(request, words[last - 1]);
    if (option) {
        offer_values(completion, option);
    } else if (last == 0) {
        offer_actions(completion);
    } else if (!parse(completion, words, last)) {
        completion->kind = "files";
    } else if (request->target_argv) {
        completion->kind = "program";
        completion->program_index = request->target_argv - completion->parsed.items;
    } else {
        complete_own_word(completion, last);
    }
}

void complete_print(const struct action *const *known, char *const *words, FILE *out) {
    size_t count = name_count((const char *const *)words);
    if (count == 0 || strchr(words[count - 1], '\n'))
        return;
    const char *word = words[count - 1];
    AUTO(completion) struct completion completion = {known, .kind = "words", .rest = word};
    complete(&completion, words, count - 1);
    fputs(completion.kind, out);
    if (strcmp(completion.kind, "program") == 0)
        fprintf(out, " %zu", completion.program_index);
    fprintf(out, "\n%.*s\n%s", (int)(completion.rest - word), word,
            buffer_string(&completion.offers));
}
