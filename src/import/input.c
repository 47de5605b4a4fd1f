#include "import/input.h"

#include "base/file.h"
#include "base/memory.h"
#include "collect/process/held_file.h"

#include <errno.h>
#include <fcntl.h>

enum { READ_SIZE = 256 << 10 };

struct error *input_open(const char *path, struct input *out) {
    bool is_standard = strcmp(path, "-") == 0;
    const char *name = is_standard ? "standard input" : path;
    AUTO(fd) int fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_hint(error_from_errno("cannot open %s", name),
                          "name a file that you may read, or - for standard input");
    if (S_ISDIR(status.st_mode))
        return error_hint(error_new(ERROR_FORMAT, "%s is a directory", name),
                          "name a file; `perf inject -i DIR -o FILE` makes one of what "
                          "`perf record --threads` wrote");
    if (isatty(fd))
        return error_hint(error_new(ERROR_USAGE, "%s is a terminal", name),
                          "name a file, or pipe one in: perf record -o - ./app | attune import -");
    bool is_file = S_ISREG(status.st_mode);
    *out = (struct input){name, fd, is_file, status.st_size,
                          is_file ? held_file_modified_ns(&status) : UINT64_MAX};
    fd = -1;
    return NULL;
}

void input_deinit(struct input *input) {
    if (input->name)
        close(input->fd);
    buffer_deinit(&input->window);
}

static bool read_more(struct input *input) {
    struct buffer *window = &input->window;
    if (input->used > 0) {
        window->size -= input->used;
        memmove(window->data, window->data + input->used, window->size);
        input->used = 0;
    }
    uint8_t *room = buffer_reserve(window, READ_SIZE);
    ssize_t size = TEMP_FAILURE_RETRY(
        input->is_seekable ? pread(input->fd, room, READ_SIZE, input->offset + window->size)
                           : read(input->fd, room, READ_SIZE));
    if (size < 0)
        input->read_errno = errno;
    window->size += MAX(size, 0);
    return size > 0;
}

struct bytes input_peek(struct input *input, size_t size) {
    while (input->window.size - input->used < size && read_more(input))
        continue;
    return bytes_slice(buffer_bytes(&input->window), input->used,
                       MIN(size, input->window.size - input->used));
}

bool input_skip(struct input *input, uint64_t size) {
    if (input->is_seekable && size > input->window.size - input->used) {
        bool is_there = size <= input->size - MIN(input->offset, input->size);
        input_seek(input, is_there ? input->offset + size : input->size);
        return is_there;
    }
    while (size > 0) {
        size_t step = input_peek(input, MIN(size, READ_SIZE)).size;
        if (step == 0)
            return false;
        input->used += step;
        input->offset += step;
        size -= step;
    }
    return true;
}

void input_seek(struct input *input, uint64_t offset) {
    input->offset = MIN(offset, input->size);
    input->window.size = input->used = 0;
}

struct error *input_make_seekable(struct input *input, const char *folder) {
    if (input->is_seekable)
        return NULL;
    AUTO(fd) int copy = -1;
    TRY(scratch_file_open(folder, &copy));
    for (struct bytes part; (part = input_peek(input, READ_SIZE)).size > 0;
         input_skip(input, part.size))
        TRY(file_write_all(copy, part, folder));
    int drained = input->fd;
    input->fd = copy;
    copy = drained;
    input->is_seekable = true;
    input->size = input->offset;
    input_seek(input, 0);
    return NULL;
}

struct error *scratch_file_open(const char *folder, int *fd) {
    AUTO(free) char *path = string_format("%s/scratch-XXXXXX", folder);
    int made = mkostemp(path, O_CLOEXEC);
    if (made < 0)
        return error_from_errno("cannot make a file in %s", folder);
    unlink(path);
    *fd = made;
    return NULL;
}
