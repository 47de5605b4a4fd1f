#include "server/gui.h"

#include "action/options.h"
#include "base/memory.h"
#include "base/text.h"
#include "server/browser.h"
#include "server/http.h"
#include "trace/result.h"

#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>

enum { TURN_MS = 500 };

static const struct action_option option_open = {
    .name = "open",
    .help = "Open the browser. On unless -no-open is given, or there is no display.",
};

static const struct action_option option_port = {
    .name = "port",
    .value_name = "PORT",
    .help = "Listen on this port of 127.0.0.1, in place of any that is free.",
};

static volatile sig_atomic_t should_end;

static void note_signal(int signal_number) { should_end = signal_number; }

/* A second one ends the server at once. One that is ignored, as under nohup, stays so. */
static void end_on(int signal_number) {
    struct sigaction old, new = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND};
    if (sigaction(signal_number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(signal_number, &new, NULL);
}

static struct error *read_port(const struct request *request, uint16_t *out) {
    const char *text = request_value(request, &option_port, "0");
    long port = text_whole_number(text);
    if (port < 0 || port > UINT16_MAX)
        return error_hint(error_new(ERROR_USAGE, "-port cannot be '%s'", text),
                          "give a number up to %d", UINT16_MAX);
    *out = (uint16_t)port;
    return NULL;
}

/* A result's project is the folder that it is in. `result` stays NULL if none is named. */
static struct error *find_project(const struct request *request, struct console *console,
                                  char **folder, char **result) {
    const char *place = request->operand ?: request_value(request, &option_user_data_dir, ".");
    bool is_named = request_value(request, &option_result_dir, NULL);
    if (is_named && request->operand)
        return error_hint(error_new(ERROR_USAGE, "both '%s' and -r say what to open", place),
                          "leave out one of them");
    AUTO(free) char *path = NULL;
    if (is_named)
        TRY(request_find_result(request, console, &path));
    else
        error_free(result_locate(place, &path));
    AUTO(free) char *whole = realpath(path ?: place, NULL);
    AUTO(fd) int fd = whole ? open(whole, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        return error_hint(error_from_errno("cannot open %s", path ?: place),
                          "name a result or a folder; an empty folder is a new project");
    if (path)
        *result = string_copy(strrchr(whole, '/') + 1);
    *folder = string_copy(path ? dirname(whole) : whole);
    return NULL;
}

static char *address_of(const struct http *http, const char *result) {
    struct buffer address = {0};
    buffer_printf(&address, "%s%s", http_address(http), result ? "#r=" : "");
    for (const uint8_t *at = (const uint8_t *)(result ?: ""); *at; at++)
        buffer_printf(&address, isalnum(*at) || strchr("-_.", *at) ? "%c" : "%%%02X", *at);
    return buffer_take_string(&address);
}

static void show_the_way(const struct request *request, struct console *console,
                         const char *address, uint16_t port, struct redirect *redirect) {
    fprintf(console->out.file, "%s\n", address);
    fflush(console->out.file);
    if (!browser_is_near()) {
        AUTO(free) char *command = browser_forwarding_command(port);
        console_say(console, MESSAGE_INFO,
                    "To open that address on another machine, first run this there:");
        console_say(console, MESSAGE_INFO, "    %s", command);
    } else if (request_switch(request, &option_open, true)) {
        struct error *error = browser_open(address, redirect);
        if (error)
            console_warn(console, error_hint(error, "open the address in a browser yourself"));
    }
    console_say(console, MESSAGE_INFO,
                "Whoever has the address can run programs as you. Ctrl-C ends the GUI.");
}

static void say_what_runs_on(struct run *run, struct console *console) {
    if (!run || !run_is_collecting(run))
        return;
    AUTO(buffer) struct buffer path = {0};
    buffer_append_shell_word(&path, run_result_path(run));
    console_say(console, MESSAGE_INFO,
                "The collection goes on. `attune command stop -r %s` ends it.",
                buffer_string(&path));
}

static struct error *run_gui(const struct request *request, struct console *console) {
    uint16_t port = 0;
    TRY(read_port(request, &port));
    AUTO(arena) struct arena arena = {0};
    AUTO(api) struct api api = {0};
    AUTO(free) char *result = NULL;
    TRY(find_project(request, console, &api.project.folder, &result));
    api.project.finalize = request_finalize_options(request, console, &arena);
    AUTO(http) struct http *http = NULL;
    TRY(http_open(&api, port, &http));
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, a collection's end goes unseen */
    end_on(SIGINT);
    end_on(SIGTERM);
    end_on(SIGHUP);
    AUTO(free) char *address = address_of(http, result);
    AUTO(redirect) struct redirect redirect = {0};
    show_the_way(request, console, address, http_port(http), &redirect);
    while (!should_end) {
        http_serve(http, TURN_MS);
        run_reap(api.run);
    }
    say_what_runs_on(api.run, console);
    return NULL;
}

const struct action gui_action = {
    .name = "gui",
    .operand_name = "DIR",
    .summary = "Explore results, and record new ones, in the browser",
    .description = "Serves the GUI to this machine alone, prints its address and opens the "
                   "browser. DIR is a result, or a project: a folder of results, by default the "
                   "current one. Over ssh it prints the command that forwards its port.",
    .examples = (const char *const[]){"attune gui", "attune gui r000hs",
                                      "attune gui -port 8080 results", NULL},
    .options = (const struct action_option *const[]){&option_result_dir, &option_user_data_dir,
                                                     &option_port, &option_open, &option_search_dir,
                                                     &option_source_search_dir, NULL},
    .run = run_gui,
};
