/* Finds the access to memory that a sample was waiting for, and its address. An interrupt is taken
 * once the oldest instruction has finished, so that is the one before the sample's. */
#pragma once

#include "decode/stall/roadmap.h"

/* A thread, as a sample caught it. */
struct moment {
    const uint64_t *registers; /* by DWARF's numbers: the general ones, then the program counter */
    uint64_t flags;            /* 0 if they are not known */
    uint64_t stack_address;
    struct bytes stack; /* a copy of the part at that address; it may be empty */
    /* Optional: reads the process's memory as it is now, some milliseconds later. */
    bool (*read_late)(void *context, uint64_t address, void *out, size_t size);
    void *context;
    bool is_watched;     /* a watchpoint caught it at a write, so it came by no jump */
    bool fuses_branches; /* the CPU takes no interrupt between a comparison and its branch */
};

enum stall_address {
    STALL_CERTAIN,
    STALL_THREAD_LOCAL, /* it counts from the thread pointer */
    STALL_ESTIMATED,    /* where the same instruction goes a little later; or a prefetch's */
    STALL_UNKNOWN,
};

struct stall {
    uint64_t instruction; /* link-time */
    uint64_t address;
    uint64_t stride; /* how far a register moves the address on, close by; or 0 */
    enum stall_address kind;
    bool lacks_index; /* the pointer is known, but not all that was added to it */
    bool is_at_sample;
    uint8_t width, touch; /* as in struct memory_operand */
};

/* `index` is the instruction that the sample shows. False if it waited for no access, or for none
 * that is certain. A function's own slots on the stack and its constants do not count. */
bool stall_find(struct roadmap *roadmap, uint32_t index, const struct moment *moment,
                struct stall *out);
