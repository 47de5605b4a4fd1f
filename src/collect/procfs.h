/* What /proc says of a live process. Any of it can fail, since the process may end meanwhile. */
#pragma once

#include "collect/held_file.h"

/* The text after "KEY:" or "KEY=" at the start of a line, without the blanks and quotes around
 * it, for the caller to free. NULL if there is no such line, or no `text`. */
char *procfs_field(const char *text, const char *key);

/* The ids that the process opens files with. */
bool procfs_read_owner(pid_t pid, uint32_t *uid, uint32_t *gid);

/* For the caller to free; NULL if the thread is gone. */
char *procfs_read_name(pid_t pid, pid_t tid);

/* Calls `visit` for each executable mapping. */
void procfs_visit_code(pid_t pid, void (*visit)(void *context, const struct mapping *mapping),
                       void *context);
