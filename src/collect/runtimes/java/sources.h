/* Finds the source files of a JVM's classes, which know only their package and their file's name.
 */
#pragma once

#include "base/interner.h"

#include <sys/types.h>

struct java_sources {
    VECTOR(char *) roots; /* folders that may hold packages, the likeliest first */
    struct interner files;
    VECTOR(char *) paths; /* by file id, from 1 */
};

/* Looks around the process's working folder and the entries of its class path. */
void java_sources_init(struct java_sources *sources, pid_t pid);
void java_sources_deinit(struct java_sources *sources);

/* The path of a file such as pkg/Class.java; as it is if no root has it. NULL for NULL. */
const char *java_sources_find(struct java_sources *sources, const char *file);
