/* Tasks, which nest on a thread's stack or on a fiber's, or overlap under ids of their own. */
#pragma once

#include "process.h"

/* Adds a line of metadata to the overlapped task `id`, or else to the caller's innermost task.
 * False if there is none. */
bool tasks_add_details(struct thread *thread, struct name *domain, struct itt_id id,
                       const char *line);
