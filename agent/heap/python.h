/* Counts CPython's objects one by one, in place of the pools that they lie in. */
#pragma once

/* Once, before the interpreter starts. It does nothing in a program without one. */
void python_hook_allocators(void);
