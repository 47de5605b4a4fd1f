#include "collect/runtimes/jit/growing_file.h"

#include "base/macros.h"
#include "collect/process/held_file.h"

#include <fcntl.h>

enum { CHUNK_SIZE = 1 << 20 };

void growing_file_deinit(struct growing_file *file) {
    if (file->name)
        auto_fd(&file->folder_fd);
    free(file->name);
    buffer_deinit(&file->unread);
}

static void read_tail(int fd, uint64_t offset, uint8_t *out, size_t capacity) {
    size_t size = MIN(offset, capacity);
    memset(out, 0, capacity);
    if (pread(fd, out, size, (off_t)(offset - size)) < 0)
        memset(out, 0, capacity);
}

static bool has_changed(const struct growing_file *file, const struct stat *status) {
    return status->st_ino != file->seen.st_ino || (uint64_t)status->st_size != file->offset ||
           held_file_modified_ns(status) != held_file_modified_ns(&file->seen);
}

bool growing_file_read(struct growing_file *file) {
    struct stat status;
    if (!file->name || fstatat(file->folder_fd, file->name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode) || !has_changed(file, &status))
        return false;
    bool is_stale = held_file_modified_ns(&status) < file->start_ns;
    file->is_foreign = status.st_uid != file->uid && !is_stale;
    AUTO(fd) int fd =
        openat(file->folder_fd, file->name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != file->uid)
        return false;
    uint8_t tail[sizeof file->tail];
    read_tail(fd, file->offset, tail, sizeof tail);
    if (status.st_ino != file->seen.st_ino || memcmp(tail, file->tail, sizeof tail) != 0) {
        file->offset = file->unread.size = 0;
        file->is_new = true;
    }
    file->seen = status;
    file->changed_ns = held_file_modified_ns(&status);
    /* What an earlier process left is passed over, also if this one then appends to it. */
    ssize_t size = is_stale ? 0
                            : pread(fd, buffer_reserve(&file->unread, CHUNK_SIZE), CHUNK_SIZE,
                                    (off_t)file->offset);
    size = MAX(size, 0);
    file->unread.size += size;
    file->offset = is_stale ? (uint64_t)status.st_size : file->offset + size;
    read_tail(fd, file->offset, file->tail, sizeof file->tail);
    file->is_in_use |= size > 0;
    return size > 0;
}

void growing_file_consume(struct growing_file *file, size_t size) {
    file->unread.size -= size;
    if (size > 0)
        memmove(file->unread.data, file->unread.data + size, file->unread.size);
}
