/* How a hook reaches the function that it stands in for. */
#pragma once

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

/* As dlsym with RTLD_NEXT, or dlvsym if there is a version. Before glibc 2.34 the function may be
 * in a part of glibc that came with dlopen, and that is searched too. */
void *next_lookup(const char *name, const char *version);

static inline void *next_function(void *_Atomic *remembered, const char *name) {
    void *function = atomic_load_explicit(remembered, memory_order_relaxed);
    if (!function)
        *remembered = function = next_lookup(name, NULL);
    return function;
}

/* DECLARE_NEXT(execve) once in a file, then NEXT(execve)(path, argv, envp). The first use calls
 * dlsym, so a hook that may run in a signal handler or after vfork has its constructor use it. */
#define DECLARE_NEXT(name) static void *_Atomic next_##name
#define NEXT(name) ((__typeof__(name) *)next_function(&next_##name, #name))
