/* A result's copies of whole binaries and debug files, a folder for each module. Only a file that
 * is proven to be the module's goes in. */
#pragma once

#include "base/file.h"
#include "base/vector.h"
#include "binary/file_search.h"

#define ARCHIVE_FOLDER "binaries"
#define ARCHIVE_KERNEL_NAMES "kallsyms" /* of another machine, in the kernel module's folder */

struct archive_log {
    size_t file_count;
    uint64_t size_bytes;
    VECTOR(struct error *) misses; /* why a module's binary was left out */
};

void archive_log_deinit(struct archive_log *log);
DEFINE_AUTO_DEINIT(archive_log)

/* Fails only if a file cannot be written. */
struct error *archive_add_module(const char *result_path, const struct record_module *module,
                                 struct file_search *search, struct archive_log *log) MUST_USE;

/* Puts in a file that the caller vouches for. `name` has no slash. */
struct error *archive_store(const char *result_path, const struct record_module *module,
                            const char *name, bool is_debug, struct bytes file) MUST_USE;

/* The copy of a binary that has no build id, or an empty view. A search finds the others, but
 * knows this kind by a date that copying the result loses. For the kernel, its list of names. */
struct file_view archive_open_binary(const char *result_path, const struct record_module *module);
