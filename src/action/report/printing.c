#include "action/report/printing.h"

#include "action/report/reading.h"
#include "base/text.h"
#include "output/output.h"

enum { NOT_GIVEN = -1, WIDTH_LIMIT = 1 << 16, TERMINAL_STACK_LIMIT = 3 };

static const char *const format_names[] = {[FORMAT_TEXT] = "text",
                                           [FORMAT_CSV] = "csv",
                                           [FORMAT_JSON] = "json",
                                           [FORMAT_EDITOR] = "editor",
                                           NULL};

static const struct {
    void (*write_table)(const struct output *output, const struct table *table);
    void (*write_summary)(const struct output *output, const struct summary *summary);
} writers[] = {
    [FORMAT_TEXT] = {text_write_table, text_write_summary},
    [FORMAT_CSV] = {csv_write_table, csv_write_summary},
    [FORMAT_JSON] = {json_write_table, json_write_summary},
    [FORMAT_EDITOR] = {editor_write_table},
};

const struct action_option option_format = {
    .name = "format",
    .value_name = "FORMAT",
    .choices = format_names,
    .help = "The default is text. editor prints FILE:LINE: MESSAGE, as a compiler does, for an "
            "editor to jump through.",
};

const struct action_option option_csv_delimiter = {
    .name = "csv-delimiter",
    .value_name = "TEXT",
    .help = "tab (the default), comma, semicolon, colon or any text. It implies -format csv.",
};

const struct action_option option_report_output = {
    .name = "report-output",
    .letter = 'o',
    .value_name = "FILE",
    .help = "Write to this file, not to standard output.",
};

const struct action_option option_limit = {
    .name = "limit",
    .value_name = "N",
    .help = "Show only the N largest entries; 0 for all. A terminal gets a few screens by default.",
};

const struct action_option option_report_width = {
    .name = "report-width",
    .value_name = "N",
    .help = "Fit text into N columns; 0 for whole names. The default is the terminal's width.",
};

static struct error *read_count(const struct request *request, const struct action_option *option,
                                long *count) {
    const char *text = request_value(request, option, NULL);
    *count = text ? text_whole_number(text) : NOT_GIVEN;
    if (text && *count < 0)
        return error_hint(error_new(ERROR_USAGE, "-%s cannot be '%s'", option->name, text),
                          "give a whole number, or 0 for no limit");
    return NULL;
}

static struct error *read_delimiter(const struct request *request, const char **delimiter) {
    static const char *const named[][2] = {
        {"tab", "\t"}, {"\\t", "\t"}, {"comma", ","}, {"semicolon", ";"}, {"colon", ":"}};
    const char *text = request_value(request, &option_csv_delimiter, "tab");
    if (!*text || strpbrk(text, "\"\r\n"))
        return error_hint(
            error_new(ERROR_USAGE, "a CSV delimiter cannot be empty, a quote or a line break"),
            "use tab, comma, semicolon, colon or other text");
    *delimiter = text;
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (strcmp(text, named[i][0]) == 0)
            *delimiter = named[i][1];
    return NULL;
}

struct error *printing_read(const struct request *request, struct printing *out) {
    *out = (struct printing){.path = request_value(request, &option_report_output, NULL)};
    const char *usual = request_value(request, &option_csv_delimiter, NULL) ? "csv" : "text";
    for (size_t i = 0; format_names[i]; i++)
        if (strcmp(format_names[i], request_value(request, &option_format, usual)) == 0)
            out->format = i;
    TRY(read_count(request, &option_limit, &out->limit));
    TRY(read_count(request, &option_report_width, &out->width));
    return read_delimiter(request, &out->delimiter);
}

static bool is_text_on_stdout(const struct printing *printing) {
    return !printing->path && printing->format == FORMAT_TEXT;
}

bool printing_is_watched(const struct printing *printing, const struct console *console) {
    return is_text_on_stdout(printing) && console->out.width > 0;
}

bool printing_is_fitted(const struct printing *printing, const struct console *console) {
    return printing->width == NOT_GIVEN ? printing_is_watched(printing, console)
                                        : printing->format == FORMAT_TEXT && printing->width > 0;
}

void printing_fit_query(const struct printing *printing, const struct console *console,
                        size_t terminal_limit, struct query *query) {
    bool is_watched = printing_is_watched(printing, console);
    if (printing->limit != NOT_GIVEN)
        query->limit = printing->limit > 0 ? (size_t)printing->limit : SIZE_MAX;
    else if (is_watched)
        query->limit = terminal_limit;
    query->limit_fits_window = is_watched && printing->limit == NOT_GIVEN;
    if (is_watched && printing->limit != 0)
        query->stack_limit = TERMINAL_STACK_LIMIT;
    query->timeline.has_details = is_watched;
}

static struct output output_to(const struct console_stream *stream) {
    return (struct output){
        .file = stream->file,
        .width = stream->width,
        .is_terminal = stream->width > 0,
        .has_colour = stream->has_colour,
        .has_unicode = stream->has_unicode,
    };
}

void printing_write_text_summary(const struct summary *summary,
                                 const struct console_stream *stream) {
    struct output output = output_to(stream);
    text_write_summary(&output, summary);
}

struct error *printing_write(const struct printing *printing, const struct profile *profile,
                             const struct table *table, const struct summary *summary,
                             struct console *console) {
    AUTO(destination) struct destination destination = {0};
    TRY(destination_open(printing->path, profile, console, &destination));
    struct output output = output_to(&destination.stream);
    output.delimiter = printing->delimiter;
    if (printing->width != NOT_GIVEN)
        output.width = MIN(printing->width, WIDTH_LIMIT);
    if (table)
        writers[printing->format].write_table(&output, table);
    else
        writers[printing->format].write_summary(&output, summary);
    if (table && summary->items.count > 0) { /* it keeps out of what a script reads */
        const struct console_stream *stream =
            is_text_on_stdout(printing) ? &console->out : &console->err;
        fputc('\n', stream->file);
        printing_write_text_summary(summary, stream);
    }
    return destination_flush(&destination);
}
