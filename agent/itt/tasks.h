/* Tasks, which nest on a thread's stack or on a fiber's, or overlap under ids of their own. */
#pragma once

#include "table.h"

/* Tells of a task or frame that has begun, in case its end never comes. Under the lock. */
void tasks_announce_begin(struct thread *thread, enum itt_message kind, struct name *domain,
                          struct entry *entry);

/* Adds a line of metadata to the overlapped task `id`, or else to the caller's innermost task.
 * False if there is none. */
bool tasks_add_details(struct thread *thread, struct name *domain, struct itt_id id,
                       const char *line);
