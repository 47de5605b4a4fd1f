#include "metric/ratio/fit.h"

#include "base/memory.h"
#include "base/name.h"
#include "base/text.h"
#include "pmu/model/binding.h"
#include "trace/property.h"

/* How many operators deep a formula is taken apart, to find parts that are of one group. */
enum { SPLIT_DEPTH_LIMIT = 8 };

typedef const struct formula *node;

struct search {
    const struct fitting *fitting;
    bool is_for_rows;
    unsigned modes;       /* that its events must have counted in */
    uint32_t group;       /* likewise, or 0 for any */
    const char *obstacle; /* what kept an event that is there from being taken */
    VECTOR(size_t) terms; /* of the form so far */
    struct arena scratch;
};

/* perf adds to an event's name, as in "cycles:upp" and "cpu_core/cycles/u". */
struct spelling {
    struct bytes name;
    const char *modifiers;
};

static struct spelling split_modifiers(const char *text) {
    const char *first = strchr(text, '/'), *last = strrchr(text, '/'), *colon = strrchr(text, ':');
    if (first != last && text_starts_with(text, "cpu"))
        return (struct spelling){bytes_of(first + 1, last - first - 1), last + 1};
    if (colon && !colon[1 + strspn(colon + 1, "ukhpPGHSDIWe")])
        return (struct spelling){bytes_of(text, colon - text), colon + 1};
    return (struct spelling){bytes_of_string(text), ""};
}

/* VTune marks a precise event with a suffix. */
static struct spelling spelling_of(const char *text) {
    struct spelling spelling = split_modifiers(text);
    size_t length = spelling.name.size - MIN(spelling.name.size, strlen("_PS"));
    if (length > 0 && strncasecmp((const char *)spelling.name.data + length, "_PS", 3) == 0)
        spelling.name.size = length;
    return spelling;
}

static const char *name_of(const struct profile *profile, uint32_t event) {
    return profile_string(profile, profile->events.items[event].name);
}

enum { IN_KERNEL_MODE = 1, IN_USER_MODE = 2, IN_BOTH_MODES = 3 };

static unsigned modes_of(struct spelling spelling) {
    return (strchr(spelling.modifiers, 'u') ? IN_USER_MODE : 0) |
                   (strchr(spelling.modifiers, 'k') ? IN_KERNEL_MODE : 0)
               ?: IN_BOTH_MODES;
}

const char *event_core(const struct profile *profile, uint32_t event) {
    static const char *const units[][2] = {{"cpu_core/", "P-core"}, {"cpu_atom/", "E-core"}};
    if (profile->events.items[event].core)
        return profile_string(profile, profile->events.items[event].core);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_starts_with(name_of(profile, event), units[i][0]))
            return units[i][1];
    return NULL;
}

static bool is_spelled(struct spelling spelling, const char *name) {
    return strlen(name) == spelling.name.size &&
           strncasecmp((const char *)spelling.name.data, name, spelling.name.size) == 0;
}

static bool is_named(const struct search *search, uint32_t event, const char *name,
                     const struct model_entry *entry) {
    const char *own = name_of(search->fitting->profile, event);
    struct spelling spelling = spelling_of(own);
    if (modes_of(spelling) != search->modes)
        return !entry && strcasecmp(own, name) == 0;
    return (entry && entry == search->fitting->entries[event]) || is_spelled(spelling, name) ||
           strcasecmp(own, name) == 0;
}

void fitting_find_entries(struct fitting *fitting) {
    for (uint32_t id = 1; id < MIN(fitting->profile->events.count, COUNT_OF(fitting->entries));
         id++) {
        struct spelling spelling = spelling_of(name_of(fitting->profile, id));
        AUTO(free) char *name = memory_copy(spelling.name.data, spelling.name.size);
        fitting->entries[id] = model_find(fitting->model, name);
    }
}

/* One that counted all the time goes with any group. */
static bool is_free(const struct fitting *fitting, size_t term) {
    const struct ratio_term *own = &fitting->ratios->terms.items[term];
    return !own->metric.event ||
           (!fitting->profile->events.items[term].group && own->coverage == 1);
}

static bool is_in_reach(const struct search *search, uint32_t event) {
    const struct fitting *fitting = search->fitting;
    const char *core = event_core(fitting->profile, event);
    return (!core || !fitting->core || strcasecmp(core, fitting->core) == 0) &&
           (!search->group || search->group == fitting->profile->events.items[event].group ||
            is_free(fitting, event));
}

/* The time of one core type alone is not known, so it has no other sums than its events. */
static bool find_sum(struct search *search, const char *name, size_t *out) {
    const struct fitting *fitting = search->fitting;
    if (strcasecmp(name, "seconds") == 0) {
        search->obstacle = search->is_for_rows ? "is known only for the whole run"
                                               : "is not known, as there is no elapsed time";
        *out = TERM_SECONDS;
        return !search->is_for_rows && fitting->ratios->terms.items[TERM_SECONDS].total > 0;
    }
    for (enum metric_id id = 0; id < METRIC_EVENT_COUNT && !fitting->core; id++) {
        if (!metric_is_named((struct metric){id}, name))
            continue;
        struct metric metric = metric_of(fitting->profile, id);
        if (metric.unit != UNIT_NONE)
            *out = terms_add_sum(fitting->ratios, fitting->profile, metric);
        return metric.unit != UNIT_NONE;
    }
    return false;
}

static bool find_event(void *context, const char *name, const struct model_entry *entry,
                       size_t *out) {
    struct search *search = context;
    const struct ratios *ratios = search->fitting->ratios;
    const struct ratio_term *terms = ratios->terms.items;
    uint32_t best = 0;
    for (uint32_t id = 1; id < ratios->terms.count && terms[id].metric.event; id++) {
        if (!is_named(search, id, name, entry) || !is_in_reach(search, id))
            continue;
        if (terms[id].coverage == 0)
            search->obstacle = "could not be counted";
        else if (search->is_for_rows && !terms[id].is_sampled)
            search->obstacle = "was only counted, and has no samples";
        else if (!best || terms[id].coverage > terms[best].coverage ||
                 (search->group && is_free(search->fitting, best) && !is_free(search->fitting, id)))
            best = id;
    }
    *out = best;
    return best || (!entry && find_sum(search, name, out));
}

static bool find_constant(void *context, const char *name, double *out) {
    const struct search *search = context;
    const char *word = profile_property(search->fitting->profile, PROPERTY_CONSTANTS) ?: "";
    bool is_found = false;
    for (size_t length = strlen(name); *(word += strspn(word, " ")); word += strcspn(word, " ")) {
        if (strncasecmp(word, name, length) == 0 && word[length] == '=') {
            *out = strtod(word + length + 1, NULL);
            is_found = true;
        }
    }
    return is_found;
}

static struct binding bind_in(struct search *search, node formula, uint32_t group) {
    search->group = group;
    struct supply supply = {search->fitting->model, find_constant, find_event, search};
    return binding_of(formula, &supply, &search->scratch);
}

static double coverage_of(const struct ratios *ratios, const size_t *terms, size_t count) {
    double least = 1;
    for (size_t i = 0; i < count; i++)
        least = MIN(least, ratios->terms.items[terms[i]].coverage);
    return least;
}

static bool spans_groups(const struct fitting *fitting, const size_t *terms, size_t count) {
    const struct profile_event *events = fitting->profile->events.items, *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (is_free(fitting, terms[i]))
            continue;
        if (first && (!first->group || first->group != events[terms[i]].group))
            return true;
        first = &events[terms[i]];
    }
    return false;
}

/* Of coverage. Short of it, ratios keep to the earliest group, and so to the same moments. */
#define CLEAR_GAIN 0.15

/* A formula may do without an event that a group lacks, so the one that gives it most is best. */
static struct binding bind_in_best_group(struct search *search, node formula) {
    const struct ratios *ratios = search->fitting->ratios;
    const struct profile_event *events = search->fitting->profile->events.items;
    struct binding best = {0};
    double best_merit = 0;
    for (size_t id = 1; id < ratios->terms.count && ratios->terms.items[id].metric.event; id++) {
        if (!events[id].group || events[id].group == events[id - 1].group)
            continue;
        struct binding own = bind_in(search, formula, events[id].group);
        double merit = (double)own.event_count + coverage_of(ratios, own.events, own.event_count);
        if (own.event_count > 0 && merit > best_merit + CLEAR_GAIN) {
            best = own;
            best_merit = merit;
        }
    }
    return best;
}

/* A copy whose inputs are those of the form. */
static node adopt(struct search *search, node formula, const size_t *terms) {
    struct formula copy = *formula;
    for (size_t i = 0; i < formula_operand_count(formula->kind); i++)
        copy.operands[i] = adopt(search, formula->operands[i], terms);
    if (formula->kind == FORMULA_INPUT) {
        size_t term = terms[formula->input];
        for (copy.input = 0;
             copy.input < search->terms.count && search->terms.items[copy.input] != term;)
            copy.input++;
        if (copy.input == search->terms.count)
            vector_push(&search->terms, term);
    }
    return formula_new(copy, &search->fitting->ratios->arena);
}

/* Of a formula that binds. In a difference of two shares, each is then of its own group's cycles.
 */
static node fit(struct search *search, node formula, unsigned depth) {
    struct binding binding = bind_in(search, formula, 0);
    if (!spans_groups(search->fitting, binding.events, binding.event_count))
        return adopt(search, binding.formula, binding.events);
    struct binding grouped = bind_in_best_group(search, formula);
    if (grouped.formula)
        return adopt(search, grouped.formula, grouped.events);
    if (formula->kind == FORMULA_NAME)
        return fit(search, model_find(search->fitting->model, formula->name)->formula, depth);
    if (formula->kind == FORMULA_EITHER)
        return fit(search, formula->operands[!bind_in(search, formula->operands[0], 0).formula],
                   depth);
    if (formula->kind == FORMULA_IF || depth == SPLIT_DEPTH_LIMIT)
        return adopt(search, binding.formula, binding.events);
    struct formula parts = {formula->kind};
    for (size_t i = 0; i < formula_operand_count(formula->kind); i++)
        parts.operands[i] = fit(search, formula->operands[i], depth + 1);
    return formula_new(parts, &search->fitting->ratios->arena);
}

static bool is_in_any_mode(struct search search, const char *name,
                           const struct model_entry *entry) {
    const struct ratios *ratios = search.fitting->ratios;
    for (search.modes = IN_BOTH_MODES; search.modes > 0; search.modes--)
        for (uint32_t id = 1; id < ratios->terms.count && ratios->terms.items[id].metric.event;
             id++)
            if (is_named(&search, id, name, entry) && is_in_reach(&search, id))
                return true;
    return false;
}

/* Of the result's events and the model's entries, the one that a mistyped name may mean. */
static const char *nearest_name(const struct fitting *fitting, const char *name) {
    AUTO(vector) VECTOR(const char *) names = {0};
    for (uint32_t id = 1; id < fitting->profile->events.count; id++)
        vector_push(&names, name_of(fitting->profile, id));
    vector_each (entry, &fitting->model->entries)
        vector_push(&names, entry->name);
    const char *nearest = name_suggest(name, names.items, names.count);
    return nearest && strcasecmp(nearest, name) != 0 ? nearest : NULL;
}

/* NULL if what is missing was only counted in other modes than those of the search. */
static const char *explain(struct search *search, struct binding binding) {
    if (binding.is_endless)
        return "its formula refers to itself, or is too large";
    const struct model_entry *entry = model_find(search->fitting->model, binding.missing);
    if (entry && entry->kind == ENTRY_METRIC)
        return RATIO_NOT_OFFERED;
    struct arena *arena = &search->fitting->ratios->arena;
    const char *name = entry ? entry->name : binding.missing;
    size_t unused;
    search->obstacle = NULL;
    find_event(search, name, entry, &unused);
    if (search->obstacle)
        return arena_format(arena, "%s %s", binding.missing, search->obstacle);
    if (is_in_any_mode(*search, name, entry))
        return NULL;
    const char *nearest = entry ? NULL : nearest_name(search->fitting, name);
    return arena_format(arena, "%s was not counted%s%s", binding.missing,
                        nearest ? "; the nearest name is " : "", nearest ?: "");
}

struct ratio_form fit_formula(const struct fitting *fitting, node formula, bool is_for_rows) {
    struct search search = {fitting, is_for_rows, IN_BOTH_MODES};
    struct ratio_form form = {0};
    struct binding binding;
    do {
        binding = bind_in(&search, formula, 0);
        if (!binding.formula && !form.absence)
            form.absence = explain(&search, binding);
    } while (!binding.formula && !binding.is_endless && --search.modes > 0);
    form.absence = form.absence ?: "its events were counted in different modes, such as :u and :k";
    if (binding.formula) {
        form = (struct ratio_form){fit(&search, formula, 0)};
        form.term_count = search.terms.count;
        form.terms = arena_copy(&fitting->ratios->arena, search.terms.items,
                                form.term_count * sizeof *form.terms);
        form.spans_groups = spans_groups(fitting, form.terms, form.term_count);
        form.coverage = coverage_of(fitting->ratios, form.terms, form.term_count);
    }
    vector_deinit(&search.terms);
    arena_deinit(&search.scratch);
    return form;
}
