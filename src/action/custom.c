#include "action/custom.h"

#include "analysis/analysis.h"
#include "metric/metric.h"
#include "pmu/libpfm.h"

const struct action_option option_metrics = {
    .name = "metrics",
    .value_name = "FILE",
    .help = "A file of your own metrics, as for `collect-with runsa`. In a report it takes the "
            "place of the one that the result has.",
};

static bool is_sum(const char *title) {
    for (enum metric_id id = 0; id < METRIC_EVENT_COUNT; id++)
        if (metric_is_named((struct metric){id}, title))
            return true;
    return false;
}

const struct name_sources all_name_sources = {libpfm_encode, is_sum};

struct error *custom_read_formulas(const struct knob_setting *knobs, size_t count,
                                   struct arena *arena, struct formulas *out) {
    const struct knob_setting *given = NULL;
    for (const struct knob_setting *setting = knobs; setting < knobs + count; setting++) {
        if (setting->knob != &knob_metrics && setting->knob != &knob_formulas)
            continue;
        if (given)
            return error_hint(error_new(ERROR_USAGE, "the knobs %s and %s both give formulas",
                                        given->knob->name, setting->knob->name),
                              "put them all in one file, or in one text");
        given = setting;
    }
    if (given && given->knob == &knob_metrics)
        return formulas_read_file(given->text, arena, out);
    *out = (struct formulas){given ? given->text : NULL, "the knob formulas"};
    return given ? formulas_check(*out) : NULL;
}

struct error *custom_read_knobs(const struct knob_setting *knobs, size_t count,
                                const struct name_sources *sources, struct arena *arena,
                                struct counter_request *request) {
    struct formulas formulas = {0};
    TRY(custom_read_formulas(knobs, count, arena, &formulas));
    const char **lists = ARENA_ARRAY(arena, const char *, count + 1), **end = lists;
    for (size_t i = 0; i < count; i++)
        if (knobs[i].knob == &knob_event_config)
            *end++ = knobs[i].text;
    return wishes_add(lists, formulas, sources, arena, request);
}

struct error *custom_read_option(const struct request *request, struct arena *arena,
                                 const char **text) {
    const char *path = request_value(request, &option_metrics, NULL);
    struct formulas formulas = {0};
    if (path)
        TRY(formulas_read_file(path, arena, &formulas));
    *text = formulas.text;
    return NULL;
}

void custom_list_events(struct console *console) {
    AUTO(arena) struct arena arena = {0};
    AUTO(lookup) struct lookup lookup;
    lookup_init(&lookup, NULL, NULL, &arena);
    AUTO(vector) offered_event_vector events = {0};
    lookup_list(&lookup, &events);
    int width = 0;
    vector_each (event, &events)
        width = MAX(width, (int)strlen(event->name));
    vector_each (event, &events)
        fprintf(console->out.file, "%-*s  %s%s%s\n", width, event->name, event->kind,
                event->help ? ": " : "", event->help ?: "");
    if (lookup.cores.types.count == 0)
        console_say(console, MESSAGE_INFO, "This machine offers no hardware counters.");
}
