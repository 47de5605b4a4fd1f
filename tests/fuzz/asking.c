#include "asking.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cli/grammar.h"
#include "fuzz.h"
#include "query/group/grouping.h"
#include "view/question.h"

struct asker {
    struct asking asking;
    json_t *answers;
    struct arena arena;
};

typedef VECTOR(const char *) text_list;

static void gather(json_t *json, const char *wanted, text_list *found) {
    const char *name;
    size_t index;
    json_t *part;
    json_object_foreach(json, name, part) {
        if (json_is_string(part) && strcmp(name, wanted) == 0)
            vector_push(found, json_string_value(part));
        gather(part, wanted, found);
    }
    json_array_foreach(json, index, part) gather(part, wanted, found);
}

static const char *choose(struct asker *asker, const char *name) {
    const struct profile *profile = viewer_profile(asker->asking.viewer);
    uint64_t number = draw(&asker->asking.seed);
    if (strcmp(name, "grouping") == 0)
        return groupings[number % GROUPING_COUNT].name;
    if (strcmp(name, "function") == 0)
        return profile_string(profile,
                              profile->functions.items[number % profile->functions.count].name);
    if (strcmp(name, "thread") == 0)
        return profile_string(profile,
                              profile->threads.items[number % profile->threads.count].label);
    if (strcmp(name, "time") == 0)
        return arena_format(&asker->arena, "%.9f",
                            (double)(number % (profile->elapsed_ns | 1)) / NS_PER_S);
    if (strcmp(name, "metric") == 0) {
        struct metric metrics[METRIC_LIMIT];
        size_t count = metrics_available(profile, metrics);
        return count > 0 ? metric_title(metrics[number % count], &asker->arena) : "";
    }
    AUTO(vector) text_list found = {0};
    gather(asker->answers, name, &found);
    return found.count > 0 ? found.items[number % found.count] : "";
}

static const char *fill_in(struct asker *asker, const char *text) {
    AUTO(buffer) struct buffer filled = {0};
    for (const char *mark; (mark = strchr(text, '$'));) {
        size_t length = strspn(mark + 1, "abcdefghijklmnopqrstuvwxyz");
        buffer_append(&filled, text, mark - text);
        buffer_append_string(&filled, choose(asker, arena_copy(&asker->arena, mark + 1, length)));
        text = mark + 1 + length;
    }
    buffer_append_string(&filled, text);
    return arena_string(&asker->arena, buffer_string(&filled));
}

static void take_message(struct console *console, enum message_level level, const char *text,
                         const char *hint) {
    (void)level;
    fprintf(console->err.file, "%s%s", text, hint ?: "");
}

static void take_progress(struct console *console, const char *text) { (void)console, (void)text; }

static void run_command(const char *const *words, unsigned terminal_width) {
    AUTO(stream) FILE *nowhere = fopen("/dev/null", "we");
    struct console_stream stream = {nowhere, terminal_width, terminal_width, terminal_width};
    struct console console = {stream, stream, take_message, take_progress};
    AUTO(request) struct request request = {0};
    error_free(grammar_parse(actions, (char *const *)words, &request)
                   ?: request.action->run(&request, &console));
}

void asking_command(const char *const *words) { run_command(words, 0); }

static void ask_command(struct asker *asker, const char *action, const char *operand,
                        const struct parameters *parameters) {
    const char *path = viewer_profile(asker->asking.viewer)->path;
    AUTO(vector) text_list words = {0};
    vector_push(&words, action);
    vector_push(&words, operand);
    vector_push(&words, arena_format(&asker->arena, "-result-dir=%s", path));
    vector_each (parameter, &parameters->list) {
        const char *value = strcmp(parameter->name, "result-dir") == 0 ? path : parameter->value;
        vector_push(&words, arena_format(&asker->arena, "-%s%s%s", parameter->name,
                                         *value ? "=" : "", value));
    }
    vector_push(&words, NULL);
    run_command(words.items, draw_below(&asker->asking.seed, 2) ? 80 : 0);
}

static void ask_question(struct asker *asker, const char *name,
                         const struct parameters *parameters) {
    answer_function *answer = question_find(name);
    struct viewer *viewer = asker->asking.viewer;
    struct viewer *baseline = parameters_text(parameters, "baseline", NULL) ? viewer : NULL;
    json_t *json = NULL;
    AUTO(error) struct error *error = answer ? answer(viewer, baseline, parameters, &json) : NULL;
    if (answer && !error)
        check(json_array_append_new(asker->answers, json) == 0); /* the server would send NULL */
}

static void ask(struct asker *asker, char *line) {
    char *name = strsep(&line, "?");
    printf("%s", name);
    struct parameters parameters = {0};
    for (char *pair; (pair = strsep(&line, "&"));) {
        const char *key = strsep(&pair, "="), *value = fill_in(asker, pair ?: "");
        vector_push(&parameters.list, (struct parameter){key, value});
        printf(" '%s=%s'", key, value);
    }
    puts("");
    fflush(stdout);
    const char *action = strsep(&name, "/");
    if (!name)
        ask_question(asker, action, &parameters);
    else if (asker->asking.runs_commands)
        ask_command(asker, action, name, &parameters);
    vector_deinit(&parameters.list);
}

void asking_run(struct asking asking, struct bytes script) {
    struct asker asker = {asking, json_array()};
    char *rest = arena_copy(&asker.arena, script.data, script.size);
    for (char *line; (line = strsep(&rest, "\n "));)
        if (*line)
            ask(&asker, line);
    json_decref(asker.answers);
    arena_deinit(&asker.arena);
}
