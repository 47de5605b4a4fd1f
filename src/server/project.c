#include "server/project.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "output/json_value.h"
#include "server/outline.h"
#include "trace/result.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <xxhash.h>

enum { OPEN_LIMIT = 3, LIST_LIMIT = 2000, VERSION_SIZE = 17 };

/* A result as it lies on the disk. */
struct entry {
    char *path;
    char version[VERSION_SIZE]; /* changes whenever the result does */
    uint64_t modified_ns;
    bool is_recording, is_foreign;
};

static void entry_deinit(struct entry *entry) { free(entry->path); }
DEFINE_AUTO_DEINIT(entry)

struct open_result {
    struct viewer *viewer;
    char version[VERSION_SIZE];
};

void project_deinit(struct project *project) {
    memo_deinit(&project->viewers);
    json_decref(project->outlines);
    free(project->folder);
}

bool project_is_own(const struct stat *status) {
    const char *sudo_uid = geteuid() == 0 ? getenv("SUDO_UID") : NULL;
    return status->st_uid == geteuid() ||
           (sudo_uid && status->st_uid == strtoul(sudo_uid, NULL, 10));
}

struct error *project_check_name(const char *name) {
    if (*name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        return NULL;
    return error_new(ERROR_USAGE, "'%s' is not the name of a result in this project", name);
}

static uint64_t ns_of(struct timespec time) {
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static struct error *link_error(const char *path) {
    return error_hint(error_new(ERROR_FAILED, "%s is a symbolic link", path),
                      "give `attune gui` the folder that the result really is in");
}

static struct error *look_up(const struct project *project, const char *name, struct entry *entry) {
    TRY(project_check_name(name));
    entry->path = string_format("%s/%s", project->folder, name);
    enum { FOLDER, TRACE, SYMBOLS };
    static const char *const parts[] = {"", "/" RESULT_TRACE_FILE, "/" RESULT_SYMBOLS_FILE};
    uint64_t hash = 0;
    for (size_t i = FOLDER; i <= SYMBOLS; i++) {
        AUTO(free) char *path = string_format("%s%s", entry->path, parts[i]);
        struct stat status = {0};
        if (lstat(path, &status) != 0 && i != SYMBOLS)
            return errno == EACCES ? error_hint(error_from_errno("cannot open the result %s", name),
                                                "a result is private to the user who recorded it")
                                   : error_new(ERROR_FAILED, "there is no result %s in %s", name,
                                               project->folder);
        if (S_ISLNK(status.st_mode))
            return link_error(path);
        uint64_t facts[] = {status.st_ino, status.st_size, ns_of(status.st_ctim)};
        hash = XXH3_64bits_withSeed(facts, sizeof facts, hash);
        entry->is_foreign |= i != SYMBOLS && !project_is_own(&status);
        if (i == TRACE) {
            entry->modified_ns = ns_of(status.st_mtim);
            entry->is_recording = S_ISREG(status.st_mode) && result_is_recording(entry->path);
        }
    }
    AUTO(vector) rank_list ranks = {0};
    result_list_parts(entry->path, &ranks);
    vector_each (rank, &ranks) {
        AUTO(free) char *part = result_part_path(entry->path, *rank);
        AUTO(free) char *trace = string_format("%s/" RESULT_TRACE_FILE, part);
        struct stat folder = {0}, status = {0};
        if (lstat(part, &folder) == 0 && lstat(trace, &status) != 0)
            continue;
        if (S_ISLNK(folder.st_mode) || S_ISLNK(status.st_mode))
            return link_error(S_ISLNK(folder.st_mode) ? part : trace);
        uint64_t facts[] = {status.st_ino, status.st_size, ns_of(folder.st_ctim)};
        hash = XXH3_64bits_withSeed(facts, sizeof facts, hash);
        entry->is_foreign |= !project_is_own(&status);
        entry->modified_ns = MAX(entry->modified_ns, ns_of(status.st_mtim));
    }
    snprintf(entry->version, sizeof entry->version, "%" PRIx64, hash + entry->is_recording);
    return NULL;
}

static void close_result(void *value) {
    struct open_result *result = value;
    viewer_free(result->viewer);
    free(result);
}

struct error *project_open(struct project *project, const char *name, struct viewer **out) {
    AUTO(entry) struct entry entry = {0};
    struct error *error = look_up(project, name, &entry);
    struct open_result *result = memo_recall(&project->viewers, name);
    if (error || !result || strcmp(result->version, entry.version) != 0) {
        memo_forget(&project->viewers, name);
        TRY(error);
        /* Symbols hold the text of the files that a result names, which its owner may not read. */
        struct profile_options options = {.finalize = project->finalize,
                                          .stores_nothing = entry.is_foreign};
        struct profile *profile;
        TRY(profile_open(entry.path, &options, &profile));
        result = NEW(struct open_result);
        result->viewer = viewer_new(name, profile);
        memcpy(result->version, entry.version, sizeof entry.version);
        memo_keep(&project->viewers, OPEN_LIMIT, name, result, close_result);
    }
    *out = result->viewer;
    return NULL;
}

static json_t *outline_of(const struct project *project, const char *name,
                          const struct entry *entry) {
    json_t *outline = json_object_get(project->outlines, name);
    if (outline && !strcmp(json_string_value(json_object_get(outline, "version")), entry->version))
        return json_incref(outline);
    outline = outline_read(entry->path, entry->is_recording);
    json_object_update_missing_new(outline, json_pack("{s:o, s:s, s:o, s:b}", "name",
                                                      json_of_text(name), "version", entry->version,
                                                      "date", json_of_seconds(entry->modified_ns),
                                                      "isForeign", entry->is_foreign));
    return outline;
}

static int compare_newest_first(const void *left, const void *right) {
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    return COMPARE(json_number_value(json_object_get(b, "date")),
                   json_number_value(json_object_get(a, "date")))
               ?: strverscmp(json_string_value(json_object_get(b, "name")),
                             json_string_value(json_object_get(a, "name")));
}

struct error *project_list(struct project *project, json_t **out) {
    DIR *directory = opendir(project->folder);
    if (!directory)
        return error_from_errno("cannot look for results in %s", project->folder);
    json_t *outlines = json_object();
    AUTO(vector) VECTOR(json_t *) order = {0};
    for (struct dirent *file; (file = readdir(directory));) {
        AUTO(entry) struct entry entry = {0};
        AUTO(error) struct error *error = look_up(project, file->d_name, &entry);
        if (error || json_object_get(outlines, file->d_name))
            continue;
        vector_push(&order, outline_of(project, file->d_name, &entry));
        json_object_set_new_nocheck(outlines, file->d_name, *vector_last(&order));
    }
    closedir(directory);
    json_decref(project->outlines);
    project->outlines = outlines;

    vector_sort(&order, compare_newest_first);
    json_t *results = json_array();
    for (size_t i = 0; i < MIN(order.count, (size_t)LIST_LIMIT); i++)
        json_array_append(results, order.items[i]);
    *out = json_pack("{s:o, s:o, s:I}", "folder", json_of_text(project->folder), "results", results,
                     "count", (json_int_t)order.count);
    return NULL;
}

struct error *project_store(const char *folder, const char *name, struct bytes bytes, mode_t mode) {
    AUTO(free) char *path = string_format("%s/%s", folder, name);
    AUTO(free) char *draft_path = string_format("%s.XXXXXX", path);
    AUTO(fd) int fd = mkostemp(draft_path, O_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot write %s", path);
    struct error *error = file_write_all(fd, bytes, path);
    if (!error && (fchmod(fd, mode) != 0 || rename(draft_path, path) != 0))
        error = error_from_errno("cannot write %s", path);
    if (error)
        unlink(draft_path);
    return error;
}
