#include "action/report/reading.h"

#include "action/custom.h"
#include "action/options.h"
#include "base/memory.h"
#include "trace/property.h"
#include "trace/result.h"

#include <sys/stat.h>

struct error *reading_open(const struct request *request, struct console *console,
                           struct profile **out) {
    AUTO(free) char *path = NULL;
    TRY(request_find_result(request, console, &path));
    return reading_open_path(request, path, console, out);
}

struct error *reading_open_path(const struct request *request, const char *path,
                                struct console *console, struct profile **out) {
    AUTO(arena) struct arena arena = {0};
    struct profile_options options = {.finalize =
                                          request_finalize_options(request, console, &arena)};
    TRY(custom_read_option(request, &arena, &options.metrics_text));
    return profile_open(path, &options, out);
}

void reading_warn(const struct profile *profile, struct console *console) {
    vector_each (problem, &profile->problems)
        console->message(console, MESSAGE_WARNING, problem->message,
                         *problem->hint ? problem->hint : NULL);
}

void reading_warn_of_totals(const struct profile *profile, struct console *console) {
    if (profile_property(profile, PROPERTY_ONLY_TOTALS))
        console->message(console, MESSAGE_WARNING,
                         "this result has only totals, and no samples to name any code",
                         "`attune report summary` shows them, and `attune collect "
                         "uarch-exploration` has figures by function");
}

static bool is_file_of_result(const char *path, const struct profile *profile, const char *name) {
    AUTO(free) char *own_path = string_format("%s/%s", profile->path, name);
    struct stat given, own;
    return stat(path, &given) == 0 && stat(own_path, &own) == 0 && given.st_dev == own.st_dev &&
           given.st_ino == own.st_ino;
}

/* As /dev/stdout is. To replace that file would lose what the shell has put in it. */
static bool is_standard_output(const char *path, const struct console *console) {
    struct stat given, own;
    return stat(path, &given) == 0 && fstat(fileno(console->out.file), &own) == 0 &&
           given.st_dev == own.st_dev && given.st_ino == own.st_ino;
}

static struct error *open_with_mode(const char *path, mode_t mode, const struct profile *profile,
                                    const struct console *console, struct destination *out) {
    if (!path || strcmp(path, "-") == 0 || is_standard_output(path, console)) {
        *out = (struct destination){console->out};
        return NULL;
    }
    if (is_file_of_result(path, profile, RESULT_TRACE_FILE) ||
        is_file_of_result(path, profile, RESULT_SYMBOLS_FILE))
        return error_hint(error_new(ERROR_USAGE, "%s is a part of the result", path),
                          "write to another file");
    struct draft draft;
    struct error *error = draft_open(path, mode, &draft);
    if (error)
        return error_hint(error, "name a file in a directory that exists and is writable");
    *out = (struct destination){{.file = draft.file}, draft};
    return NULL;
}

struct error *destination_open(const char *path, const struct profile *profile,
                               const struct console *console, struct destination *out) {
    return open_with_mode(path, 0666, profile, console, out);
}

struct error *destination_open_private(const char *path, const struct profile *profile,
                                       const struct console *console, struct destination *out) {
    struct stat result;
    if (stat(profile->path, &result) != 0)
        return error_from_errno("cannot open %s", profile->path);
    bool is_new = path && access(path, F_OK) != 0;
    TRY(open_with_mode(path, 0600 | (result.st_mode & 0044), profile, console, out));
    /* Under sudo the result is the invoking user's, who must be able to read this too. */
    if (is_new && out->draft.file && geteuid() == 0 && getenv("SUDO_UID") &&
        fchown(fileno(out->draft.file), result.st_uid, result.st_gid) != 0)
        return error_from_errno("cannot give %s to the owner of the result", path);
    return NULL;
}

struct error *destination_flush(struct destination *destination) {
    if (destination->draft.file)
        return draft_commit(&destination->draft);
    FILE *file = destination->stream.file;
    if (fflush(file) != 0 || ferror(file))
        return error_from_errno("cannot write to standard output");
    return NULL;
}

void destination_deinit(struct destination *destination) { draft_deinit(&destination->draft); }
