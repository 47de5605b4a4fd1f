#include "action/reading.h"

#include "action/options.h"
#include "base/memory.h"
#include "trace/result.h"

#include <sys/stat.h>

struct error *reading_open(const struct request *request, struct console *console,
                           struct profile **out) {
    AUTO(free) char *path = NULL;
    TRY(request_find_result(request, console, &path));
    AUTO(arena) struct arena arena = {0};
    struct profile_options options = {.finalize =
                                          request_finalize_options(request, console, &arena)};
    TRY(profile_open(path, &options, out));
    vector_each (problem, &(*out)->problems)
        console->message(console, MESSAGE_WARNING, problem->message,
                         *problem->hint ? problem->hint : NULL);
    return NULL;
}

static bool is_file_of_result(const char *path, const struct profile *profile, const char *name) {
    AUTO(free) char *own_path = string_format("%s/%s", profile->path, name);
    struct stat given, own;
    return stat(path, &given) == 0 && stat(own_path, &own) == 0 && given.st_dev == own.st_dev &&
           given.st_ino == own.st_ino;
}

struct error *destination_open(const char *path, const struct profile *profile,
                               const struct console *console, struct destination *out) {
    if (!path || strcmp(path, "-") == 0) {
        *out = (struct destination){console->out};
        return NULL;
    }
    if (is_file_of_result(path, profile, RESULT_TRACE_FILE) ||
        is_file_of_result(path, profile, RESULT_SYMBOLS_FILE))
        return error_hint(error_new(ERROR_USAGE, "%s is a part of the result", path),
                          "write to another file");
    FILE *file = fopen(path, "we");
    if (!file)
        return error_hint(error_from_errno("cannot write %s", path),
                          "name a file in a directory that exists and is writable");
    *out = (struct destination){{.file = file}, path};
    return NULL;
}

struct error *destination_flush(const struct destination *destination) {
    FILE *file = destination->stream.file;
    if (fflush(file) != 0 || ferror(file))
        return error_from_errno("cannot write %s", destination->path ?: "to standard output");
    return NULL;
}

void destination_deinit(struct destination *destination) {
    if (destination->path)
        fclose(destination->stream.file);
}
