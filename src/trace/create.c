/* Makes a result, alone or together with the other ranks of a job. */
#include "base/file.h"
#include "trace/folder.h"

#include <errno.h>
#include <limits.h>
#include <sys/file.h>
#include <time.h>

enum { CREATE_ATTEMPTS = 1000, HEAD_SIZE_LIMIT = 1 << 20 };

/* Files that do not keep a folder from counting as empty. */
#define PASSING_PREFIX ".attune-"
#define RESERVATION_FILE PASSING_PREFIX "reserved"

static void give_to_sudo_user(int fd) {
    const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");
    if (uid && gid)
        give_to(fd, strtoul(uid, NULL, 10), strtoul(gid, NULL, 10));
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
