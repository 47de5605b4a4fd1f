#include "server/gui.h"

#include "base/memory.h"
#include "server/http.h"

static const struct action_option option_open = {
    .name = "open",
    .help = "Open the browser. On unless -no-open is given.",
};

static struct error *run_gui(const struct request *request, struct console *console) {
    AUTO(project) struct project project = {.folder = string_copy(request->operand ?: ".")};
    AUTO(http) struct http *http = NULL;
    TRY(http_open(&project, 0, &http));
    fprintf(console->out.file, "%s\n", http_address(http));
    fflush(console->out.file);
    for (;;)
        http_serve(http, -1);
}

const struct action gui_action = {
    .name = "gui",
    .operand_name = "DIR",
    .summary = "Explore results in the browser",
    .description = "Serves the GUI for a result, or for a folder of results.",
    .examples = (const char *const[]){"attune gui", "attune gui r000hs", NULL},
    .options = (const struct action_option *const[]){&option_open, NULL},
    .run = run_gui,
};
