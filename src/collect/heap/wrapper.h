/* A function such as `void *make(void) { return malloc(64); }` jumps to malloc, and so is in no
 * stack. The call before the return address still leads to it. */
#pragma once

#include "collect/source.h"

/* The stack with that function's entry as one more frame; as it is if the call was to a stub. */
uint32_t wrapper_restore(struct session *session, uint32_t stack);
