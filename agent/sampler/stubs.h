/* What the signal handler needs in assembly. */
#pragma once

/* Unwinders know a signal frame by exactly its instructions. */
__attribute__((visibility("hidden"))) void return_from_signal(void);

/* Calls `function(first, second)` with the stack pointer at `top`. */
__attribute__((visibility("hidden"))) void call_on_stack(void *first, void *second, void *function,
                                                         void *top);
