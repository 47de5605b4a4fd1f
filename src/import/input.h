/* A file or a pipe, read through a small window so that its size costs no memory. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct input {
    const char *name; /* for messages */
    int fd;
    bool is_seekable; /* then `size` holds */
    uint64_t size;
    uint64_t modified_ns; /* nothing in it was recorded later */
    uint64_t offset;      /* of the next byte */
    int read_errno;       /* of a read that failed, which ends the input */

    /* Private. */
    struct buffer window;
    size_t used; /* of the window */
};

/* "-" is standard input. Borrows `path`. */
struct error *input_open(const char *path, struct input *out) MUST_USE;
void input_deinit(struct input *input);
DEFINE_AUTO_DEINIT(input)

/* The next `size` bytes, or all that are left. Valid until the next peek, skip or seek. */
struct bytes input_peek(struct input *input, size_t size);

/* False if the input ends first. Bytes that were peeked at stay valid. */
bool input_skip(struct input *input, uint64_t size);

/* Copies a pipe, of which nothing has been skipped, to a scratch file in `folder`. */
struct error *input_make_seekable(struct input *input, const char *folder) MUST_USE;
void input_seek(struct input *input, uint64_t offset);

/* A file in `folder` that has no name, and so goes when it is closed. */
struct error *scratch_file_open(const char *folder, int *fd) MUST_USE;
