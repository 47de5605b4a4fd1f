#include "cli/help.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/name.h"
#include "cli/grammar.h"

enum { NARROWEST = 40, USUAL_WIDTH = 80, WIDEST = 100, NAME_COLUMN = 14, OPTION_COLUMN = 28 };

static size_t page_width(const struct console_stream *out) {
    return out->width ? MAX(NARROWEST, MIN(out->width, WIDEST)) : USUAL_WIDTH;
}

/* The cursor is at `indent` already. A line break in the text is kept. */
static void print_wrapped(const struct console_stream *out, size_t indent, const char *text) {
    for (size_t column = indent; *text; text += strspn(text, " ")) {
        size_t length = strcspn(text, " \n");
        if (*text == '\n' || (column > indent && column + 1 + length > page_width(out))) {
            fprintf(out->file, "\n%*s", (int)indent, "");
            column = indent;
            text += *text == '\n';
            continue;
        }
        column += fprintf(out->file, "%s%.*s", column > indent ? " " : "", (int)length, text);
        text += length;
    }
    fputc('\n', out->file);
}

static void print_heading(const struct console_stream *out, const char *title) {
    fprintf(out->file, out->has_colour ? "\n\033[1m%s:\033[0m\n" : "\n%s:\n", title);
}

static void print_entry(const struct console_stream *out, size_t column, const char *name,
                        const char *text) {
    column = MIN(column, page_width(out) / 3);
    size_t used = strlen(name) + 2;
    fprintf(out->file, "  %s", name);
    if (used + 2 > column) {
        fputc('\n', out->file);
        used = 0;
    }
    fprintf(out->file, "%*s", (int)(column - used), "");
    print_wrapped(out, column, text);
}

static void print_ignored(const struct console_stream *out, struct buffer *names) {
    if (names->size == 0)
        return;
    print_heading(out, "Accepted for VTune's sake, with no effect");
    fputs("  ", out->file);
    print_wrapped(out, 2, buffer_string(names));
}

static void print_option(const struct console_stream *out, const struct action_option *option) {
    AUTO(buffer) struct buffer name = {0};
    if (option->letter)
        buffer_printf(&name, "-%c, ", option->letter);
    buffer_printf(&name, "-%s", option->name);
    AUTO(free) char *choices = option->choices ? name_join(option->choices, "|") : NULL;
    if (option->value_name)
        buffer_printf(&name, " %s", choices ?: option->value_name);
    AUTO(free) char *text =
        string_format("%s%s", option->help, option->repeats ? " May be repeated." : "");
    print_entry(out, OPTION_COLUMN, buffer_string(&name), text);
}

static void print_options(const struct console_stream *out, const struct action *action) {
    AUTO(buffer) struct buffer ignored = {0};
    print_heading(out, "Options");
    for (const struct action_option *const *option = action->options; option && *option; option++) {
        if ((*option)->help)
            print_option(out, *option);
        else
            buffer_printf(&ignored, "%s-%s", ignored.size > 0 ? ", " : "", (*option)->name);
    }
    for (const struct action_option *const *option = global_options; *option; option++)
        print_option(out, *option);
    print_ignored(out, &ignored);
}

static void print_knobs(const struct console_stream *out, const struct knob *const *knobs) {
    AUTO(buffer) struct buffer ignored = {0};
    print_heading(out, "Knobs, given as -knob NAME=VALUE");
    for (; *knobs; knobs++) {
        const struct knob *knob = *knobs;
        if (!knob->help) {
            buffer_printf(&ignored, "%s%s", ignored.size > 0 ? ", " : "", knob->name);
            continue;
        }
        AUTO(free) char *values = knob_describe_values(knob);
        AUTO(free) char *usual = knob_describe_default(knob);
        AUTO(free) char *text =
            string_format("%s; the default is %s.\n%s", values, usual, knob->help);
        print_entry(out, OPTION_COLUMN, knob->name, text);
    }
    print_ignored(out, &ignored);
}

static void print_usage(const struct console_stream *out, const struct action *action,
                        const char *operand, const char *description) {
    fprintf(out->file, "Usage: attune %s", action->name);
    if (action->operand_name)
        fprintf(out->file, operand || action->needs_operand ? " %s" : " [%s]",
                operand ?: action->operand_name);
    if (action->second_operand_name)
        fprintf(out->file, " [%s]", action->second_operand_name);
    fprintf(out->file, " [OPTIONS]%s\n\n", action->takes_target ? " [--] PROGRAM [ARGUMENTS]" : "");
    print_wrapped(out, 0, description);
}

static void print_choices(const struct console_stream *out, const struct action *action) {
    AUTO(free) char *title = string_format("%s is one of", action->operand_name);
    print_heading(out, title);
    struct operand_choice choice;
    for (size_t i = 0; action->operand_choice(i, &choice); i++)
        print_entry(out, NAME_COLUMN, choice.name, choice.help);
}

struct error *help_print_action(const struct action *action, const char *operand,
                                const struct console_stream *out) {
    struct operand_choice choice = {0};
    if (operand && action->operand_choice)
        TRY(action_choose_operand(action, operand, &choice));
    print_usage(out, action, choice.name, choice.description ?: action->description);
    if (choice.knobs)
        print_knobs(out, choice.knobs);
    if (action->operand_choice && !choice.description)
        print_choices(out, action);
    print_options(out, action);
    if (action->examples) {
        print_heading(out, "Examples");
        for (const char *const *example = action->examples; *example; example++)
            fprintf(out->file, "  %s\n", *example);
    }
    return NULL;
}

void help_print_overview(const struct action *const *known, const struct console_stream *out) {
    fputs("Usage: attune ACTION [OPTIONS] [[--] PROGRAM [ARGUMENTS]]\n\n", out->file);
    print_wrapped(out, 0, "Attune is a profiler: it tells where a program spends its time.");
    print_heading(out, "Actions");
    for (const struct action *const *action = known; *action; action++)
        print_entry(out, NAME_COLUMN, (*action)->name, (*action)->summary);
    print_heading(out, "To begin");
    fputs("  attune collect hotspots -- ./app\n"
          "  attune report top-down\n\n",
          out->file);
    print_wrapped(out, 0,
                  "`attune help ACTION` lists an action's options. VTune's spellings work too: "
                  "actions and options take one dash or two, and names may be cut short.");
}
