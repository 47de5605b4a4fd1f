/* Finding and reading the source files that a module was compiled from. */
#pragma once

#include "binary/resolution.h"

enum { SOURCE_SIZE_LIMIT = 16 << 20 };

/* Each part is relative to those before it unless it is absolute. The caller frees the path,
 * which has no "." or ".." inside. */
char *source_path_join(const char *unit_directory, const char *directory, const char *name);

/* Reads the text of each file that is not yet SOURCE_FOUND: at its own path, with the rights of the
 * module's user; in `folders`, by ever shorter ends of that path; and if the path is relative, from
 * the module's folder, with those rights again. */
void source_read_all(struct resolution *resolution, const struct record_module *module,
                     const char *const *folders, size_t folder_count);
