/* Writes a JVM's code and methods to the trace, when a stack first passes through them. */
#pragma once

#include "collect/runtimes/java/cache.h"
#include "collect/runtimes/java/sources.h"

#define JAVA_CODE_MODULE "[Java code]"
#define JAVA_STUBS_MODULE "[Java stubs]"

struct java_names {
    struct managed *managed;
    struct java_cache *cache;
    struct java_sources sources;
    uint32_t uid, gid;
};

/* Its module is 0 if the code's method cannot be read. */
struct managed_site java_site_of_code(struct java_names *names, struct java_code *code,
                                      uint64_t clock_ns);

struct managed_site java_site_of_method(struct java_names *names, struct java_method *method);
