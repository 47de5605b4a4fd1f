#include "import/import.h"

#include "base/memory.h"
#include "import/csv/sheet.h"
#include "import/perf/importer.h"
#include "import/stat/importer.h"
#include "trace/property.h"

#include <errno.h>

enum { START_SIZE = 4096 };

static const struct importer *const importers[] = {&perf_importer, &sheet_importer, &stat_importer};

static struct error *check_reads(const struct input *input) {
    errno = input->read_errno;
    return errno ? error_from_errno("cannot read %s", input->name) : NULL;
}

struct error *importer_find(struct input *input, const struct importer **out) {
    struct bytes start = input_peek(input, START_SIZE);
    TRY(check_reads(input));
    if (start.size == 0)
        return error_hint(error_new(ERROR_FORMAT, "%s is empty", input->name),
                          "check that the tool that recorded it ran without errors");
    AUTO(buffer) struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(importers); i++) {
        if (importers[i]->recognizes(start)) {
            *out = importers[i];
            return NULL;
        }
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", importers[i]->name);
    }
    return error_hint(
        error_new(ERROR_FORMAT, "%s is not of a kind that Attune imports", input->name),
        "it imports %s; unpack an archive or a compressed file first", buffer_string(&names));
}

struct error *import_run(const struct importer *importer, struct input *input,
                         const struct import_options *options, int trace_fd,
                         struct import *import) {
    import->options = *options;
    recorder_init(&import->recorder, trace_fd, options->scratch_folder);
    modules_init(&import->modules, &import->recorder);
    held_file_survive_truncation();
    recorder_add_property(&import->recorder, PROPERTY_VERSION, ATTUNE_VERSION);
    if (options->metrics)
        recorder_add_property(&import->recorder, PROPERTY_METRICS, "%s", options->metrics);
    TRY(importer->run(import, input));
    TRY(check_reads(input));
    return recorder_flush(&import->recorder);
}

void import_deinit(struct import *import) {
    modules_deinit(&import->modules);
    recorder_deinit(&import->recorder);
}

void import_notice(struct import *import, const char *hint, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *message = string_vformat(format, arguments);
    va_end(arguments);
    TRACE_ADD(import->recorder.writer, RECORD_NOTICE, notice, message, hint);
}
