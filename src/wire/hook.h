/* The messages that all libraries of hooks have in common. Their own follow HOOK_MESSAGE_END, and
 * name a stack by the slot that the same thread last put it in, or by 0 if they have none. */
#pragma once

#include "wire/stack.h"

enum { HOOK_STACK_SLOTS = 256 };

enum hook_message {
    HOOK_STACK = STACK_MESSAGE_END, /* struct hook_stack, after its frames */
    HOOK_THREAD_END,                /* the 64-bit clock */
    HOOK_MESSAGE_END,
};

struct hook_stack {
    uint64_t clock_ns;
    uint32_t slot; /* from 1 to HOOK_STACK_SLOTS */
    uint32_t frame_count;
    uint32_t is_complete;
};
