#include "action/options.h"
#include "cli/complete.h"
#include "cli/grammar.h"
#include "cli/help.h"
#include "cli/manual.h"
#include "cli/screen.h"
#include "collect/ranks/rank.h"
#include "server/gui.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

enum { EXIT_USAGE = 2, EXIT_UNRUNNABLE = 126, EXIT_MISSING = 127 };

static VECTOR(const struct action *) known_actions;

static struct error *run_help(const struct request *request, struct console *console) {
    if (!request->operand) {
        help_print_overview(known_actions.items, &console->out);
        return NULL;
    }
    const struct action *action;
    TRY(grammar_find_action(known_actions.items, request->operand, &action));
    return help_print_action(action, request->second_operand, &console->out);
}

static const struct action help_action = {
    .name = "help",
    .letter = 'h',
    .operand_name = "ACTION",
    .second_operand_name = "TYPE",
    .summary = "Explain an action, or an analysis type and its knobs",
    .description = "Lists the actions, or explains one of them, or one of its types.",
    .examples = (const char *const[]){"attune help report", "attune help collect hotspots", NULL},
    .run = run_help,
};

static struct error *run_version(const struct request *request, struct console *console) {
    (void)request;
    fputs("Attune " ATTUNE_VERSION "\n", console->out.file);
    return NULL;
}

static const struct action version_action = {
    .name = "version",
    .letter = 'V',
    .summary = "Print the version",
    .description = "Prints Attune's version.",
    .run = run_version,
};

static void list_actions(void) {
    for (const struct action *const *action = actions; *action; action++)
        vector_push(&known_actions, *action);
    vector_push(&known_actions, &gui_action);
    vector_push(&known_actions, &help_action);
    vector_push(&known_actions, &version_action);
    vector_push(&known_actions, NULL);
}

/* A result file must not take the number of a closed standard descriptor and get our messages.
 * The stand-ins refuse all I/O and vanish at exec, so a target still finds them closed. */
static void hold_standard_descriptors(void) {
    int fd;
    do
        fd = open("/", O_PATH | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    auto_fd(&fd);
}

static void do_nothing(int signal_number) { (void)signal_number; }

/* Makes the write fail instead. A handler, unlike ignoring, is not passed on to the target. */
static void survive(int signal_number) {
    struct sigaction old, new = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    if (sigaction(signal_number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(signal_number, &new, NULL);
}

/* Shells and the build ask these. They are no actions, so help does not list them. */
static bool answer_tool(char *const *words, FILE *out) {
    if (strcmp(*words, "__complete") == 0)
        complete_print(known_actions.items, words + 1, out);
    else if (strcmp(*words, "__manual") == 0)
        manual_print(known_actions.items, out);
    else
        return false;
    return true;
}

static struct error *run(char *const *words, struct screen *screen) {
    struct console *console = &screen->console;
    if (*words && answer_tool(words, console->out.file))
        return NULL;
    AUTO(request) struct request request = {.action = &help_action};
    if (*words)
        TRY(grammar_parse(known_actions.items, words, &request));
    if (request_switch(&request, &option_help, false))
        return help_print_action(request.action, request.operand, &console->out);

    survive(SIGXFSZ);
    if (request.action->takes_target) /* a report ends with its reader, but a recording goes on */
        survive(SIGPIPE);
    if (request_switch(&request, &option_verbose, false))
        screen->quietest = MESSAGE_DETAIL;
    if (request_switch(&request, &option_quiet, false))
        screen->quietest = MESSAGE_WARNING;
    struct rank rank;
    bool is_echo = request.action->takes_target && rank_of_self(&rank) && rank.number > 0;
    vector_each (setting, &request.settings)
        if (!setting->option->help && !is_echo)
            console_say(console, MESSAGE_INFO, "The option -%s has no effect in Attune.",
                        setting->option->name);
    return request.action->run(&request, console);
}

static int exit_status_of(const struct error *error) {
    switch (error->kind) {
    case ERROR_USAGE:
        return EXIT_USAGE;
    case ERROR_TARGET_UNRUNNABLE:
        return EXIT_UNRUNNABLE;
    case ERROR_TARGET_MISSING:
        return EXIT_MISSING;
    default:
        return EXIT_FAILURE;
    }
}

int main(int argc, char **argv) {
    hold_standard_descriptors();
    list_actions();
    struct screen screen;
    screen_init(&screen);
    AUTO(error) struct error *error = run(argv + (argc > 0), &screen) ?: screen_finish(&screen);
    if (!error)
        return screen.console.exit_status;
    bool reader_has_left =
        error->kind == ERROR_SYSTEM && error->errno_value == EPIPE && ferror(stdout);
    if (!reader_has_left)
        screen_show_error(&screen, error);
    return exit_status_of(error);
}
