/* How a runtime's reader gets at a process's memory, and what the user is told where it may not. */
#pragma once

#include "collect/source.h"
#include "runtime/memory.h"

/* One for each runtime of a collection, which warns once. */
struct access_policy {
    struct session *session;
    const char *missing; /* from the stacks, as "Java methods" */
    const char *way_out; /* optional: to the usual hint, it adds ", or " and this */
    bool has_warned;
};

struct access {
    struct access_policy *policy; /* NULL if another reader of the process does the warning */
    pid_t pid;
    bool was_refused;
};

/* `access` must stay where it is. */
struct runtime_memory access_memory(struct access *access);
