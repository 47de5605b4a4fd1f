#include "base/file.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { READ_SIZE = 1 << 16, TEXT_SIZE_LIMIT = 64 << 20 };

static struct error *open_regular(const char *path, int *fd, size_t *size) {
    struct stat status;
    /* Opening a device can have effects of its own, so look first. */
    if (stat(path, &status) != 0)
        return error_from_errno("cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return error_new(ERROR_FORMAT, "%s is not a regular file", path);
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (*fd < 0 || fstat(*fd, &status) != 0)
        return error_from_errno("cannot open %s", path);
    *size = status.st_size;
    return NULL;
}

struct error *file_read(const char *path, size_t size_limit, struct buffer *out) {
    AUTO(fd) int fd = -1;
    size_t stated_size = 0, start = out->size;
    TRY(open_regular(path, &fd, &stated_size));
    while (MAX(stated_size, out->size - start) <= size_limit) {
        ssize_t size = read(fd, buffer_reserve(out, READ_SIZE), READ_SIZE);
        if (size == 0)
            return NULL;
        if (size < 0 && errno != EINTR)
            return error_from_errno("cannot read %s", path);
        out->size += MAX(size, 0);
    }
    return error_new(ERROR_FORMAT, "%s is larger than the limit of %zu bytes", path, size_limit);
}

char *file_read_text(const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    AUTO(free) char *path = string_vformat(path_format, arguments);
    va_end(arguments);
    AUTO(buffer) struct buffer text = {0};
    AUTO(error) struct error *error = file_read(path, TEXT_SIZE_LIMIT, &text);
    if (error)
        return NULL;
    while (text.size > 0 && isspace(text.data[text.size - 1]))
        text.size--;
    return memory_copy(text.data, text.size);
}

long file_read_number(const char *path, long otherwise) {
    AUTO(free) char *text = file_read_text("%s", path);
    char *end = text;
    long number = text ? strtol(text, &end, 10) : 0;
    return end == text ? otherwise : number;
}

struct error *file_write_all(int fd, struct bytes bytes, const char *name) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t size = write(fd, bytes.data + done, bytes.size - done);
        if (size < 0 && errno != EINTR)
            return error_from_errno("cannot write %s", name);
        done += MAX(size, 0);
    }
    return NULL;
}

struct error *file_view_open(const char *path, struct file_view *out) {
    AUTO(fd) int fd = -1;
    size_t size = 0;
    TRY(open_regular(path, &fd, &size));
    void *data = NULL;
    if (size > 0)
        data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (data == MAP_FAILED)
        return error_from_errno("cannot map %s", path);
    out->bytes = bytes_of(data, size);
    return NULL;
}

void file_view_deinit(struct file_view *view) {
    if (view->bytes.data)
        munmap((void *)view->bytes.data, view->bytes.size);
    *view = (struct file_view){0};
}
