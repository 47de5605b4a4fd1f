#include "action/report/narrowing.h"

#include "base/clock.h"
#include "output/format.h"
#include "query/parameters.h"

const struct action_option option_filter = {
    .name = "filter",
    .value_name = "COLUMN=VALUE",
    .repeats = true,
    .help = "Keep only the samples with this value, as in module=app, or with != drop them. "
            "function-stack=NAME keeps a function with all that it calls. ? lists the columns.",
};

const struct action_option option_time_filter = {
    .name = "time-filter",
    .value_name = "BEGIN:END",
    .repeats = true,
    .help = "Keep only this part of the run, in seconds from its start. An end may be left out.",
};

const struct action_option option_column = {
    .name = "column",
    .value_name = "LIST",
    .repeats = true,
    .help = "Show only the columns that have one of these in their name, and those that name the "
            "row. ? lists them.",
};

const struct action_option option_sort_asc = {
    .name = "sort-asc",
    .letter = 's',
    .value_name = "LIST",
    .repeats = true,
    .help = "Sort by up to three columns, smallest first.",
};

const struct action_option option_sort_desc = {
    .name = "sort-desc",
    .letter = 'S',
    .value_name = "LIST",
    .repeats = true,
    .help = "The same, largest first.",
};

const struct action_option option_show_as = {
    .name = "show-as",
    .value_name = "FORM",
    .choices = show_as_names,
    .help = "Show amounts as they are, as percentages of the whole, or as numbers of samples.",
};

const struct action_option option_cumulative_threshold = {
    .name = "cumulative-threshold-percent",
    .value_name = "N",
    .help = "Show only the largest rows that together have N percent of the time.",
};

struct error *narrowing_read(const struct request *request, struct query *query) {
    vector_each (setting, &request->settings)
        if (strcmp(setting->value, "?") != 0)
            TRY(query_set_parameter(query, setting->option->name, setting->value));
    return NULL;
}

static void tell_kept(struct console *console, struct metric metric, uint64_t part,
                      uint64_t whole) {
    AUTO(arena) struct arena arena = {0};
    const char *name = metric.id == METRIC_CPU_TIME    ? "CPU time"
                       : metric.id == METRIC_WAIT_TIME ? "wait time"
                                                       : metric_title(metric, &arena);
    AUTO(buffer) struct buffer amounts = {0};
    format_for_people(metric_value(metric, part), &amounts);
    buffer_append_string(&amounts, " of ");
    format_for_people(metric_value(metric, whole), &amounts);
    console_say(console, MESSAGE_INFO, "The filters keep %.1f%% of the %s: %s.",
                value_percent(part, whole).real, name, buffer_string(&amounts));
}

/* Returns whether it had anything to say. */
static bool warn_of_misses(const struct query *query, struct console *console,
                           const struct profile *profile) {
    bool has_missed = false;
    for (size_t i = 0; i < query->filter.condition_count; i++) {
        struct error *error = filter_check_value(profile, query, &query->filter.conditions[i]);
        has_missed |= error != NULL;
        console_warn(console, error);
    }
    if (query->filter.range_count == 0 || filter_elapsed_ns(&query->filter, profile) > 0)
        return has_missed;
    console_say(console, MESSAGE_WARNING, "-time-filter starts after the run, which took %.3fs",
                (double)profile->elapsed_ns / NS_PER_S);
    return true;
}

void narrowing_apply(const struct query *query, struct console *console, struct profile *profile) {
    if (!filter_is_set(&query->filter))
        return;
    bool has_warned = warn_of_misses(query, console, profile);
    struct profile_samples kept = filter_select(profile, query);
    struct metric measures[QUERY_MAX_LEADING_METRICS];
    uint64_t wholes[QUERY_MAX_LEADING_METRICS];
    size_t count = query_measures(query, profile, measures);
    for (size_t i = 0; i < count; i++)
        wholes[i] = metric_total(profile, measures[i]);
    profile->unfiltered = profile->samples;
    profile->samples = kept;
    if (kept.count == 0 && !has_warned)
        console_say(console, MESSAGE_WARNING, "no sample passes the filters");
    for (size_t i = 0; kept.count > 0 && i < count; i++)
        if (wholes[i] > 0)
            tell_kept(console, measures[i], metric_total(profile, measures[i]), wholes[i]);
}

void narrowing_tell(const struct query *query, struct console *console, struct profile *profile) {
    if (!filter_is_set(&query->filter))
        return;
    narrowing_apply(query, console, profile);
    profile_samples_deinit(&profile->samples);
    profile->samples = profile->unfiltered;
    profile->unfiltered = (struct profile_samples){0};
}

void narrowing_warn_of_table_options(const struct request *request, struct console *console) {
    static const struct action_option *const options[] = {&option_column, &option_sort_asc,
                                                          &option_sort_desc, &option_show_as,
                                                          &option_cumulative_threshold};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (request_value(request, options[i], NULL))
            console_warn(console,
                         error_hint(error_new(ERROR_USAGE, "-%s has no effect on the summary",
                                              options[i]->name),
                                    "name a report, as in `attune report hotspots`"));
}
