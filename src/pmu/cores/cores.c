#include "pmu/cores/cores.h"

#include "base/memory.h"
#include "base/name.h"
#include "base/text.h"

#include <assert.h>

extern const struct bytes embedded_cores_metrics, embedded_cores_intel, embedded_cores_amd,
    embedded_cores_arm;

void catalogue_read_built_in(struct catalogue *catalogue) {
    const struct bytes texts[] = {embedded_cores_metrics, embedded_cores_intel, embedded_cores_amd,
                                  embedded_cores_arm};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO(error) struct error *error = catalogue_read(catalogue, texts[i], "built-in table");
        assert(!error);
    }
    catalogue->has_built_in = true;
}

struct error *catalogue_require(struct catalogue *catalogue, const char *name,
                                const struct core_model **out) {
    *out = catalogue_choose(catalogue, name);
    if (*out)
        return NULL;
    AUTO(vector) VECTOR(const char *) names = {0};
    vector_each (model, &catalogue->models)
        if (!(*model)->is_part)
            vector_push(&names, (*model)->name);
    vector_push(&names, NULL);
    AUTO(free) char *list = name_join(names.items, ", ");
    return error_hint(error_new(ERROR_USAGE, "there is no CPU model '%.40s'", name),
                      "choose one of %s", list);
}

const struct core_model *catalogue_for_unit(struct catalogue *catalogue,
                                            const struct core_model *model, const char *unit) {
    const char *name = fact_value(model->facts, "partner");
    const struct core_model *partner = name ? catalogue_choose(catalogue, name) : NULL;
    return partner && strcmp(fact_value(partner->facts, "pmu") ?: "cpu_core", unit) == 0 ? partner
                                                                                         : model;
}

struct event_rules event_rules_of(const struct model_entry *event) {
    const char *counters = fact_value(event->facts, "counters");
    const char *fixed = fact_value(event->facts, "fixed");
    struct event_rules rules = {
        .counters = UINT64_MAX,
        .fixed_counter = fixed ? (int)strtol(fixed, NULL, 10) : -1,
        .is_slots = fact_holds(event->facts, "needs", "lead"),
        .needs_slots = fact_holds(event->facts, "needs", "slots"),
        .needs_privilege = fact_holds(event->facts, "needs", "privilege"),
        .is_alone = fact_holds(event->facts, "needs", "alone"),
        .is_pair = fact_holds(event->facts, "needs", "pair"),
        .is_apart = fact_holds(event->facts, "needs", "apart"),
    };
    if (counters || rules.needs_slots)
        counter_set_parse(counters ?: "none", &rules.counters);
    return rules;
}

/* The kernel takes any code, and one that the CPU lacks counts nothing. */
static bool is_listed(const struct pmu *unit, const struct model_entry *event) {
    for (const struct model_fact *alias = event->facts; (alias = fact_find(alias, "alias"));
         alias = alias->earlier)
        if (pmu_has_event(unit, alias->value))
            return true;
    return pmu_has_event(unit, event->name);
}

static bool encode_generic(const struct pmu *unit, const char *terms, struct pmu_event *out) {
    static const char *const prefixes[] = {
        [PERF_TYPE_HARDWARE] = "hardware=", [PERF_TYPE_HW_CACHE] = "cache="};
    for (uint32_t type = 0; type < COUNT_OF(prefixes); type++) {
        if (!prefixes[type] || !text_starts_with(terms, prefixes[type]))
            continue;
        char *end;
        uint64_t config = strtoull(terms + strlen(prefixes[type]), &end, 0);
        /* Only the kernels that know hybrid CPUs take a unit's type in the upper half. */
        if (unit->is_hybrid)
            config |= (uint64_t)unit->type << 32;
        *out = (struct pmu_event){type, {config}, 1};
        return !*end;
    }
    return false;
}

struct error *event_encode(const struct pmu *unit, const struct model_entry *event,
                           struct pmu_event *out) {
    if (!event->terms)
        return error_hint(error_new(ERROR_FORMAT, "the event %s has no code", event->name),
                          "define it as 'event %s = event=...'", event->name);
    struct event_rules rules = event_rules_of(event);
    if ((rules.is_slots || rules.needs_slots) && !is_listed(unit, event))
        return error_new(ERROR_FAILED, "this machine has no metrics register for %s", event->name);
    return encode_generic(unit, event->terms, out) ? NULL : pmu_encode(unit, event->terms, out);
}
