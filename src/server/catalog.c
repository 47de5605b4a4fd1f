#include "server/catalog.h"

#include "action/collect.h"
#include "analysis/analysis.h"
#include "base/memory.h"
#include "base/text.h"
#include "collect/naming/lookup.h"

static json_t *list_choices(const char *const *choices) {
    json_t *list = choices ? json_array() : NULL;
    for (; choices && *choices; choices++)
        json_array_append_new(list, json_string(*choices));
    return list;
}

static json_t *describe_knob(const struct knob *knob) {
    static const char *const kinds[] = {[KNOB_SWITCH] = "switch",
                                        [KNOB_CHOICE] = "choice",
                                        [KNOB_NUMBER] = "number",
                                        [KNOB_INTEGER] = "integer",
                                        [KNOB_TEXT] = "text"};
    AUTO(free) char *values = knob_describe_values(knob);
    AUTO(free) char *usual = knob->kind == KNOB_TEXT ? NULL : knob_describe_default(knob);
    return json_pack("{s:s, s:s, s:s, s:o*, s:s, s:s, s:f, s:f}", "name", knob->name, "kind",
                     kinds[knob->kind], "help", knob->help, "choices", list_choices(knob->choices),
                     "values", values, "usual", usual ?: "", "minimum", knob->minimum, "maximum",
                     knob->maximum);
}

const char *catalog_action(const struct analysis *analysis) {
    return (analysis->is_custom ? &collect_with_action : &collect_action)->name;
}

json_t *catalog_analyses(void) {
    json_t *list = json_array();
    for (const struct analysis *const *row = analyses; *row; row++) {
        json_t *knobs = json_array();
        for (const struct knob *const *knob = (*row)->knobs; *knob; knob++)
            if ((*knob)->help)
                json_array_append_new(knobs, describe_knob(*knob));
        json_array_append_new(list,
                              json_pack("{s:s, s:s, s:s, s:s, s:o}", "name", (*row)->name, "action",
                                        catalog_action(*row), "summary", (*row)->summary,
                                        "description", (*row)->description, "knobs", knobs));
    }
    return list;
}

json_t *catalog_events(void) {
    AUTO(arena) struct arena arena = {0};
    AUTO(lookup) struct lookup lookup;
    lookup_init(&lookup, NULL, NULL, &arena);
    AUTO(vector) offered_event_vector events = {0};
    lookup_list(&lookup, &events);
    json_t *list = json_array();
    vector_each (event, &events)
        json_array_append_new(list, json_pack("{s:s, s:s, s:s*}", "name", event->name, "kind",
                                              event->kind, "help", event->help));
    return json_pack("{s:o, s:b}", "events", list, "hasCounters", lookup.cores.types.count > 0);
}

/* A run is one finalized result in the project, and no setting reaches a shell. */
static bool is_offered(const struct action_option *option) {
    static const char *const left_out[] = {
        "result-dir",          "user-data-dir",     "repeat",        "summary",
        "return-app-exitcode", "finalization-mode", "auto-finalize", "custom-collector"};
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (strcmp(option->name, left_out[i]) == 0)
            return false;
    return option->help != NULL;
}

json_t *catalog_options(void) {
    json_t *list = json_array();
    for (const struct action_option *const *row = collect_option_rows; *row; row++)
        if (is_offered(*row))
            json_array_append_new(
                list, json_pack("{s:s, s:s, s:s*, s:o*, s:b}", "name", (*row)->name, "help",
                                (*row)->help, "valueName", (*row)->value_name, "choices",
                                list_choices((*row)->choices), "repeats", (*row)->repeats));
    return list;
}

bool catalog_offers(const char *word) {
    for (const struct action_option *const *row = collect_option_rows; *row; row++) {
        if (!is_offered(*row))
            continue;
        AUTO(free) char *on = string_format("-%s%s", (*row)->name, (*row)->value_name ? "=" : "");
        AUTO(free) char *off = string_format("-no-%s", (*row)->name);
        if ((*row)->value_name ? text_starts_with(word, on)
                               : strcmp(word, on) == 0 || strcmp(word, off) == 0)
            return true;
    }
    return false;
}
