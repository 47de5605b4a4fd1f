/* Whole-file reads and writes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends a regular file, which includes those of /proc and /sys, to `out`. Refuses anything
 * else, so a path from a target cannot block on a pipe, and a file above `size_limit`. */
struct error *file_read(const char *path, size_t size_limit, struct buffer *out) MUST_USE;

/* A short file's text without trailing white space, for the caller to free; NULL if unreadable. */
char *file_read_text(const char *path_format, ...) PRINTF_LIKE(1);

/* The number that a file of /proc or /sys holds, or `otherwise`. */
long file_read_number(const char *path, long otherwise);

/* `name` is for the error message. */
struct error *file_write_all(int fd, struct bytes bytes, const char *name) MUST_USE;

/* A private, copy-on-write view of a regular file. It holds no descriptor. */
struct file_view {
    struct bytes bytes;
};

struct error *file_view_open(const char *path, struct file_view *out) MUST_USE;
void file_view_deinit(struct file_view *view);
DEFINE_AUTO_DEINIT(file_view)
