#include "base/draft.h"

#include "base/clock.h"
#include "base/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>

static int create_beside(struct draft *draft, mode_t mode) {
    AUTO(free) char *copy = string_copy(draft->path);
    const char *directory = dirname(copy);
    draft->draft_path = string_format("%s/.attune-%d-%" PRIu64, directory, getpid(),
                                      clock_read_ns(CLOCK_MONOTONIC));
    int fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (fd < 0) { /* as on NFS */
        fd = open(draft->draft_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        draft->has_name = fd >= 0;
    }
    return fd;
}

static int create_replacement(struct draft *draft, const struct stat *old) {
    int fd = access(draft->path, W_OK) == 0 ? create_beside(draft, 0600) : -1;
    if (fd >= 0) {
        /* What the old group could do is not handed to another. */
        bool has_old_group =
            fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0;
        fchmod(fd, old->st_mode & (has_old_group ? 0666 : 0606));
    }
    return fd;
}

struct error *draft_open(const char *path, mode_t mode, struct draft *out) {
    AUTO(draft) struct draft draft = {.path = realpath(path, NULL) ?: string_copy(path)};
    struct stat old;
    AUTO(fd) int fd = -1;
    if (stat(path, &old) != 0)
        fd = create_beside(&draft, mode);
    else if (S_ISREG(old.st_mode) && old.st_nlink > 0)
        fd = create_replacement(&draft, &old);
    else
        fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    draft.file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!draft.file)
        return error_from_errno("cannot write %s", path);
    fd = -1;
    *out = draft;
    draft = (struct draft){0};
    return NULL;
}

static bool move_into_place(struct draft *draft) {
    int fd = fileno(draft->file);
    if (fsync(fd) != 0) /* a network file system may report a full disk no sooner */
        return false;
    AUTO(free) char *link = string_format("/proc/self/fd/%d", fd);
    if (!draft->has_name &&
        linkat(AT_FDCWD, link, AT_FDCWD, draft->draft_path, AT_SYMLINK_FOLLOW) != 0)
        return false;
    draft->has_name = rename(draft->draft_path, draft->path) != 0;
    return !draft->has_name;
}

struct error *draft_commit(struct draft *draft) {
    if (fflush(draft->file) != 0 || ferror(draft->file) ||
        (draft->draft_path && !move_into_place(draft)))
        return error_from_errno("cannot write %s", draft->path);
    return NULL;
}

void draft_deinit(struct draft *draft) {
    if (draft->file)
        fclose(draft->file);
    if (draft->has_name)
        unlink(draft->draft_path);
    free(draft->path);
    free(draft->draft_path);
    *draft = (struct draft){0};
}
