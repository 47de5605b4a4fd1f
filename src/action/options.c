#include "action/options.h"

#include "base/memory.h"
#include "query/query.h"
#include "trace/result.h"

const struct action_option option_quiet = {
    .name = "quiet",
    .letter = 'q',
    .help = "Show no progress and no notes. Warnings, errors and the summary stay.",
};

const struct action_option option_verbose = {
    .name = "verbose",
    .letter = 'v',
    .help = "Say more about what is being done.",
};

const struct action_option option_help = {
    .name = "help",
    .letter = 'h',
    .help = "Show the help for the action, and do nothing else.",
};

const struct action_option option_result_dir = {
    .name = "result-dir",
    .letter = 'r',
    .value_name = "DIR",
    .help = "The result. Without it, collect and import make a new one, such as r000hs, command "
            "takes the running one, and other actions take the newest in the current directory.",
};

const struct action_option option_user_data_dir = {
    .name = "user-data-dir",
    .value_name = "DIR",
    .help = "Where results live, in place of the current directory.",
};

const struct action_option option_search_dir = {
    .name = "search-dir",
    .value_name = "DIR",
    .repeats = true,
    .help = "Look here, and below, for binaries and their debug files.",
};

const struct action_option option_source_search_dir = {
    .name = "source-search-dir",
    .value_name = "DIR",
    .repeats = true,
    .help = "Look here for source files that have moved or changed.",
};

const struct action_option option_call_stack_mode = {
    .name = "call-stack-mode",
    .value_name = "MODE",
    .choices = (const char *const[]){"user-plus-one", "user-only", "all", "managed", NULL},
    .help = "How reports show the kernel and the C and C++ runtimes: as the one function that "
            "your code called (the default), as part of its caller, or in full. `managed` "
            "charges all native code to the Python, Java, C# or JavaScript that called it.",
};

const struct action_option option_inline_mode = {
    .name = "inline-mode",
    .value_name = "MODE",
    .choices = (const char *const[]){"on", "off", NULL},
    .help = "Whether reports give inlined functions rows of their own (the default).",
};

const struct action_option option_loop_mode = {
    .name = "loop-mode",
    .value_name = "MODE",
    .choices = loop_mode_names,
    .help = "Whether the rows of reports are functions (the default), loops, or both.",
};

const struct action_option option_finalization_mode = {
    .name = "finalization-mode",
    .value_name = "MODE",
    .choices = (const char *const[]){"full", "fast", "deferred", "none", NULL},
    .help = "With deferred or none, collect leaves naming the addresses to the first report. "
            "The other two are the same: samples are never thinned.",
};

const struct action_option option_discard_raw_data = {.name = "discard-raw-data"};

char *request_result_name(const struct request *request, const char *otherwise) {
    return request_place_result(request, request_value(request, &option_result_dir, otherwise));
}

char *request_place_result(const struct request *request, const char *name) {
    const char *folder = request_value(request, &option_user_data_dir, "");
    bool is_under_folder = *folder && *name && *name != '/';
    return is_under_folder ? string_format("%s/%s", folder, name) : string_copy(name);
}

struct error *request_find_result(const struct request *request, struct console *console,
                                  char **path) {
    size_t count;
    AUTO(free) const char **names = request_values(request, &option_result_dir, &count);
    if (count > 1)
        return error_hint(error_new(ERROR_USAGE, "%s reads one result, and -r names %zu",
                                    request->action->name, count),
                          "run it once for each");
    if (count == 1) {
        AUTO(free) char *name = request_result_name(request, NULL);
        AUTO(arena) struct arena arena = {0};
        AUTO(vector) result_list runs = {0};
        TRY(result_find_runs(name, &arena, &runs));
        *path = string_copy(*vector_last(&runs));
        if (runs.count > 1)
            console_say(console, MESSAGE_INFO, "Using result path `%s', the last of %zu runs",
                        *path, runs.count);
        return NULL;
    }
    TRY(result_find_newest(request_value(request, &option_user_data_dir, "."), path));
    console_say(console, MESSAGE_INFO, "Using result path `%s'", *path);
    return NULL;
}

static const char *const *values_in_arena(const struct request *request,
                                          const struct action_option *option, struct arena *arena,
                                          size_t *count) {
    AUTO(free) const char **values = request_values(request, option, count);
    return arena_copy(arena, values, *count * sizeof *values);
}

/* Only a warning, since a script may name the folders of several machines at once. */
static void warn_of_missing(struct console *console, const char *const *folders, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (access(folders[i], R_OK) != 0)
            console_warn(console, error_from_errno("cannot search %s", folders[i]));
}

struct finalize_options request_finalize_options(const struct request *request,
                                                 struct console *console, struct arena *arena) {
    struct finalize_options options = {0};
    options.search_dirs =
        values_in_arena(request, &option_search_dir, arena, &options.search_dir_count);
    options.source_dirs =
        values_in_arena(request, &option_source_search_dir, arena, &options.source_dir_count);
    warn_of_missing(console, options.search_dirs, options.search_dir_count);
    warn_of_missing(console, options.source_dirs, options.source_dir_count);
    return options;
}
