#include "collect/naming/wishes.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/name.h"
#include "pmu/model/binding.h"

#include <ctype.h>

struct error *formulas_check(struct formulas formulas) {
    AUTO(catalogue) struct catalogue catalogue = {0};
    catalogue_read_built_in(&catalogue);
    struct error *error =
        catalogue_read(&catalogue, bytes_of_string(formulas.text), formulas.origin);
    if (error)
        error->kind = ERROR_USAGE;
    return !error || error->hint
               ? error
               : error_hint(error, "`attune help collect-with runsa` shows the syntax");
}

struct error *formulas_read_file(const char *path, struct arena *arena, struct formulas *out) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    AUTO(buffer) struct buffer file = {0};
    struct error *error = file_read(path, MODEL_TEXT_LIMIT, &file);
    if (error) {
        error->kind = ERROR_USAGE;
        return error_hint(error, "name a text file of metrics, of at most 1 MB");
    }
    const char *rest = buffer_string(&file);
    if (strlen(rest) < file.size)
        return error_hint(error_new(ERROR_USAGE, "%s is not plain text", path), "save it as UTF-8");
    char *text = arena_alloc(arena, file.size + 1, 1), *end = text;
    rest += strncmp(rest, byte_order_mark, strlen(byte_order_mark)) ? 0 : strlen(byte_order_mark);
    for (; *rest; rest++)
        if (*rest != '\r' || rest[1] != '\n')
            *end++ = (char)(*rest == '\r' ? '\n' : *rest);
    TRY(formulas_check((struct formulas){text, path}));
    *out = (struct formulas){text, path};
    return NULL;
}

struct wishes {
    struct lookup lookup;
    struct formulas formulas;
    VECTOR(struct wanted_event) events;
    VECTOR(const char *) metrics;
};

static void wishes_deinit(struct wishes *wishes) {
    lookup_deinit(&wishes->lookup);
    vector_deinit(&wishes->events);
    vector_deinit(&wishes->metrics);
}
DEFINE_AUTO_DEINIT(wishes)

static struct wanted_event *find_wanted(struct wishes *wishes, const char *name) {
    vector_each (event, &wishes->events)
        if (strcasecmp(event->name, name) == 0)
            return event;
    return NULL;
}

static struct error *add_lists(struct wishes *wishes, const char *const *lists) {
    AUTO(vector) event_spec_vector specs = {0};
    for (; *lists; lists++)
        TRY(event_specs_parse(*lists, wishes->lookup.arena, &specs));
    vector_each (spec, &specs) {
        struct wanted_event event;
        TRY(lookup_event(&wishes->lookup, spec, &event));
        if (find_wanted(wishes, event.name))
            return error_hint(error_new(ERROR_USAGE, "the event '%s' is listed twice", event.name),
                              "leave out one of them");
        vector_push(&wishes->events, event);
    }
    return NULL;
}

/* What one metric reads. */
struct needs {
    struct wishes *wishes;
    VECTOR(struct wanted_event) found; /* a sum that is no event has no name */
};

static void needs_deinit(struct needs *needs) { vector_deinit(&needs->found); }
DEFINE_AUTO_DEINIT(needs)

static bool is_sum(const struct lookup *lookup, const char *name) {
    return strcasecmp(name, "seconds") == 0 ||
           (lookup->sources ? lookup->sources->is_sum(name) : strchr(name, ' ') != NULL);
}

static struct error *find_event(struct wishes *wishes, const char *name, struct wanted_event *out) {
    if (find_wanted(wishes, name)) {
        *out = *find_wanted(wishes, name);
        return NULL;
    }
    struct event_spec spec;
    TRY(event_spec_parse(name, wishes->lookup.arena, &spec));
    spec.label = arena_string(wishes->lookup.arena, name); /* by which a report finds it */
    return lookup_event(&wishes->lookup, &spec, out);
}

static bool note_need(void *context, const char *name, const struct model_entry *entry,
                      size_t *out) {
    (void)entry;
    struct needs *needs = context;
    struct wanted_event event = {0};
    AUTO(error) struct error *error = find_event(needs->wishes, name, &event);
    if (error && !is_sum(&needs->wishes->lookup, name))
        return false;
    *out = needs->found.count;
    vector_push(&needs->found, event);
    return true;
}

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_'; }

static bool mentions(const char *text, const char *name) {
    for (const char *at = text; (at = strcasestr(at, name)); at++)
        if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[strlen(name)]))
            return true;
    return false;
}

/* The number of the first line that mentions the name outside a comment or prose, or 0. */
static size_t line_of(const char *text, const char *name) {
    AUTO(free) char *copy = string_copy(text);
    size_t number = 1;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")); number++) {
        line += strspn(line, " \t");
        if (*line != '#' && strncmp(line, "help ", 5) != 0 && strncmp(line, "advice ", 7) != 0 &&
            mentions(line, name))
            return number;
    }
    return 0;
}

static struct error *at_line_of(const struct wishes *wishes, const char *name,
                                struct error *error) {
    return error_wrap(error, "%s, line %zu", wishes->formulas.origin,
                      line_of(wishes->formulas.text, name));
}

/* A mistyped name may be one of the file's own. */
static struct error *suggest_entry(const struct core_model *model, const char *name,
                                   struct error *error) {
    AUTO(vector) VECTOR(const char *) names = {0};
    vector_each (entry, &model->entries)
        if (entry->kind != ENTRY_EVENT)
            vector_push(&names, entry->name);
    const char *nearest = name_suggest(name, names.items, names.count);
    if (!nearest || strstr(error->hint ?: "", "did you mean"))
        return error;
    return error_hint(error, strchr(nearest, ' ') ? "did you mean \"%s\"?" : "did you mean '%s'?",
                      nearest);
}

/* The source chooses among the model's events itself, as it knows which can be opened. */
static void add_needs(struct wishes *wishes, const struct core_model *model,
                      const struct needs *needs, struct binding binding) {
    for (size_t i = 0; i < binding.event_count; i++) {
        const struct wanted_event *event = &needs->found.items[binding.events[i]];
        if (event->name && !find_wanted(wishes, event->name) &&
            (wishes->lookup.cores.types.count == 0 || !model_find(model, event->name)))
            vector_push(&wishes->events, *event);
    }
}

static bool find_constant(void *context, const char *name, double *out) {
    const struct needs *needs = context;
    const char *constants = needs->wishes->lookup.cores.constants;
    const char *at = strcasestr(constants, name);
    if (!at || (at != constants && at[-1] != ' ') || at[strlen(name)] != '=')
        return false;
    *out = strtod(at + strlen(name) + 1, NULL);
    return true;
}

/* A metric that this core lacks the parts of is no mistake: the summary says why it has no value.
 */
static struct error *add_metric(struct wishes *wishes, const struct core_model *model,
                                const struct model_entry *metric) {
    AUTO(needs) struct needs needs = {wishes};
    struct supply supply = {model, find_constant, note_need, &needs};
    struct binding binding = binding_of(metric->formula, &supply, wishes->lookup.arena);
    if (binding.is_endless)
        return at_line_of(
            wishes, metric->name,
            error_hint(error_new(ERROR_USAGE,
                                 "the formula of '%s' refers to itself, or is too large",
                                 metric->name),
                       "write it in terms of events and of other metrics"));
    if (binding.formula) {
        vector_push(&wishes->metrics, arena_string(wishes->lookup.arena, metric->name));
        add_needs(wishes, model, &needs, binding);
        return NULL;
    }
    vector_each (other, &wishes->lookup.catalogue.models)
        if (model_find(*other, binding.missing))
            return NULL;
    struct error *error = find_event(wishes, binding.missing, &(struct wanted_event){0});
    return error ? at_line_of(wishes, binding.missing, suggest_entry(model, binding.missing, error))
                 : NULL;
}

static struct error *add_metrics(struct wishes *wishes, const struct core_model *model) {
    vector_each (entry, &model->entries)
        if (entry->kind == ENTRY_METRIC && entry->is_users)
            TRY(add_metric(wishes, model, entry));
    return NULL;
}

/* Else a mistake in its terms would show only when the program has run. */
static struct error *check_events(const struct wishes *wishes, const struct core_type *type) {
    vector_each (entry, &type->model->entries) {
        struct pmu_event unused;
        struct error *error = entry->kind == ENTRY_EVENT && entry->is_users
                                  ? event_encode(type->unit, entry, &unused)
                                  : NULL;
        if (error && error->kind == ERROR_USAGE)
            return at_line_of(wishes, entry->name, error);
        error_free(error);
    }
    return NULL;
}

static struct error *add_formulas(struct wishes *wishes) {
    struct lookup *lookup = &wishes->lookup;
    vector_each (type, &lookup->cores.types) {
        TRY(check_events(wishes, type));
        TRY(add_metrics(wishes, type->model));
    }
    return lookup->cores.types.count > 0
               ? NULL
               : add_metrics(wishes, catalogue_choose(&lookup->catalogue, MODEL_GENERIC));
}

struct error *wishes_add(const char *const *lists, struct formulas formulas,
                         const struct name_sources *sources, struct arena *arena,
                         struct counter_request *request) {
    AUTO(wishes) struct wishes wishes = {.formulas = formulas};
    struct lookup *lookup = &wishes.lookup;
    lookup_init(lookup, sources, formulas.text, arena);
    for (const char *const *title = request->metrics; title && *title; title++)
        vector_push(&wishes.metrics, *title);
    TRY(add_lists(&wishes, lists));
    TRY(add_formulas(&wishes));
    if (wishes.events.count + wishes.metrics.count == 0 && !request->metric_groups) {
        const char *usual =
            lookup->cores.types.count > 0 ? "cycles,instructions" : "page-faults,context-switches";
        TRY(add_lists(&wishes, (const char *const[]){usual, NULL}));
    }
    vector_push(&wishes.metrics, NULL);
    request->metrics_text = formulas.text;
    request->metrics =
        arena_copy(arena, wishes.metrics.items, wishes.metrics.count * sizeof(const char *));
    request->events =
        arena_copy(arena, wishes.events.items, wishes.events.count * sizeof *request->events);
    request->event_count = wishes.events.count;
    return NULL;
}
