#include "action/finalize.h"

#include "action/options.h"
#include "output/format.h"
#include "profile/finalize/archive.h"
#include "profile/finalize/finalize.h"
#include "trace/result.h"

static const struct action_option option_debuginfod_all = {
    .name = "debuginfod-all",
    .help = "Ask the servers in DEBUGINFOD_URLS about every module, not only the system's own.",
};

static struct error *finalize(const struct request *request, struct console *console,
                              struct archive_log *archive_log) {
    AUTO(free) char *path = NULL;
    TRY(request_find_result(request, console, &path));
    if (result_is_recording(path))
        return error_hint(error_new(ERROR_FAILED, "%s is still being recorded", path),
                          "it is finalized when the collection ends");
    AUTO(arena) struct arena arena = {0};
    struct finalize_options options = request_finalize_options(request, console, &arena);
    options.asks_debuginfod_for_all = request_switch(request, &option_debuginfod_all, false);
    options.archive_log = archive_log;

    AUTO(buffer) struct buffer symbols = {0};
    TRY(finalize_result(path, &options, &symbols));
    TRY(result_store_file(path, RESULT_SYMBOLS_FILE, buffer_bytes(&symbols)));
    console_say(console, MESSAGE_INFO, "Finalized %s.", path);
    return NULL;
}

static struct error *run_finalize(const struct request *request, struct console *console) {
    return finalize(request, console, NULL);
}

/* It finalizes too, because source text and the kernel's names are in no binary. */
static struct error *run_archive(const struct request *request, struct console *console) {
    AUTO(archive_log) struct archive_log log = {0};
    TRY(finalize(request, console, &log));
    vector_each (miss, &log.misses)
        console_warn(console, error_hint(error_wrap(MOVE(*miss), "a binary is left out"),
                                         "give -search-dir a folder that holds that build"));
    AUTO(buffer) struct buffer size = {0};
    format_for_people(value_integer(UNIT_BYTES, log.size_bytes), &size);
    console_say(console, MESSAGE_INFO, "Archived %zu file%s, %s in all.", log.file_count,
                log.file_count == 1 ? "" : "s", buffer_string(&size));
    return NULL;
}

const struct action archive_action = {
    .name = "archive",
    .summary = "Add the binaries that ran to a result",
    .description = "Copies into the result every binary that has samples, with its separate debug "
                   "files, and finalizes it. It can then be finalized again on any machine. A file "
                   "is taken only if it is of the build that ran.",
    .examples = (const char *const[]){"attune archive -r r000hs", NULL},
    .options = (const struct action_option *const[]){&option_result_dir, &option_user_data_dir,
                                                     &option_search_dir, &option_source_search_dir,
                                                     &option_debuginfod_all, NULL},
    .run = run_archive,
};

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
