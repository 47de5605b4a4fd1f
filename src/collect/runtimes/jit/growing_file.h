/* A file that a process writes while we read it. Only what that process can have written is
 * taken: the file is its owner's, and changed after it started. */
#pragma once

#include "base/buffer.h"

#include <sys/stat.h>

/* Starts with the first four members. */
struct growing_file {
    int folder_fd;
    char *name;
    uint32_t uid;
    uint64_t start_ns; /* of the process, since 1970 */

    struct buffer unread; /* the reader takes from its front, with `growing_file_consume` */
    uint64_t changed_ns;  /* since 1970 */
    bool is_new;          /* it was written anew; for the reader to clear */
    bool is_in_use, is_foreign;

    /* Private. */
    struct stat seen;
    uint64_t offset;
    uint8_t tail[64]; /* what lay before the offset */
};

void growing_file_deinit(struct growing_file *file);

/* Adds up to 1 MiB to `unread`. False if there was nothing new. */
bool growing_file_read(struct growing_file *file);

void growing_file_consume(struct growing_file *file, size_t size);
