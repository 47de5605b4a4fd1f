#include "action/sheets.h"

#include "action/options.h"
#include "base/memory.h"
#include "import/csv/merge.h"
#include "trace/result.h"

#include <dirent.h>

#define DATA_FOLDER "data.0"

const struct action_option option_custom_collector = {
    .name = "custom-collector",
    .value_name = "COMMAND",
    .help = "Run this shell command with AMPLXE_COLLECT_CMD set to start, pause, resume or stop. "
            "The CSV files that it leaves in AMPLXE_DATA_DIR are imported.",
};

/* Returns `error`, which comes after the warnings that may explain it. */
static struct error *pass_warnings(struct sheet *sheet, struct console *console,
                                   struct error *error) {
    vector_each (warning, &sheet->warnings)
        console_warn(console, *warning);
    sheet->warnings.count = 0;
    return error;
}

static struct error *merge(struct sheet *sheet, const char *path, struct console *console) {
    bool is_new = false;
    TRY(pass_warnings(sheet, console, sheet_merge(sheet, path, &is_new)));
    if (!is_new)
        console_say(console, MESSAGE_INFO, "The result has the rows of %s already.", sheet->name);
    return NULL;
}

static struct error *make_result(struct sheet *sheet, const char *pattern, struct console *console,
                                 char **path) {
    AUTO(new_result) struct new_result result = {.trace_fd = -1};
    TRY(result_create(pattern, "im", &result));
    struct error *error =
        sheet_write_trace(sheet, result.trace_fd) ?: merge(sheet, result.path, console);
    if (error)
        result_discard(&result);
    else
        *path = string_copy(result.path);
    return error;
}

struct error *sheets_import(const struct request *request, struct console *console,
                            struct input *input, char **path) {
    AUTO(sheet) struct sheet sheet = {0};
    TRY(pass_warnings(&sheet, console, sheet_read(input, &sheet)));
    AUTO(free) char *name = request_result_name(request, RESULT_DEFAULT_PATTERN);
    AUTO(free) char *existing = NULL;
    error_free(result_locate(name, &existing));
    if (!existing)
        return make_result(&sheet, name, console, path);
    if (result_is_recording(existing))
        return error_hint(error_new(ERROR_FAILED, "%s is still being recorded", existing),
                          "import the file when the collection has ended");
    TRY(merge(&sheet, existing, console));
    *path = MOVE(existing);
    return NULL;
}

struct error *sheets_open_collector(const struct request *request, const char *result_path,
                                    struct custom_collector *out) {
    const char *command = request_value(request, &option_custom_collector, NULL);
    if (!command)
        return NULL;
    AUTO(free) char *whole_path = realpath(result_path, NULL);
    if (!whole_path)
        return error_from_errno("cannot open the result %s", result_path);
    TRY(result_make_folder(result_path, DATA_FOLDER));
    AUTO(free) char *folder = string_format("%s/" DATA_FOLDER, whole_path);
    return custom_collector_open(command, folder, out);
}

static struct error *merge_file(const char *path, const char *result_path,
                                struct console *console) {
    AUTO(input) struct input input = {0};
    TRY(input_open(path, &input));
    AUTO(sheet) struct sheet sheet = {0};
    TRY(pass_warnings(&sheet, console, sheet_read(&input, &sheet)));
    return merge(&sheet, result_path, console);
}

static int is_sheet(const struct dirent *entry) {
    return strcasecmp(strrchr(entry->d_name, '.') ?: "", ".csv") == 0 && entry->d_type != DT_FIFO;
}

void sheets_finish_collector(struct custom_collector *collector, const char *result_path,
                             struct console *console) {
    if (!collector->pid)
        return;
    console->progress(console, "waiting for the custom collector");
    struct error *trouble = custom_collector_finish(collector);
    console->progress(console, NULL);
    console_warn(console, trouble);
    AUTO(free) char *folder = string_format("%s/" DATA_FOLDER, result_path);
    AUTO(free) struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_sheet, alphasort);
    for (int i = 0; i < count; i++) {
        AUTO(free) struct dirent *entry = entries[i];
        AUTO(free) char *path = string_format("%s/%s", folder, entry->d_name);
        console_warn(console, merge_file(path, result_path, console));
    }
    rmdir(folder); /* if it is empty */
}
