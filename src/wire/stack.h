/* How a thread in the target sends a stack that it has unwound itself. */
#pragma once

#include "unwind/abi.h"
#include "wire/channel.h"

enum {
    STACK_MAX_MODULES = 256,    /* that a thread remembers */
    STACK_MAX_CODES = 1 << 12,  /* likewise, of Python's code objects */
    STACK_MAX_FRAMES = 1 << 16, /* native ones, and as many of Python's */
    STACK_MAX_COPY_SIZE = 2 << 20,
    STACK_BYTES_SIZE = WIRE_MAX_PAYLOAD - 32, /* so that two fit in a block */
};

enum stack_message {
    STACK_MODULE = 1, /* struct stack_module */
    STACK_FRAMES,     /* 64-bit frames of the next stack, innermost first */
    STACK_LINES,      /* more bytes of the next code object's line table */
    STACK_CODE,       /* struct stack_code */
    STACK_COPY,       /* struct stack_copy, after the frames of a walk that fell short */
    STACK_BYTES,      /* the next part of that stack, from its stack pointer upwards */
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

/* The collector walks the copy, and then drops it. */
struct stack_copy {
    uint64_t registers[UNWIND_REGISTER_COUNT]; /* by DWARF's numbers */
    uint64_t known;                            /* a bit for each */
    uint32_t is_at_call;                       /* the pc is a return address less 1 */
    uint32_t met_generated_code;               /* so the thread's own walk may have missed frames */
};

/* From now on the thread's Python frames mean this code object by `slot`. Its name and its file
 * follow, each with a NUL. */
struct stack_code {
    uint32_t slot; /* from 0 */
    uint32_t minor_version, first_line, line_table_size;
};

/* A frame is a module's slot above a file offset; with slot 0, an address; and with
 * STACK_PYTHON_SLOT, a code object's slot above the offset of an instruction. */
enum { STACK_SLOT_SHIFT = 48, STACK_PYTHON_SLOT = STACK_MAX_MODULES, STACK_CODE_SHIFT = 32 };

/* Stands for the native frames that could not be followed, inside Python frames that are known. */
#define STACK_GAP UINT64_MAX
