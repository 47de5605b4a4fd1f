/* A binary that a process mapped, found and kept as it was at that moment.
 *
 * By the time a mapping is reported, its path may name another file or none: the process may live
 * in another mount namespace, have ended, or have deleted the file. A held file is always checked
 * to be the one that was mapped, and uses no descriptor. */
#pragma once

#include "base/file.h"
#include "unwind/elf_image.h"

#include <sys/stat.h>

/* An executable mapping, as the kernel reports it. */
struct mapping {
    uint64_t begin, end, offset;
    const char *path;      /* within the process's own root; or "[vdso]", "//anon" and the like */
    struct bytes build_id; /* the file's identity if known, else `inode` is */
    uint64_t inode;
    uint64_t clock_ns;           /* when it was made; 0 if that is unknown */
    uint64_t device, generation; /* of the inode; each 0 if unknown */
};

struct held_file {
    struct elf_image image;
    struct stat status;

    /* Private. */
    struct file_view view;
    void *copy;
};

/* From now on, reading a held file that has since been cut short gives zeros, not SIGBUS. */
void held_file_survive_truncation(void);

/* Looks through the root of `pid`, then that of `parent_pid`, then ours. A small file outside the
 * system's folders is copied, at the cost of `*copy_budget`, because it may be overwritten in
 * place. False if the file is gone or is not ELF. */
bool held_file_open(struct held_file *file, const struct mapping *mapping, pid_t pid,
                    pid_t parent_pid, size_t *copy_budget);

/* Looks at `path` alone, and makes no copy. */
bool held_file_open_at(struct held_file *file, const char *path, const struct mapping *mapping);
void held_file_deinit(struct held_file *file);

/* Whether the bytes that we see have changed, since the file at `path` was written in place. */
bool held_file_was_overwritten(const struct held_file *file, const char *path);

static inline uint64_t held_file_modified_ns(const struct stat *status) {
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
}
