/* What making a result and finding one share. */
#pragma once

#include "base/memory.h"
#include "trace/result.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

static inline void auto_directory(DIR **directory) {
    if (*directory)
        closedir(*directory);
}

static inline char *parent_of(const char *path) {
    AUTO(free) char *copy = string_copy(path);
    return string_copy(dirname(copy));
}

static inline char *last_part_of(const char *path) {
    AUTO(free) char *copy = string_copy(path);
    return string_copy(basename(copy));
}

static inline char *path_in(const char *folder, const char *name) {
    return strcmp(folder, ".") == 0 ? string_copy(name) : string_format("%s/%s", folder, name);
}

static inline bool stat_trace(const char *path, struct stat *status) {
    AUTO(free) char *trace_path = path_in(path, RESULT_TRACE_FILE);
    return stat(trace_path, status) == 0 && S_ISREG(status->st_mode);
}

/* Best effort: a file system without owners still gives a usable result. */
static inline void give_to(int fd, uid_t uid, gid_t gid) {
    if (geteuid() == 0 && fchown(fd, uid, gid) != 0)
        return;
}

static inline int open_directory(const char *path) {
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}
