/* Imports an input if IMPORTER takes it. What an importer writes must be a sound trace. */
#include "import/import.h"
#include "asking.h"
#include "base/file.h"
#include "fuzz.h"
#include "import/csv/merge.h"
#include "import/perf/importer.h"
#include "import/stat/importer.h"
#include "trace/reader.h"
#include "trace/result.h"

enum { SUMMARY_STRIDE = 8 }; /* a summary takes far longer than an import */

static void check_trace(void) {
    AUTO(free) char *path = scratch_path("result/" RESULT_TRACE_FILE);
    AUTO(file_view) struct file_view file = {0};
    check_ok(file_view_open(path, &file));
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    check_ok(trace_reader_new(file.bytes, path, TRACE_EVERYTHING, &reader));
    for (struct record record; trace_reader_next(reader, &record);)
        continue;
    check(trace_reader_damage(reader).damaged_bytes == 0);
}

static struct error *import_sheet(struct input *input, const struct new_result *result) {
    AUTO(sheet) struct sheet sheet = {0};
    TRY(sheet_read(input, &sheet));
    TRY(sheet_write_trace(&sheet, result->trace_fd));
    return sheet_merge(&sheet, result->path, &(bool){0});
}

static struct error *import_file(const char *path, size_t size, const char *result_path) {
    static const char *const models[] = {NULL, "skylake", "alderlake", "zen4", "neoverse-n2"};
    AUTO(input) struct input input = {0};
    TRY(input_open(path, &input));
    const struct importer *importer;
    TRY(importer_find(&input, &importer));
    if (importer != &IMPORTER)
        return error_new(ERROR_FORMAT, "it is for another fuzzer");
    AUTO(new_result) struct new_result result = {.trace_fd = -1};
    check_ok(result_create(result_path, "", &result));
    if (importer == &sheet_importer)
        return import_sheet(&input, &result);
    struct import_options options = {.scratch_folder = result.path,
                                     .cpu_model = models[size % COUNT_OF(models)],
                                     .constants = ""};
    AUTO(import) struct import import = {0};
    return import_run(importer, &input, &options, result.trace_fd, &import);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    scratch_clear();
    scratch_write("input", bytes_of(data, size));
    AUTO(free) char *path = scratch_path("input");
    AUTO(free) char *result_path = scratch_path("result");
    AUTO(error) struct error *error = import_file(path, size, result_path);
    if (error)
        return 0;
    check_trace();
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += data[i];
    if (sum % SUMMARY_STRIDE == 0)
        asking_command((const char *[]){"report", "summary", "-r", result_path, NULL});
    return 0;
}
