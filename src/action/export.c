#include "action/narrowing.h"
#include "action/options.h"
#include "action/reading.h"
#include "action/report.h"
#include "output/output.h"

#include <assert.h>

static const struct action_option option_output = {
    .name = "output",
    .letter = 'o',
    .value_name = "FILE",
    .help = "Write to this file, not to standard output.",
};

static const struct export_format {
    struct operand_choice choice;
    struct error *(*write)(FILE *file, const struct profile *profile, const struct query *query);
} formats[] = {
    {{"folded", "a line for each stack, as flame graph tools read"}, folded_write},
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

static struct error *run_export(const struct request *request, struct console *console) {
    AUTO(profile) struct profile *profile = NULL;
    TRY(reading_open(request, console, &profile));
    /* An export is for other tools to filter, so the result's own modes do not thin it. */
    struct query query = query_default(profile);
    query_set_call_stack_mode(&query, request_value(request, &option_call_stack_mode, "all"));
    query_set_inline_mode(&query, request_value(request, &option_inline_mode, "on"));
    TRY(narrowing_read(request, &query));
    narrowing_apply(&query, console, profile);
    AUTO(destination) struct destination destination = {0};
    TRY(destination_open(request_value(request, &option_output, NULL), profile, console,
                         &destination));
    TRY(find_format(request->operand)->write(destination.stream.file, profile, &query));
    return destination_flush(&destination);
}

const struct action export_action = {
    .name = "export",
    .operand_name = "FORMAT",
    .needs_operand = true,
    .operand_choice = format_choice,
    .summary = "Write a result in another tool's format",
    .description = "Writes a result's stacks for other tools to read. Every frame is there, "
                   "inlined and system ones too, unless a mode is given.",
    .examples =
        (const char *const[]){"attune export folded -o app.folded",
                              "attune export folded -r r000hs | flamegraph.pl > app.svg", NULL},
    .options = (const struct action_option *const[]){&option_result_dir, &option_output,
                                                     &option_filter, &option_time_filter,
                                                     &option_call_stack_mode, &option_inline_mode,
                                                     &option_search_dir, &option_source_search_dir,
                                                     &option_user_data_dir, NULL},
    .run = run_export,
};
