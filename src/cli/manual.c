#include "cli/manual.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/name.h"
#include "cli/grammar.h"

static const char opening[] =
    ".TH ATTUNE 1 \"\" \"Attune " ATTUNE_VERSION "\" \"User Commands\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\nattune \\- tell where a program spends its time\n"
    ".SH SYNOPSIS\n"
    "\\fBattune\\fR \\fIACTION\\fR [\\fIOPTIONS\\fR] [[\\-\\-] \\fIPROGRAM\\fR "
    "[\\fIARGUMENTS\\fR]]\n"
    ".SH DESCRIPTION\n";

static const char description[] =
    "Attune is a profiler. It records a program with whole call stacks, inlined functions and "
    "source lines, and needs no rebuild, no root and no hardware counters. Start with "
    "`attune collect performance-snapshot -- ./app`, which says what to run next.\n"
    "A command has one action. Actions and options take one dash or two, as in VTune, and names "
    "may be cut short. A value follows its option after a space or `=`, and `-no-` before a "
    "switch turns it off.";

static const char *const exit_statuses[][2] = {
    {"0", "The action worked. After launching a program, `collect` exits with that program's "
          "status, or with 128 + N if signal N ended it."},
    {"1", "Attune failed."},
    {"2", "The command line is wrong."},
    {"3", "A condition of `-fail-if` was met, or could not be judged."},
    {"126, 127", "The program cannot be run, or cannot be found."},
};

static const char see_also[] =
    "The manual, with a tutorial and a page for each analysis, is in `share/doc/attune` under "
    "the prefix that holds `bin/attune`. The tutorial's program is in "
    "`lib/attune/samples/matrix`.";

/* An option or a knob is explained once, and named wherever else it applies. */
struct manual {
    FILE *out;
    VECTOR(const void *) explained;
};

static void manual_deinit(struct manual *manual) { vector_deinit(&manual->explained); }
DEFINE_AUTO_DEINIT(manual)

/* Text between backticks is bold, and a line break starts a new line. */
static void print_line(FILE *out, const char *text) {
    bool is_bold = false;
    fputs("\\&", out); /* so that a leading dot is no request */
    for (; *text; text++) {
        if (*text == '`')
            fputs((is_bold = !is_bold) ? "\\fB" : "\\fR", out);
        else if (*text == '\n')
            fputs("\n.br\n\\&", out);
        else if (*text == '\\')
            fputs("\\e", out);
        else if (*text == '-')
            fputs("\\-", out);
        else if (*text == '\'')
            fputs("\\(aq", out);
        else if (*text == '|')
            fputs("|\\:", out); /* a long list of choices may be broken here */
        else
            fputc(*text, out);
    }
    fputs(is_bold ? "\\fR\n" : "\n", out);
}

static void print_paragraph(FILE *out, const char *text) {
    fputs(".PP\n", out);
    print_line(out, text);
}

static void print_entry(FILE *out, const char *tag, const char *text) {
    fputs(".TP\n", out);
    print_line(out, tag);
    print_line(out, text);
}

/* Each row of a table is explained where it first comes. */
static bool is_explained(struct manual *manual, const void *row) {
    vector_each (earlier, &manual->explained)
        if (*earlier == row)
            return true;
    vector_push(&manual->explained, row);
    return false;
}

static void refer(struct buffer *names, const char *dash, const char *name) {
    buffer_printf(names, "%s`%s%s`", names->size > 0 ? ", " : "", dash, name);
}

static void print_references(FILE *out, struct buffer *names) {
    AUTO(free) char *text = string_format("As explained above: %s.", buffer_string(names));
    if (names->size > 0)
        print_paragraph(out, text);
}

static void print_option(FILE *out, const struct action_option *option) {
    AUTO(buffer) struct buffer tag = {0};
    if (option->letter)
        buffer_printf(&tag, "`-%c`, ", option->letter);
    buffer_printf(&tag, "`-%s`", option->name);
    AUTO(free) char *choices = option->choices ? name_join(option->choices, "|") : NULL;
    if (option->value_name)
        buffer_printf(&tag, " %s", choices ?: option->value_name);
    AUTO(free) char *text =
        string_format("%s%s", option->help, option->repeats ? " May be repeated." : "");
    print_entry(out, buffer_string(&tag), text);
}

static void print_options(struct manual *manual, const struct action *action) {
    AUTO(buffer) struct buffer references = {0};
    for (const struct action_option *const *option = action->options; option && *option; option++) {
        if (!(*option)->help)
            continue;
        if (is_explained(manual, *option))
            refer(&references, "-", (*option)->name);
        else
            print_option(manual->out, *option);
    }
    print_references(manual->out, &references);
}

static void print_knobs(struct manual *manual, const struct operand_choice *type) {
    AUTO(buffer) struct buffer references = {0};
    for (const struct knob *const *knob = type->knobs; *knob; knob++) {
        if (!(*knob)->help)
            continue;
        if (is_explained(manual, *knob)) {
            refer(&references, "", (*knob)->name);
            continue;
        }
        AUTO(free) char *values = knob_describe_values(*knob);
        AUTO(free) char *usual = knob_describe_default(*knob);
        AUTO(free) char *tag = string_format("`-knob %s=`VALUE", (*knob)->name);
        AUTO(free) char *text =
            string_format("%s Takes %s. The default is %s.", (*knob)->help, values, usual);
        print_entry(manual->out, tag, text);
    }
    print_references(manual->out, &references);
}

static void print_choices(FILE *out, const struct action *action) {
    AUTO(free) char *title = string_format("%s is one of:", action->operand_name);
    print_paragraph(out, title);
    fputs(".RS\n.PD 0\n", out);
    struct operand_choice choice;
    for (size_t i = 0; action->operand_choice(i, &choice); i++) {
        AUTO(free) char *tag = string_format("`%s`", choice.name);
        fputs(".TP 22\n", out);
        print_line(out, tag);
        print_line(out, choice.help);
    }
    fputs(".PD\n.RE\n", out);
}

static void print_action(struct manual *manual, const struct action *action) {
    FILE *out = manual->out;
    AUTO(buffer) struct buffer usage = {0};
    buffer_printf(&usage, "attune %s", action->name);
    if (action->operand_name)
        buffer_printf(&usage, action->needs_operand ? " %s" : " [%s]", action->operand_name);
    if (action->second_operand_name)
        buffer_printf(&usage, " [%s]", action->second_operand_name);
    if (action->takes_target)
        buffer_append_string(&usage, " [--] PROGRAM [ARGUMENTS]");
    fputs(".SS ", out);
    print_line(out, buffer_string(&usage));
    print_line(out, action->description);
    if (action->operand_choice)
        print_choices(out, action);
    print_options(manual, action);
    if (action->examples)
        print_paragraph(out, "Examples:");
    for (const char *const *example = action->examples; example && *example; example++) {
        fputs(".RS 4\n", out);
        print_line(out, *example);
        fputs(".RE\n", out);
    }
}

static void print_types(struct manual *manual, const struct action *action) {
    struct operand_choice type;
    for (size_t i = 0; action->operand_choice && action->operand_choice(i, &type); i++) {
        if (!type.knobs || is_explained(manual, type.name))
            continue;
        AUTO(free) char *title = string_format("%s %s", action->name, type.name);
        fputs(".SS ", manual->out);
        print_line(manual->out, title);
        print_line(manual->out, type.description ?: type.help);
        print_knobs(manual, &type);
    }
}

void manual_print(const struct action *const *known, FILE *out) {
    AUTO(manual) struct manual manual = {out};
    fputs(opening, out);
    print_line(out, description);
    fputs(".SH OPTIONS\nEvery action takes these.\n", out);
    for (const struct action_option *const *option = global_options; *option; option++)
        print_option(out, *option);
    fputs(".SH ACTIONS\n", out);
    for (const struct action *const *action = known; *action; action++)
        print_action(&manual, *action);
    fputs(".SH ANALYSIS TYPES\n", out);
    for (const struct action *const *action = known; *action; action++)
        print_types(&manual, *action);
    fputs(".SH EXIT STATUS\n", out);
    for (size_t i = 0; i < COUNT_OF(exit_statuses); i++)
        print_entry(out, exit_statuses[i][0], exit_statuses[i][1]);
    fputs(".SH SEE ALSO\n", out);
    print_line(out, see_also);
}
