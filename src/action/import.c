#include "action/import.h"

#include "action/custom.h"
#include "action/options.h"
#include "action/report/report.h"
#include "action/sheets.h"
#include "import/csv/sheet.h"
#include "import/stat/importer.h"
#include "trace/result.h"

#include <math.h>

static const struct action_option option_summary = {
    .name = "summary",
    .help = "Print the summary at the end; on by default.",
};

static const struct action_option option_cpu_model = {
    .name = "cpu-model",
    .value_name = "NAME",
    .help =
        "The CPU that `perf stat` counted on, for its top-down tree: haswell, skylake, icelake, "
        "sapphirerapids, alderlake, zen4, neoverse-n2 and more.",
};

static const struct action_option option_constant = {
    .name = "constant",
    .value_name = "NAME=VALUE",
    .repeats = true,
    .help = "A number for that model's formulas, such as HYPERTHREADING_ON=1, or in place of an "
            "event that was not counted.",
};

static struct error *read_constants(const struct request *request, struct buffer *out) {
    vector_each (setting, &request->settings) {
        if (setting->option != &option_constant)
            continue;
        const char *text = setting->value, *sign = text + strcspn(text, "= \t\n");
        char *end = NULL;
        double value = *sign == '=' ? strtod(sign + 1, &end) : NAN;
        if (sign == text || !end || !isfinite(value) || end == sign + 1 || *end)
            return error_hint(error_new(ERROR_USAGE, "-constant %s is not NAME=NUMBER", text),
                              "write it as in -constant THREADS_PER_CORE=2");
        buffer_printf(out, "%s%.*s=%.17g", out->size > 0 ? " " : "", (int)(sign - text), text,
                      value);
    }
    return NULL;
}

static struct error *make_result(const struct request *request, struct console *console,
                                 const struct importer *importer, struct input *input,
                                 const struct new_result *result, struct buffer *symbols) {
    AUTO(arena) struct arena arena = {0};
    struct finalize_options finalize = request_finalize_options(request, console, &arena);
    AUTO(buffer) struct buffer constants = {0};
    TRY(read_constants(request, &constants));
    struct import_options options = {finalize.search_dirs, finalize.search_dir_count, result->path,
                                     request_value(request, &option_cpu_model, NULL),
                                     buffer_string(&constants)};
    TRY(custom_read_option(request, &arena, &options.metrics));
    AUTO(import) struct import import = {0};
    console->progress(console, "importing");
    TRY(import_run(importer, input, &options, result->trace_fd, &import));
    console->progress(console, "finalizing");
    finalize.binaries = modules_binaries(&import.modules, &finalize.binary_count);
    TRY(finalize_result(result->path, &finalize, symbols));
    /* The samples are kept even so, since a pipe cannot be read again. */
    console_warn(console,
                 result_store_file(result->path, RESULT_SYMBOLS_FILE, buffer_bytes(symbols)));
    return NULL;
}

static struct error *present(const struct request *request, struct console *console,
                             const char *path, struct bytes symbols) {
    console_say(console, MESSAGE_INFO, "Using result path `%s'", path);
    if (!request_switch(request, &option_summary, true))
        return NULL;
    return report_print_summary(path, symbols, &console->err);
}

static struct error *run_import(const struct request *request, struct console *console) {
    AUTO(input) struct input input = {0};
    TRY(input_open(request->operand, &input));
    const struct importer *importer;
    TRY(importer_find(&input, &importer));
    if (importer != &stat_importer && (request_value(request, &option_cpu_model, NULL) ||
                                       request_value(request, &option_constant, NULL)))
        console_say(console, MESSAGE_WARNING,
                    "-cpu-model and -constant are only for the output of perf stat");
    if (importer == &sheet_importer) {
        if (request_value(request, &option_metrics, NULL))
            console_say(console, MESSAGE_WARNING, "-metrics is only for files with events");
        AUTO(free) char *path = NULL;
        TRY(sheets_import(request, console, &input, &path));
        return present(request, console, path, (struct bytes){0});
    }
    AUTO(free) char *pattern = request_result_name(request, RESULT_DEFAULT_PATTERN);
    AUTO(new_result) struct new_result result = {.trace_fd = -1};
    TRY(result_create(pattern, "im", &result));

    AUTO(buffer) struct buffer symbols = {0};
    struct error *error = make_result(request, console, importer, &input, &result, &symbols);
    console->progress(console, NULL);
    if (error) {
        result_discard(&result);
        return error;
    }
    return present(request, console, result.path, buffer_bytes(&symbols));
}

const struct action import_action = {
    .name = "import",
    .operand_name = "FILE",
    .needs_operand = true,
    .summary = "Read a perf.data file, the counts of perf stat, or CSV",
    .description = "Reads what `perf record` wrote, from a file or from - for standard input, into "
                   "a new result that every report can show. A binary gives names and lines only "
                   "if it is the build that ran: it is looked for at its path, in -search-dir and "
                   "in perf's ~/.debug. The output of `perf stat -x,` gives the totals of "
                   "uarch-exploration. A CSV file of tasks, frames or counters is added to the "
                   "result that -r names, or makes a new one.",
    .examples =
        (const char *const[]){"attune import perf.data", "attune import phases.csv -r r000hs",
                              "attune import perf.data -r server -search-dir build",
                              "attune import counts.csv -cpu-model zen4",
                              "perf record -o - --call-graph dwarf ./app | attune import -", NULL},
    .options = (const struct action_option *const[]){&option_result_dir, &option_user_data_dir,
                                                     &option_search_dir, &option_source_search_dir,
                                                     &option_cpu_model, &option_constant,
                                                     &option_metrics, &option_summary, NULL},
    .run = run_import,
};
