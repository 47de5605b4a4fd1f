/* How a thread in the target sends a stack that it has unwound itself. */
#pragma once

#include "wire/channel.h"

enum {
    STACK_MAX_MODULES = 256, /* that a thread remembers */
    STACK_MAX_FRAMES = 1 << 16,
};

enum stack_message {
    STACK_MODULE = 1, /* struct stack_module */
    STACK_FRAMES,     /* 64-bit frames of the next stack, innermost first */
    STACK_MESSAGE_END,
};

/* From now on the thread's frames mean this file by `slot`. */
struct stack_module {
    uint32_t slot; /* from 1; slot 1 is the program */
    uint32_t build_id_size;
    uint8_t build_id[64];
    uint64_t begin, end, offset; /* of its code */
    uint64_t inode;
    char path[];
};

/* A frame is a module's slot above a file offset; with slot 0, an address. */
enum { STACK_SLOT_SHIFT = 48 };
