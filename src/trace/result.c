#include "trace/result.h"

#include "base/file.h"
#include "base/memory.h"
#include "trace/record.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

enum { CREATE_ATTEMPTS = 1000, HEAD_SIZE_LIMIT = 1 << 20 };

/* Files that do not keep a folder from counting as empty. */
#define PASSING_PREFIX ".attune-"
#define RESERVATION_FILE PASSING_PREFIX "reserved"

static void auto_directory(DIR **directory) {
    if (*directory)
        closedir(*directory);
}

static char *parent_of(const char *path) {
    AUTO(free) char *copy = string_copy(path);
    return string_copy(dirname(copy));
}

static char *last_part_of(const char *path) {
    AUTO(free) char *copy = string_copy(path);
    return string_copy(basename(copy));
}

static char *path_in(const char *folder, const char *name) {
    return strcmp(folder, ".") == 0 ? string_copy(name) : string_format("%s/%s", folder, name);
}

static bool stat_trace(const char *path, struct stat *status) {
    AUTO(free) char *trace_path = path_in(path, RESULT_TRACE_FILE);
    return stat(trace_path, status) == 0 && S_ISREG(status->st_mode);
}

/* Best effort: a file system without owners still gives a usable result. */
static void give_to(int fd, uid_t uid, gid_t gid) {
    if (geteuid() == 0 && fchown(fd, uid, gid) != 0)
        return;
}

static void give_to_sudo_user(int fd) {
    const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");
    if (uid && gid)
        give_to(fd, strtoul(uid, NULL, 10), strtoul(gid, NULL, 10));
}

static int open_directory(const char *path) {
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static struct error *creation_error(const char *path) {
    return error_hint(error_from_errno("cannot create the result directory %s", path),
                      "name a place that is writable and has room, with -r DIR");
}

static struct error *taken_error(const char *path) {
    return error_hint(
        error_new(ERROR_FAILED, "%s already exists, and a result never replaces anything", path),
        "remove it, or use a name with @@@, which stands for the next free number");
}

static struct error *check_pattern(const char *pattern) {
    return *pattern ? NULL
                    : error_hint(error_new(ERROR_USAGE, "the result directory's name is empty"),
                                 "give -r a name, or leave it out");
}

static struct error *make_parents(const char *folder) {
    AUTO(free) char *path = string_format("%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) == 0) {
            AUTO(fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
            give_to_sudo_user(fd);
        } else if (errno != EEXIST) {
            return creation_error(path);
        }
        *slash = '/';
    }
    return NULL;
}

/* One more than the highest number that follows `prefix` in a name in the folder. */
static unsigned long next_number(const char *folder, struct bytes prefix, size_t digits) {
    unsigned long next = 0;
    AUTO(directory) DIR *directory = opendir(folder);
    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        if (strncmp(entry->d_name, (const char *)prefix.data, prefix.size) != 0)
            continue;
        const char *number = entry->d_name + prefix.size;
        size_t length = strspn(number, "0123456789");
        if (length >= digits && length <= digits + 3)
            next = MAX(next, strtoul(number, NULL, 10) + 1);
    }
    return next;
}

#define NEXT_NUMBER ULONG_MAX

/* `*number` is for @@@. If it is NEXT_NUMBER, it becomes the next free one. */
static char *expand_path(const char *folder, const char *pattern, const char *type_code,
                         unsigned long *number) {
    AUTO(buffer) struct buffer name = {0};
    while (*pattern) {
        size_t digits = strspn(pattern, "@");
        if (digits >= 3) {
            buffer_string(&name);
            if (*number == NEXT_NUMBER)
                *number = next_number(folder, buffer_bytes(&name), digits);
            buffer_printf(&name, "%0*lu", (int)digits, *number);
            pattern += digits;
        } else if (strncmp(pattern, "{at}", strlen("{at}")) == 0) {
            buffer_append_string(&name, type_code);
            pattern += strlen("{at}");
        } else {
            buffer_append(&name, pattern++, 1);
        }
    }
    return path_in(folder, buffer_string(&name));
}

static bool is_empty_directory(const char *path) {
    AUTO(directory) DIR *directory = opendir(path);
    for (struct dirent *entry; directory && (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            strncmp(entry->d_name, PASSING_PREFIX, strlen(PASSING_PREFIX)) != 0)
            return false;
    return directory != NULL;
}

static struct error *make_directory(const char *pattern, const char *type_code,
                                    struct new_result *result) {
    AUTO(free) char *folder = parent_of(pattern);
    AUTO(free) char *name_pattern = last_part_of(pattern);
    bool is_numbered = strstr(name_pattern, "@@@") != NULL;
    TRY(make_parents(folder));
    /* Collections that start together race for a number, and the losers take the next. */
    for (int attempt = 0; attempt < (is_numbered ? CREATE_ATTEMPTS : 1); attempt++) {
        free(result->path);
        result->path = expand_path(folder, name_pattern, type_code, &(unsigned long){NEXT_NUMBER});
        result->made_directory = mkdir(result->path, 0700) == 0;
        if (!result->made_directory && errno != EEXIST)
            return creation_error(result->path);
        if (result->made_directory || (!is_numbered && is_empty_directory(result->path)))
            return NULL;
    }
    return taken_error(result->path);
}

static struct error *create_trace_file(struct new_result *result) {
    AUTO(fd) int directory = open_directory(result->path);
    if (directory >= 0)
        result->trace_fd =
            openat(directory, RESULT_TRACE_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (result->trace_fd < 0)
        return creation_error(result->path);
    if (result->made_directory)
        give_to_sudo_user(directory);
    give_to_sudo_user(result->trace_fd);
    flock(result->trace_fd, LOCK_EX);
    return NULL;
}

struct error *result_create(const char *pattern, const char *type_code, struct new_result *out) {
    TRY(check_pattern(pattern));
    struct new_result result = {.trace_fd = -1};
    struct error *error = make_directory(pattern, type_code, &result);
    if (!error)
        error = create_trace_file(&result);
    if (error) {
        result_discard(&result);
        new_result_deinit(&result);
        return error;
    }
    *out = result;
    return NULL;
}

void result_reserve(struct new_result *result) {
    AUTO(free) char *trace_path = path_in(result->path, RESULT_TRACE_FILE);
    AUTO(free) char *reservation = path_in(result->path, RESERVATION_FILE);
    close(MOVE_FD(result->trace_fd));
    rename(trace_path, reservation);
}

void result_unreserve(const struct new_result *result) {
    AUTO(free) char *reservation = path_in(result->path, RESERVATION_FILE);
    unlink(reservation);
}

enum occupant {
    OCCUPANT_NONE,
    OCCUPANT_OWN_JOB, /* which still lacks this rank */
    OCCUPANT_OTHER,
    OCCUPANT_OLD, /* from before this job can have begun */
};

static enum occupant find_occupant(const char *path, const struct result_claim *claim) {
    if (is_empty_directory(path)) /* asked first, as a head may come at any moment */
        return OCCUPANT_NONE;
    struct stat status;
    if (!stat_trace(path, &status))
        return OCCUPANT_OTHER;
    if (time(NULL) - status.st_mtime > claim->most_age_s)
        return OCCUPANT_OLD;
    if ((size_t)status.st_size != claim->head.size)
        return OCCUPANT_OTHER;
    AUTO(free) char *head_path = path_in(path, RESULT_TRACE_FILE);
    AUTO(free) char *part = result_part_path(path, claim->rank);
    AUTO(buffer) struct buffer head = {0};
    error_free(file_read(head_path, HEAD_SIZE_LIMIT, &head));
    return bytes_equal(buffer_bytes(&head), claim->head) && access(part, F_OK) != 0
               ? OCCUPANT_OWN_JOB
               : OCCUPANT_OTHER;
}

/* Of all who try, one gets its head in, and whole: a link never replaces a file, even over NFS. */
static struct error *offer_head(const char *path, struct bytes head, bool *is_taken) {
    AUTO(free) char *draft = path_in(path, PASSING_PREFIX "XXXXXX");
    AUTO(free) char *head_path = path_in(path, RESULT_TRACE_FILE);
    AUTO(fd) int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return creation_error(path);
    give_to_sudo_user(fd);
    struct error *error = file_write_all(fd, head, head_path);
    *is_taken = !error && close(MOVE_FD(fd)) == 0 && link(draft, head_path) == 0;
    if (!error && !*is_taken && errno != EEXIST)
        error = creation_error(path);
    unlink(draft);
    return error;
}

static bool is_reserved(const char *path) {
    AUTO(free) char *reservation = path_in(path, RESERVATION_FILE);
    return access(reservation, F_OK) == 0;
}

/* The lowest number that another rank of the job has taken or may be taking, or else the next. */
static unsigned long find_first_candidate(const char *folder, const char *pattern,
                                          const char *type_code, const struct result_claim *claim) {
    unsigned long next = NEXT_NUMBER;
    free(expand_path(folder, pattern, type_code, &next));
    unsigned long first = next;
    for (unsigned long number = next; number-- > 0 && next - number <= CREATE_ATTEMPTS;) {
        AUTO(free) char *path = expand_path(folder, pattern, type_code, &number);
        enum occupant occupant = find_occupant(path, claim);
        if (occupant == OCCUPANT_OLD)
            break;
        if (occupant != OCCUPANT_OTHER && !is_reserved(path))
            first = number;
    }
    return first;
}

struct error *result_join(const char *pattern, const char *type_code,
                          const struct result_claim *claim, char **out, bool *is_first) {
    TRY(check_pattern(pattern));
    AUTO(free) char *folder = parent_of(pattern);
    AUTO(free) char *name = last_part_of(pattern);
    bool is_numbered = strstr(name, "@@@") != NULL;
    TRY(make_parents(folder));
    unsigned long first = is_numbered ? find_first_candidate(folder, name, type_code, claim) : 0;
    for (unsigned long number = first;; number++) {
        AUTO(free) char *path = expand_path(folder, name, type_code, &number);
        if (mkdir(path, 0700) == 0) {
            AUTO(fd) int directory = open_directory(path);
            give_to_sudo_user(directory);
        } else if (errno != EEXIST) {
            return creation_error(path);
        } else if (is_numbered && is_reserved(path)) {
            continue;
        }
        *is_first = false;
        if (is_empty_directory(path))
            TRY(offer_head(path, claim->head, is_first));
        if (*is_first || find_occupant(path, claim) == OCCUPANT_OWN_JOB) {
            *out = MOVE(path);
            return NULL;
        }
        if (!is_numbered || number - first > 2ul * CREATE_ATTEMPTS)
            return taken_error(path);
    }
}

void result_discard(struct new_result *result) {
    if (result->trace_fd >= 0) {
        AUTO(free) char *trace_path = path_in(result->path, RESULT_TRACE_FILE);
        unlink(trace_path);
    }
    if (result->made_directory)
        rmdir(result->path);
}

void new_result_deinit(struct new_result *result) {
    if (result->path)
        auto_fd(&result->trace_fd);
    free(result->path);
    *result = (struct new_result){0};
}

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
