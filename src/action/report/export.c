#include "output/export/export.h"
#include "action/options.h"
#include "action/report/narrowing.h"
#include "action/report/reading.h"
#include "action/report/report.h"
#include "view/offline/snapshot.h"

#include <assert.h>

static const struct action_option option_output = {
    .name = "output",
    .letter = 'o',
    .value_name = "FILE",
    .help = "Write to this file, not to standard output.",
};

static const struct action_option option_with_source = {
    .name = "with-source",
    .help = "Include source text, in the formats that can hold it: html, sqlite and perfetto.",
};

static const struct action_option option_with_arguments = {
    .name = "with-arguments",
    .help = "Include the target's arguments, and the recording's warnings, which may quote them.",
};

static const struct action_option option_metric = {
    .name = "metric",
    .value_name = "NAME",
    .help = "Weigh stacks by this metric, such as WaitTime or PeakSize, and not by the usual one.",
};

static const struct export_format {
    struct operand_choice choice;
    export_writer *write;      /* NULL for the page, which answers as the GUI does */
    const char *binary_suffix; /* of a file's name; NULL for text */
    bool holds_source;
} formats[] = {
    {{"html", "the GUI in one file that needs no server, to send to a colleague"}},
    {{"folded", "a line for each stack, as flame graph tools read"}, folded_write},
    {{"pprof", "a profile for pprof, with lines, labels and every metric"}, pprof_write, "pb.gz"},
    {{"perfetto", "a trace for Perfetto, with each thread's samples in time"},
     perfetto_write,
     "pftrace",
     true},
    {{"speedscope", "JSON for speedscope, with a profile for each thread"}, speedscope_write},
    {{"sqlite", "a database of samples, stacks and names, for SQL"}, sqlite_write, "db", true},
};

static bool format_choice(size_t index, struct operand_choice *out) {
    if (index < COUNT_OF(formats))
        *out = formats[index].choice;
    return index < COUNT_OF(formats);
}

static const struct export_format *find_format(const char *name) {
    size_t index = 0;
    while (index < COUNT_OF(formats) && strcmp(formats[index].choice.name, name) != 0)
        index++;
    assert(index < COUNT_OF(formats));
    return &formats[index];
}

static struct error *write_export(const struct export_format *format, const struct export *export,
                                  const char *path, struct console *console) {
    const char *name = format->choice.name;
    AUTO(destination) struct destination destination = {0};
    TRY(destination_open_private(path, export->profile, console, &destination));
    if (format->binary_suffix && isatty(fileno(destination.stream.file)))
        return error_hint(
            error_new(ERROR_USAGE, "%s is a binary format, unfit for a terminal", name),
            "name a file, as in 'attune export %s -o app.%s'", name, format->binary_suffix);
    if (export->code && !format->holds_source)
        console_say(console, MESSAGE_WARNING, "%s has no place for source text, so it is left out",
                    name);
    TRY(format->write(destination.stream.file, export));
    return destination_flush(&destination);
}

/* A page is for people, so it has the result's own modes, as reports do. Takes the profile. */
static struct error *export_page(const struct request *request, struct console *console,
                                 struct profile **profile) {
    AUTO(destination) struct destination destination = {0};
    TRY(destination_open_private(request_value(request, &option_output, NULL), *profile, console,
                                 &destination));
    if (isatty(fileno(destination.stream.file)))
        return error_hint(error_new(ERROR_USAGE, "html is unfit for a terminal"),
                          "name a file, as in 'attune export html -o app.html'");
    struct query query = query_default(*profile);
    query_set_call_stack_mode(&query, request_value(request, &option_call_stack_mode, NULL));
    query_set_inline_mode(&query, request_value(request, &option_inline_mode, NULL));
    query_set_loop_mode(&query, request_value(request, &option_loop_mode, NULL));
    TRY(query_find_metric(*profile, request_value(request, &option_metric, NULL), query.metrics));
    TRY(narrowing_read(request, &query));
    narrowing_tell(&query, console, *profile);

    struct snapshot_options options = {
        .metric = query.metrics[0],
        .has_source = request_switch(request, &option_with_source, false),
    };
    vector_each (setting, &request->settings) {
        struct parameter parameter = {setting->option->name, setting->value};
        bool is_void = setting->option == &option_filter && !strchr(setting->value, '=');
        if (setting->option == &option_filter)
            parameter.value = export_censor_condition(*profile, parameter.value);
        if (viewer_is_of_scope(&parameter) && !is_void)
            vector_push(&options.scope.list, parameter);
    }
    export_censor(*profile, request_switch(request, &option_with_arguments, false));
    const char *name = (*profile)->path;
    AUTO(viewer) struct viewer *viewer = viewer_new(name, MOVE(*profile));
    struct error *error = snapshot_write(destination.stream.file, viewer, &options);
    vector_deinit(&options.scope.list);
    return error ?: destination_flush(&destination);
}

/* Folded stacks do not say what their numbers are, and scripts take them for CPU time. */
static struct error *choose_metric(const struct request *request, const struct profile *profile,
                                   struct console *console, struct metric *metric) {
    const char *name = request_value(request, &option_metric, NULL);
    struct metric cpu_time = metric_of(profile, METRIC_CPU_TIME);
    if (name || find_format(request->operand)->write != folded_write || !metric_leads(*metric) ||
        cpu_time.unit == UNIT_NONE)
        return query_find_metric(profile, name, metric);
    console_say(console, MESSAGE_INFO,
                "The stacks are weighed by CPU Time. For %1$s, give -metric '%1$s'.",
                metric_own_title(*metric));
    *metric = cpu_time;
    return NULL;
}

static struct error *run_export(const struct request *request, struct console *console) {
    AUTO(profile) struct profile *profile = NULL;
    TRY(reading_open(request, console, &profile));
    reading_warn(profile, console);
    reading_warn_of_totals(profile, console);
    if (!find_format(request->operand)->write)
        return export_page(request, console, &profile);
    /* An export is for other tools to filter, so the result's own modes do not thin it. */
    struct query query = query_default(profile);
    query_set_call_stack_mode(&query, request_value(request, &option_call_stack_mode, "all"));
    query_set_loop_mode(&query, request_value(request, &option_loop_mode, "function-only"));
    query_set_inline_mode(&query, request_value(request, &option_inline_mode, "on"));
    TRY(choose_metric(request, profile, console, &query.metrics[0]));
    TRY(narrowing_read(request, &query));
    narrowing_apply(&query, console, profile);
    AUTO(code) struct code code = {0};
    bool has_source = request_switch(request, &option_with_source, false);
    if (has_source)
        code_init(&code, profile);
    AUTO(arena) struct arena arena = {0};
    struct export export = {
        .profile = profile,
        .query = &query,
        .code = has_source ? &code : NULL,
        .has_arguments = request_switch(request, &option_with_arguments, false),
        .arena = &arena,
    };
    return write_export(find_format(request->operand), &export,
                        request_value(request, &option_output, NULL), console);
}

const struct action export_action = {
    .name = "export",
    .operand_name = "FORMAT",
    .needs_operand = true,
    .operand_choice = format_choice,
    .summary = "Write a result as a web page, or in another tool's format",
    .description = "Writes a result as one web page, or its stacks for other tools to read. For "
                   "those every frame is there, "
                   "inlined and system ones too, unless a mode is given. Source text and the "
                   "target's arguments are left out unless they are asked for.",
    .examples =
        (const char *const[]){"attune export html -o app.html", "attune export pprof -o app.pb.gz",
                              "attune export sqlite -with-source -o app.db",
                              "attune export folded -r r000hs | flamegraph.pl > app.svg", NULL},
    .options =
        (const struct action_option *const[]){
            &option_result_dir, &option_output, &option_metric, &option_with_source,
            &option_with_arguments, &option_filter, &option_time_filter, &option_call_stack_mode,
            &option_inline_mode, &option_loop_mode, &option_search_dir, &option_source_search_dir,
            &option_user_data_dir, NULL},
    .run = run_export,
};
