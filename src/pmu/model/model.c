#include "pmu/model/model.h"

#include "base/memory.h"
#include "base/name.h"

#include <ctype.h>

static const char *const statements[] = {[ENTRY_EVENT] = "event",
                                         [ENTRY_DEFINITION] = "let",
                                         [ENTRY_METRIC] = "metric",
                                         "cpu",
                                         "part",
                                         "like"};
enum { STATEMENT_CPU = ENTRY_METRIC + 1, STATEMENT_PART, STATEMENT_LIKE };

static const struct fact_rule no_facts[] = {{0}};
static const struct fact_rule *const fact_rules[] = {[ENTRY_EVENT] = event_facts,
                                                     [ENTRY_DEFINITION] = no_facts,
                                                     [ENTRY_METRIC] = metric_facts,
                                                     [STATEMENT_CPU] = cpu_facts};

struct reader {
    struct catalogue *catalogue;
    struct core_model *model;
    const struct model_fact **facts; /* of the last statement */
    size_t statement;
};

static bool is_named(const char *own, const struct model_fact *facts, const char *name) {
    return strcasecmp(own, name) == 0 || fact_holds(facts, "alias", name);
}

const struct model_entry *model_find(const struct core_model *model, const char *name) {
    vector_each (entry, &model->entries)
        if (strcasecmp(entry->name, name) == 0)
            return entry;
    vector_each (entry, &model->entries)
        if (fact_holds(entry->facts, "alias", name))
            return entry;
    return NULL;
}

static struct core_model *find_model(const struct catalogue *catalogue, const char *name) {
    vector_each (model, &catalogue->models)
        if (is_named((*model)->name, (*model)->facts, name))
            return *model;
    return NULL;
}

static void add_fact(struct catalogue *catalogue, const struct model_fact **facts,
                     struct model_fact fact) {
    catalogue->mention_count++;
    fact.earlier = *facts;
    *facts = arena_copy(&catalogue->arena, &fact, sizeof fact);
}

/* Puts a list's facts, in their order, after those that are there. */
static void add_facts(struct catalogue *catalogue, const struct model_fact **facts,
                      const struct model_fact *more) {
    AUTO(vector) VECTOR(struct model_fact) list = {0};
    for (; more; more = more->earlier)
        vector_push(&list, *more);
    while (list.count > 0)
        add_fact(catalogue, facts, list.items[--list.count]);
}

/* What is said again replaces the earlier value, and keeps the earlier facts. */
static struct model_entry *merge(struct catalogue *catalogue, struct core_model *model,
                                 struct model_entry entry) {
    catalogue->mention_count++;
    vector_each (own, &model->entries) {
        if (strcasecmp(own->name, entry.name) != 0)
            continue;
        if (own->kind != entry.kind)
            *own = (struct model_entry){entry.kind, entry.name};
        own->is_users = entry.terms || entry.formula ? entry.is_users : own->is_users;
        own->terms = entry.terms ?: own->terms;
        own->formula = entry.formula ?: own->formula;
        add_facts(catalogue, &own->facts, entry.facts);
        return own;
    }
    vector_push(&model->entries, entry);
    return vector_last(&model->entries);
}

static char *trimmed(char *text) {
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static struct error *read_entry(struct reader *reader, enum entry_kind kind, char *rest) {
    struct arena *arena = &reader->catalogue->arena;
    struct model_entry entry = {kind, trimmed(strsep(&rest, "="))};
    if (!*entry.name || (!rest && kind == ENTRY_DEFINITION))
        return error_new(ERROR_FORMAT, "expected '%s NAME = ...'", statements[kind]);
    entry.is_users = rest && reader->catalogue->has_built_in;
    if (rest && kind == ENTRY_EVENT)
        entry.terms = trimmed(rest);
    else if (rest)
        TRY(formula_parse(rest, arena, &entry.formula));
    reader->facts = &merge(reader->catalogue, reader->model, entry)->facts;
    return NULL;
}

static struct error *read_cpu(struct reader *reader, const char *name, bool is_part) {
    struct catalogue *catalogue = reader->catalogue;
    if (!*name)
        return error_new(ERROR_FORMAT, "expected 'cpu NAME'");
    reader->model = find_model(catalogue, name);
    if (!reader->model) {
        reader->model = ARENA_ARRAY(&catalogue->arena, struct core_model, 1);
        *reader->model = (struct core_model){name, .is_part = is_part};
        vector_push(&catalogue->models, reader->model);
    }
    reader->facts = &reader->model->facts;
    return NULL;
}

/* It takes the other's entries, and of its facts those that do not tell it apart. */
static struct error *read_like(struct reader *reader, const char *name) {
    const struct core_model *other = find_model(reader->catalogue, name);
    if (!other || other == reader->model)
        return error_new(ERROR_FORMAT, "no other cpu '%s' is defined before this line", name);
    vector_each (entry, &other->entries)
        merge(reader->catalogue, reader->model, *entry);
    static const char *const keys[] = {"pmu", "counters", "counters-without-smt"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (fact_find(other->facts, keys[i]) && !fact_find(reader->model->facts, keys[i]))
            add_fact(reader->catalogue, &reader->model->facts, *fact_find(other->facts, keys[i]));
    reader->facts = &reader->model->facts;
    return NULL;
}

static struct error *read_values(struct reader *reader, const struct fact_rule *rule, char *rest) {
    while (rest) {
        const char *value = trimmed(strsep(&rest, rule->is_list ? "," : ""));
        if (rule->check)
            TRY(rule->check(value));
        add_fact(reader->catalogue, reader->facts, (struct model_fact){rule->key, value});
    }
    return NULL;
}

static struct error *read_fact(struct reader *reader, const char *key, char *value) {
    AUTO(vector) VECTOR(const char *) keys = {0};
    const struct fact_rule *rules = fact_rules[reader->statement];
    for (const struct fact_rule *rule = rules; reader->facts && rule->key; rule++) {
        if (strcasecmp(rule->key, key) == 0)
            return read_values(reader, rule, value);
        vector_push(&keys, rule->key);
    }
    bool has_keys = keys.count > 0;
    vector_push(&keys, NULL);
    AUTO(free) char *list = name_join(keys.items, ", ");
    return error_hint(error_new(ERROR_FORMAT, "a line cannot start with '%.40s' here", key),
                      "start it with cpu, like, event, let%s metric%s%s", has_keys ? "," : " or",
                      has_keys ? ", " : "", list);
}

static struct error *read_clause(struct reader *reader, const char *word, char *rest) {
    for (size_t statement = 0; statement < COUNT_OF(statements); statement++) {
        if (strcasecmp(word, statements[statement]) != 0)
            continue;
        reader->statement = MIN(statement, STATEMENT_CPU);
        return statement < STATEMENT_CPU     ? read_entry(reader, statement, rest)
               : statement == STATEMENT_LIKE ? read_like(reader, rest)
                                             : read_cpu(reader, rest, statement == STATEMENT_PART);
    }
    return read_fact(reader, word, rest);
}

static struct error *check_limits(const struct reader *reader) {
    if (MAX(reader->model->entries.count, reader->catalogue->models.count) > MODEL_ENTRY_LIMIT)
        return error_new(ERROR_FORMAT, "there are more than %d names", MODEL_ENTRY_LIMIT);
    if (reader->catalogue->mention_count > MODEL_MENTION_LIMIT)
        return error_hint(
            error_new(ERROR_FORMAT,
                      "there are more than %d statements, with those that `like` copies",
                      MODEL_MENTION_LIMIT),
            "see that no two cpus are each like the other");
    return NULL;
}

/* A semicolon stands for a new line, except in prose. */
static struct error *read_line(struct reader *reader, char *line) {
    while (line && *(line = trimmed(line)) && *line != '#') {
        char *word = strsep(&line, " \t");
        bool is_prose = strcasecmp(word, "help") == 0 || strcasecmp(word, "advice") == 0;
        char *rest = strsep(&line, is_prose ? "" : ";") ?: word + strlen(word);
        TRY(read_clause(reader, word, trimmed(rest)));
        TRY(check_limits(reader));
    }
    return NULL;
}

/* A line that ends in a backslash goes on in the next. */
static char *take_line(char **text, size_t *number) {
    char *line = trimmed(strsep(text, "\n"));
    ++*number;
    for (char *end = line + strlen(line); *text && end > line && end[-1] == '\\'; ++*number) {
        const char *more = trimmed(strsep(text, "\n"));
        size_t length = strlen(more);
        end = (char *)memmove(end - 1, more, length + 1) + length;
    }
    return line;
}

struct error *catalogue_read(struct catalogue *catalogue, struct bytes text, const char *origin) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (text.size > MODEL_TEXT_LIMIT)
        return error_new(ERROR_FORMAT, "%s has more than %d bytes", origin, MODEL_TEXT_LIMIT);
    char *rest = arena_copy(&catalogue->arena, text.data, text.size);
    if (strlen(rest) < text.size)
        return error_hint(error_new(ERROR_FORMAT, "%s is not plain text", origin),
                          "save it as UTF-8");
    rest += strncmp(rest, byte_order_mark, strlen(byte_order_mark)) ? 0 : strlen(byte_order_mark);
    struct reader reader = {catalogue, &catalogue->common};
    for (size_t last = 0; rest;) {
        size_t number = last + 1;
        struct error *error = read_line(&reader, take_line(&rest, &last));
        if (error)
            return error_wrap(error, "%s, line %zu", origin, number);
    }
    return NULL;
}

const struct core_model *catalogue_choose(struct catalogue *catalogue, const char *name) {
    struct core_model *model = find_model(catalogue, name);
    if (!model || model->is_part)
        return NULL;
    vector_each (entry, &catalogue->common.entries)
        merge(catalogue, model, *entry);
    return model;
}

void catalogue_deinit(struct catalogue *catalogue) {
    vector_each (model, &catalogue->models)
        vector_deinit(&(*model)->entries);
    vector_deinit(&catalogue->models);
    vector_deinit(&catalogue->common.entries);
    arena_deinit(&catalogue->arena);
}
