/* Finds and describes a process that is running already. */
#pragma once

#include "collect/process/tasks.h"

/* The one process of that name. Attune and its ancestors, such as `sudo`, are no candidates. */
struct error *running_find(const char *name, pid_t *out) MUST_USE;

/* An error unless `pid` is a live process that we may look into. */
struct error *running_check(pid_t pid) MUST_USE;

/* Its command line, up to a NULL. */
char *const *running_argv(pid_t pid, struct arena *arena);

/* Makes its threads and code known, so that its binaries are held from now on. */
void running_introduce(struct tasks *tasks, pid_t pid);
