/* A program's own seccomp filter may kill it for any call that it does not make itself. So the
 * library stops for good, in the process and its descendants, just before it installs one. */
#pragma once

#include <stdbool.h>

/* From then on the library makes no system call of its own. */
bool sandbox_is_entered(void);

/* For `retire`, which may need that to be so before it returns. */
void sandbox_enter(void);

/* The hook of `syscall`, for a library that has its own to pass calls on to. */
long sandbox_syscall(long number, long a, long b, long c, long d, long e, long f);
