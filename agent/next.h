/* How a hook reaches the function that it stands in for. */
#pragma once

#include <dlfcn.h>

/* DECLARE_NEXT(execve) once in a file, then NEXT(execve)(path, argv, envp). The first use calls
 * dlsym, so a hook that may run in a signal handler or after vfork has its constructor use it. */
#define DECLARE_NEXT(name) static __typeof__(name) *_Atomic next_##name
#define NEXT(name) (next_##name ?: (next_##name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)))
