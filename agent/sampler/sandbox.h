/* A program's own seccomp filter may kill it for any call that it does not make itself. So sampling
 * ends for good, in the process and its descendants, just before it installs one. */
#pragma once

#include <stdbool.h>

/* From then on the library makes no system call of its own. */
bool sandbox_is_entered(void);
