/* Which ratios a result has, and how they form a tree. */
#include "base/memory.h"
#include "metric/ratio/fit.h"
#include "pmu/cores/cores.h"
#include "trace/property.h"

#include <math.h>

enum { CORE_TYPE_LIMIT = 4, LEVEL_LIMIT = 8, RATIO_LIMIT = 512 };

/* These come before the others. */
static const char *const leaders[] = {TITLE_CLOCKTICKS, TITLE_INSTRUCTIONS, TITLE_CPI_RATE};

struct planting {
    struct fitting fitting;
    const char *core_title;
    bool is_first_core;
};

static const char *copy_fact(const struct planting *planting, const struct model_entry *entry,
                             const char *key) {
    const char *value = fact_value(entry->facts, key);
    return value ? arena_string(&planting->fitting.ratios->arena, value) : NULL;
}

static bool starts_with(const char *text, const char *word) {
    return text && strncasecmp(text, word, strlen(word)) == 0;
}

static double threshold_of(const struct model_entry *entry, const char *key) {
    const char *text = fact_value(entry->facts, key) ?: "";
    char *end;
    double value = strtod(text, &end);
    return end > text ? value : NAN;
}

static bool is_of_any_core(const struct profile *profile, const struct ratios *ratios,
                           const struct ratio_form *form) {
    for (size_t i = 0; i < form->term_count; i++)
        if (ratios->terms.items[form->terms[i]].metric.event && event_core(profile, form->terms[i]))
            return false;
    return form->term_count > 0;
}

static struct ratio *make_ratio(const struct planting *planting, const struct model_entry *entry,
                                const struct ratio *parent) {
    const struct fitting *fitting = &planting->fitting;
    struct arena *arena = &fitting->ratios->arena;
    struct ratio *ratio = ARENA_ARRAY(arena, struct ratio, 1);
    *ratio = (struct ratio){
        .owner = fitting->ratios,
        .parent = parent,
        .level = parent ? parent->level + 1 : 0,
        .is_users = entry->is_users,
        .is_top_down = parent ? parent->is_top_down
                              : starts_with(fact_value(entry->facts, "group"), "topdown"),
        .name = arena_string(arena, entry->name),
        .core = planting->core_title,
        .unit_name = copy_fact(planting, entry, "unit"),
        .above = threshold_of(entry, "above"),
        .below = threshold_of(entry, "below"),
        .help = copy_fact(planting, entry, "help"),
        .advice = copy_fact(planting, entry, "advice"),
    };
    ratio->unit = starts_with(ratio->unit_name, "%")       ? UNIT_PERCENT
                  : starts_with(ratio->unit_name, "count") ? UNIT_NUMBER
                                                           : UNIT_QUOTIENT;
    struct formula named = {FORMULA_NAME, .name = entry->name};
    ratio->of_whole = fit_formula(fitting, entry->formula ?: &named, false);
    ratio->of_rows =
        ratio->of_whole.formula ? fit_formula(fitting, entry->formula, true) : ratio->of_whole;
    if (ratio->of_rows.formula && ratio->of_rows.term_count == 0)
        ratio->of_rows = (struct ratio_form){.absence = "it is a constant"};
    if (!parent && is_of_any_core(fitting->profile, fitting->ratios, &ratio->of_whole))
        ratio->core = NULL;
    const char *prefix = parent ? parent->title : ratio->core;
    ratio->title = prefix ? arena_format(arena, "%s:%s", prefix, ratio->name) : ratio->name;
    return ratio;
}

/* NULL too where parents go round in a circle, or too far up. */
static const struct model_entry *parent_of(const struct core_model *model,
                                           const struct model_entry *entry) {
    const struct model_entry *nearest = NULL;
    for (size_t level = 0; level < LEVEL_LIMIT; level++) {
        const char *name = fact_value(entry->facts, "parent");
        entry = name ? model_find(model, name) : NULL;
        if (!entry || entry->kind != ENTRY_METRIC)
            return nearest;
        nearest = nearest ?: entry;
    }
    return NULL;
}

static bool leads(const struct model_entry *entry) {
    for (size_t i = 0; i < COUNT_OF(leaders); i++)
        if (strcasecmp(entry->name, leaders[i]) == 0)
            return true;
    return false;
}

static void add_family(const struct planting *planting, const struct model_entry *const *parents,
                       const struct model_entry *entry, const struct ratio *parent);

/* `parents` is by entry. */
static void add_children(const struct planting *planting, const struct model_entry *const *parents,
                         const struct model_entry *parent, const struct ratio *parent_ratio) {
    const struct core_model *model = planting->fitting.model;
    for (size_t i = 0; i < model->entries.count; i++) {
        const struct model_entry *entry = &model->entries.items[i];
        if (entry->kind == ENTRY_METRIC && parents[i] == parent && (parent || !leads(entry)))
            add_family(planting, parents, entry, parent_ratio);
    }
}

static void add_family(const struct planting *planting, const struct model_entry *const *parents,
                       const struct model_entry *entry, const struct ratio *parent) {
    struct ratios *ratios = planting->fitting.ratios;
    if (ratios->list.count == RATIO_LIMIT) {
        ratios->problem = arena_format(&ratios->arena, "a result has at most %d", RATIO_LIMIT);
        return;
    }
    struct ratio *ratio = make_ratio(planting, entry, parent);
    if (!ratio->core && !planting->is_first_core)
        return;
    vector_push(&ratios->list, ratio);
    add_children(planting, parents, entry, ratio);
}

static void plant(struct planting *planting) {
    const struct core_model *model = planting->fitting.model;
    fitting_find_entries(&planting->fitting);
    AUTO(free) const struct model_entry **parents =
        NEW_ARRAY(const struct model_entry *, model->entries.count + 1);
    for (size_t i = 0; i < model->entries.count; i++)
        parents[i] = parent_of(model, &model->entries.items[i]);
    for (size_t i = 0; i < COUNT_OF(leaders); i++) {
        const struct model_entry *entry = model_find(model, leaders[i]);
        if (entry && entry->kind == ENTRY_METRIC && leads(entry) && !parent_of(model, entry))
            add_family(planting, parents, entry, NULL);
    }
    add_children(planting, parents, NULL, NULL);
}

static size_t list_cores(const struct profile *profile, const char *cores[CORE_TYPE_LIMIT]) {
    size_t count = 0;
    for (uint32_t event = 1; event < profile->events.count; event++) {
        const char *core = event_core(profile, event);
        for (size_t i = 0; core && i < count; i++)
            core = strcasecmp(cores[i], core) == 0 ? NULL : core;
        if (core && count < CORE_TYPE_LIMIT)
            cores[count++] = core;
    }
    return count;
}

static const char *title_of_core(const struct core_model *model, const char *name) {
    if (!model || !fact_value(model->facts, "partner"))
        return name;
    return strcmp(fact_value(model->facts, "pmu") ?: "", "cpu_atom") == 0 ? "E-core" : "P-core";
}

static void note_problem(struct ratios *ratios, struct error *error) {
    if (error)
        ratios->problem = arena_string(&ratios->arena, error->message);
    error_free(error);
}

static void add_ratios(struct ratios *ratios, const struct profile *profile) {
    struct bytes text = bytes_of_string(profile_property(profile, PROPERTY_METRICS) ?: "");
    AUTO(catalogue) struct catalogue catalogue = {0};
    catalogue_read_built_in(&catalogue);
    note_problem(ratios, catalogue_read(&catalogue, text, "the result's file of metrics"));

    const char *cores[CORE_TYPE_LIMIT] = {0};
    size_t count = list_cores(profile, cores);
    const char *names = profile_property(profile, PROPERTY_CORE_MODELS) ?: "";
    const char *first = arena_copy(&catalogue.arena, names, strcspn(names, " "));
    for (size_t i = 0; i < MAX(count, 1); i++) {
        const struct core_model *own = catalogue_choose(&catalogue, cores[i] ?: first);
        if (!own && !cores[i] && *first)
            note_problem(ratios, error_new(ERROR_FORMAT, "no CPU model '%s' is known", first));
        bool is_apart = count > 1 || (count == 1 && strchr(names, ' '));
        plant(&(struct planting){
            {profile, ratios, own ?: catalogue_choose(&catalogue, MODEL_GENERIC),
             is_apart ? cores[i] : NULL},
            is_apart ? arena_string(&ratios->arena, title_of_core(own, cores[i])) : NULL,
            i == 0});
    }
}

static void list_inputs(struct ratios *ratios, const struct profile *profile) {
    AUTO(free) bool *is_read = NEW_ARRAY(bool, ratios->terms.count);
    vector_each (ratio, &ratios->list)
        for (size_t i = 0; i < (*ratio)->of_rows.term_count; i++)
            is_read[(*ratio)->of_rows.terms[i]] = true;
    vector_each (term, &ratios->terms) {
        if (!is_read[term - ratios->terms.items])
            continue;
        term->amount_input = ratios->inputs.count;
        vector_push(&ratios->inputs, term->metric);
        term->samples_input = ratios->inputs.count;
        vector_push(&ratios->inputs,
                    term->metric.event
                        ? metric_of_event(profile, METRIC_EVENT_SAMPLES, term->metric.event)
                        : metric_of(profile, METRIC_SAMPLE_COUNT));
    }
}

static bool may_have_ratios(const struct profile *profile) {
    return profile->events.count > 2 || profile->counts.count > 0 ||
           profile_property(profile, PROPERTY_CORE_MODELS) ||
           profile_property(profile, PROPERTY_METRICS);
}

static void release(void *value) {
    struct ratios *ratios = value;
    vector_deinit(&ratios->list);
    vector_deinit(&ratios->terms);
    vector_deinit(&ratios->inputs);
    arena_deinit(&ratios->arena);
    free(ratios);
}

const struct ratios *ratios_of(const struct profile *profile) {
    struct ratios *ratios = memo_recall(&profile->derived->ratios, "");
    if (ratios)
        return ratios;
    ratios = NEW(struct ratios);
    if (may_have_ratios(profile)) {
        terms_measure(ratios, profile);
        add_ratios(ratios, profile);
        list_inputs(ratios, profile);
    }
    memo_keep(&profile->derived->ratios, 1, "", ratios, release);
    return ratios;
}

const struct ratio *ratios_find(const struct ratios *ratios, const char *name) {
    for (int by_name = 0; by_name <= 1; by_name++)
        vector_each (ratio, &ratios->list)
            if (strcasecmp(by_name ? (*ratio)->name : (*ratio)->title, name) == 0)
                return *ratio;
    return NULL;
}
