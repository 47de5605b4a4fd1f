/* Finds binaries and debug files. A file is given out only if it is proven to be the right one:
 * by build id, else by checksum, or by size and date. Threads may share a search. */
#pragma once

#include "binary/elf_file.h"
#include "trace/record.h"

struct file_search;

/* Lists the ELF files in `folders` and below them. A folder need not exist. */
struct error *file_search_new(const char *const *folders, size_t folder_count,
                              bool asks_debuginfod_for_all, struct file_search **out) MUST_USE;
void file_search_free(struct file_search *search);
DEFINE_AUTO_FREE(file_search)

/* The file that the module was mapped from. The error says why the one at its path is not it. */
struct error *file_search_binary(struct file_search *search, const struct record_module *module,
                                 struct elf_file **out) MUST_USE;

/* The module's separate debug file, or NULL. `binary` is NULL if it was not found. */
struct elf_file *file_search_debug(struct file_search *search, const struct record_module *module,
                                   const struct elf_file *binary);

/* The file of shared entries that `debug` names, or NULL. */
struct elf_file *file_search_shared(struct file_search *search, const struct record_module *module,
                                    const struct elf_file *debug, const char *path,
                                    struct bytes build_id);
