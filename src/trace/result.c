#include "trace/result.h"

#include "base/file.h"
#include "trace/folder.h"
#include "trace/record.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <sys/file.h>
#include <xxhash.h>

static bool names_file_of_result(const char *name) {
    AUTO(free) char *last = last_part_of(name);
    const char *suffix = strrchr(last, '.');
    return strcmp(last, RESULT_TRACE_FILE) == 0 || strcmp(last, RESULT_SYMBOLS_FILE) == 0 ||
           (suffix && (strcmp(suffix, ".vtune") == 0 || strcmp(suffix, ".amplxe") == 0));
}

struct error *result_locate(const char *name, char **path) {
    struct stat status;
    bool is_directory = stat(name, &status) == 0 && S_ISDIR(status.st_mode);
    AUTO(free) char *found =
        !is_directory && names_file_of_result(name) ? parent_of(name) : string_copy(name);
    for (size_t length = strlen(found); length > 1 && found[length - 1] == '/';)
        found[--length] = '\0';
    if (stat_trace(found, &status)) {
        *path = MOVE(found);
        return NULL;
    }
    if (errno == EACCES)
        return error_hint(error_from_errno("cannot open the result %s", found),
                          "a result is private to the user who recorded it; ask for a copy");
    return error_hint(access(found, F_OK) == 0
                          ? error_new(ERROR_FORMAT,
                                      "%s is not a result: it has no file named " RESULT_TRACE_FILE,
                                      found)
                          : error_from_errno("cannot open the result %s", found),
                      "give -r a directory that `attune collect` wrote");
}

/* A job's own trace is written at its start. Any of its parts tells when it ended. */
static void find_last_part(const char *path, struct stat *status) {
    AUTO(vector) rank_list ranks = {0};
    result_list_parts(path, &ranks);
    AUTO(free) char *part = ranks.count > 0 ? result_part_path(path, *vector_last(&ranks)) : NULL;
    struct stat own;
    if (part && stat_trace(part, &own))
        *status = own;
}

struct error *result_find_newest(const char *folder, char **path) {
    AUTO(directory) DIR *directory = opendir(folder);
    if (!directory)
        return error_from_errno("cannot look for results in %s", folder);
    AUTO(free) char *newest = NULL;
    struct timespec newest_time = {0};
    for (struct dirent *entry; (entry = readdir(directory));) {
        AUTO(free) char *candidate = path_in(folder, entry->d_name);
        struct stat status;
        if (strcmp(entry->d_name, "..") == 0 || !stat_trace(candidate, &status))
            continue;
        find_last_part(candidate, &status);
        int order = COMPARE(status.st_mtim.tv_sec, newest_time.tv_sec)
                        ?: COMPARE(status.st_mtim.tv_nsec, newest_time.tv_nsec);
        if (!newest || (order ?: strverscmp(candidate, newest)) > 0) {
            free(newest);
            newest = MOVE(candidate);
            newest_time = status.st_mtim;
        }
    }
    if (!newest)
        return error_hint(error_new(ERROR_FAILED, "there is no result in %s",
                                    strcmp(folder, ".") == 0 ? "this directory" : folder),
                          "name one with -r DIR, or record one with `attune collect -- PROGRAM`");
    *path = MOVE(newest);
    return NULL;
}

static bool fits_pattern(const char *name, const char *pattern) {
    size_t digits = strspn(pattern, "@");
    if (digits >= 3) {
        size_t length = strspn(name, "0123456789");
        return length >= digits && fits_pattern(name + length, pattern + digits);
    }
    if (strncmp(pattern, "{at}", strlen("{at}")) == 0) {
        for (; *name >= 'a' && *name <= 'z'; name++)
            if (fits_pattern(name + 1, pattern + strlen("{at}")))
                return true;
        return false;
    }
    return *name == *pattern && (!*name || fits_pattern(name + 1, pattern + 1));
}

/* `pattern` is NULL for all. Returns how many there were. */
static size_t add_results_in(const char *folder, const char *pattern, struct arena *arena,
                             result_list *paths) {
    size_t old_count = paths->count;
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        AUTO(free) struct dirent *entry = entries[i];
        AUTO(free) char *path = path_in(folder, entry->d_name);
        struct stat status;
        if (strcmp(entry->d_name, "..") != 0 && stat_trace(path, &status) &&
            (!pattern || fits_pattern(entry->d_name, pattern)))
            vector_push(paths, arena_string(arena, path));
    }
    free(entries);
    return paths->count - old_count;
}

struct error *result_find_runs(const char *name, struct arena *arena, result_list *paths) {
    AUTO(free) char *path = NULL;
    AUTO(error) struct error *error = result_locate(name, &path);
    if (!error) {
        vector_push(paths, arena_string(arena, path));
        return NULL;
    }
    AUTO(free) char *folder = parent_of(name);
    AUTO(free) char *last = last_part_of(name);
    if (!strstr(last, "@@@") && !strstr(last, "{at}")) {
        AUTO(free) char *whole = path_in(folder, last);
        return *name && add_results_in(whole, NULL, arena, paths) > 0 ? NULL : MOVE(error);
    }
    if (add_results_in(folder, last, arena, paths) > 0)
        return NULL;
    return error_hint(error_new(ERROR_FAILED, "no result fits the pattern %s", name),
                      "write it as it was given to `attune collect`");
}

static int compare_ranks(const void *a, const void *b) {
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void result_list_parts(const char *path, rank_list *ranks) {
    AUTO(directory) DIR *directory = opendir(path);
    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        if (strncmp(entry->d_name, RESULT_PART_PREFIX, strlen(RESULT_PART_PREFIX)) != 0)
            continue;
        unsigned long rank = strtoul(entry->d_name + strlen(RESULT_PART_PREFIX), NULL, 10);
        AUTO(free) char *name = result_part_path(".", rank);
        if (rank < RECORD_RANK_LIMIT && strcmp(name, entry->d_name) == 0)
            vector_push(ranks, rank);
    }
    if (ranks->count > 1)
        qsort(ranks->items, ranks->count, sizeof *ranks->items, compare_ranks);
}

char *result_part_path(const char *path, uint32_t rank) {
    AUTO(free) char *name = string_format(RESULT_PART_PREFIX "%u", rank);
    return path_in(path, name);
}

char *result_import_name(struct bytes contents) {
    return string_format(RESULT_IMPORT_PREFIX "%016" PRIx64,
                         (uint64_t)XXH3_64bits(contents.data, contents.size));
}

static bool is_trace_locked(const char *path) {
    AUTO(free) char *trace_path = path_in(path, RESULT_TRACE_FILE);
    AUTO(fd) int fd = open(trace_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    if (flock(fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_nlink == 0; /* a ring buffer just replaced it */
}

bool result_is_recording(const char *path) {
    if (is_trace_locked(path))
        return true;
    AUTO(vector) rank_list ranks = {0};
    result_list_parts(path, &ranks);
    vector_each (rank, &ranks) {
        AUTO(free) char *part = result_part_path(path, *rank);
        if (is_trace_locked(part))
            return true;
    }
    return false;
}

struct error *result_store_file(const char *path, const char *name, struct bytes bytes) {
    AUTO(free) char *final_path = path_in(path, name);
    AUTO(free) char *draft_path = string_format("%s.XXXXXX", final_path);
    AUTO(fd) int fd = mkostemp(draft_path, O_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot write %s", final_path);
    struct stat trace;
    if (stat_trace(path, &trace)) { /* whoever may read the trace may read the rest */
        give_to(fd, trace.st_uid, trace.st_gid);
        fchmod(fd, trace.st_mode & 0666);
    }
    struct error *error = file_write_all(fd, bytes, final_path);
    if (!error && (close(MOVE_FD(fd)) != 0 || rename(draft_path, final_path) != 0))
        error = error_from_errno("cannot write %s", final_path);
    if (error)
        unlink(draft_path);
    return error;
}

struct error *result_make_folder(const char *path, const char *name) {
    AUTO(fd) int parent = open_directory(path);
    struct stat result;
    if (parent < 0 || fstat(parent, &result) != 0)
        return error_from_errno("cannot open the result %s", path);
    AUTO(free) char *copy = string_copy(name);
    for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
        bool is_new = mkdirat(parent, part, result.st_mode & 0777) == 0;
        int fd = is_new || errno == EEXIST
                     ? openat(parent, part, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW)
                     : -1;
        if (fd < 0)
            return error_from_errno("cannot create %s/%s", path, name);
        if (is_new)
            give_to(fd, result.st_uid, result.st_gid);
        close(parent);
        parent = fd;
    }
    return NULL;
}

uint64_t result_size_bytes(const char *path) {
    uint64_t size = 0;
    FTS *tree =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!tree)
        return 0;
    for (FTSENT *entry; (entry = fts_read(tree));)
        size += entry->fts_info == FTS_F ? entry->fts_statp->st_size : 0;
    fts_close(tree);
    return size;
}
