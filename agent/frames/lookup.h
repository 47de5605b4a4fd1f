/* How a program comes by the hooks of GLX and EGL: by linking, through dlsym, or through a
 * GetProcAddress.
 *
 * A process may have several functions of one name, of which one calls another: libGL's and
 * libGLX's, or those of a translator and of the system. So a hook comes in several copies, and each
 * stands for one function for good. Copy 0 is the exported one. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

enum { LOOKUP_COPY_COUNT = 4 };

struct original {
    void *_Atomic function;
    void *_Atomic library; /* a handle, which keeps it loaded; NULL if there is none */
};

struct entry_point {
    const char *name;
    void *copies[LOOKUP_COPY_COUNT];
    struct original originals[LOOKUP_COPY_COUNT];
};

/* The hooks define it. It ends with a NULL. */
extern struct entry_point *const entry_points[];

/* What a copy stands for. Its function is NULL if the process has none of that name. */
const struct original *lookup_original(struct entry_point *entry, size_t copy);

/* What to give a program that asked for `name` and would get `function`. */
void *lookup_substitute(const char *name, void *function);

/* Another function of the same library or of the system's, and never a hook; or NULL. */
void *lookup_beside(const struct original *original, const char *name);

/* For the hook of dlsym: the function that is to answer. */
typedef void *lookup_function(void *handle, const char *name);
lookup_function *lookup_route(void *handle, const char *name);
