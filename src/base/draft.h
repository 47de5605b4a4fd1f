/* A file that appears whole or not at all. Until it is committed, whatever is at its path stays as
 * it was. Where the file system has unnamed files, not even a killed writer leaves anything. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* A zeroed draft is closed. */
struct draft {
    FILE *file;
    char *path, *draft_path;
    bool has_name; /* it is at `draft_path` */
};

/* A new file gets `mode` less the umask; one that is replaced keeps its mode and owner. A symbolic
 * link is followed. A pipe or a device cannot be replaced, and is written directly. */
struct error *draft_open(const char *path, mode_t mode, struct draft *out) MUST_USE;

/* Fails if anything that was written did not arrive. */
struct error *draft_commit(struct draft *draft) MUST_USE;
void draft_deinit(struct draft *draft);
DEFINE_AUTO_DEINIT(draft)
