#include "action/finalize.h"

#include "action/options.h"
#include "profile/finalize.h"
#include "trace/result.h"

static const struct action_option option_debuginfod_all = {
    .name = "debuginfod-all",
    .help = "Ask the servers in DEBUGINFOD_URLS about every module, not only the system's own.",
};

static struct error *run_finalize(const struct request *request, struct console *console) {
    AUTO(free) char *path = NULL;
    TRY(request_find_result(request, console, &path));
    if (result_is_recording(path))
        return error_hint(error_new(ERROR_FAILED, "%s is still being recorded", path),
                          "it is finalized when the collection ends");
    AUTO(arena) struct arena arena = {0};
    struct finalize_options options = request_finalize_options(request, console, &arena);
    options.asks_debuginfod_for_all = request_switch(request, &option_debuginfod_all, false);

    AUTO(buffer) struct buffer symbols = {0};
    TRY(finalize_result(path, &options, &symbols));
    TRY(result_store_file(path, RESULT_SYMBOLS_FILE, buffer_bytes(&symbols)));
    console_say(console, MESSAGE_INFO, "Finalized %s.", path);
    return NULL;
}

const struct action finalize_action = {
    .name = "finalize",
    .letter = 'I',
    .summary = "Find a result's names, lines and source text again",
    .description = "Use it after installing debug files, or with -search-dir when binaries have "
                   "moved. A file is used only if it is of the build that ran, and whatever the "
                   "result already knows is kept where nothing better is found.",
    .examples = (const char *const[]){"attune finalize -r r000hs -search-dir build",
                                      "attune finalize -source-search-dir ~/src/app", NULL},
    .options =
        (const struct action_option *const[]){&option_result_dir, &option_user_data_dir,
                                              &option_search_dir, &option_source_search_dir,
                                              &option_debuginfod_all, &option_finalization_mode,
                                              &option_discard_raw_data, NULL},
    .run = run_finalize,
};
