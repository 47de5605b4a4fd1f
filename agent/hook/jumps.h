/* The hooks of longjmp and its kin, for a library that links jumps.c. A signal handler may jump out
 * of a hook, whose thread would then stay busy, and unheard, for good. */
#pragma once

#include "hook/hook.h"

/* Two stack pointers. */
struct hook_jump {
    uintptr_t from, to;
};

/* The differences wrap, which makes this right for a handler on a stack of its own too. */
static inline bool hook_jump_leaves(struct hook_jump jump, uintptr_t frame) {
    return frame && frame - jump.from < jump.to - jump.from;
}

/* The library defines it. It runs before each jump, once any hook that is left has been left. */
void hook_jumping(struct hook_jump jump);
