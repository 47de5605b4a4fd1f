/* Decodes an x86-64 instruction as far as unwinding needs: its length, where control goes, and what
 * it does to the stack and to registers that may hold a stack address. Registers have DWARF's
 * numbers. */
#pragma once

#include "unwind/x86_64/encoding.h"

enum operation {
    OPERATION_INVALID, /* also an instruction that traps */
    OPERATION_OTHER,
    OPERATION_NOP,
    OPERATION_CLOBBER,  /* `target` gets a value that we do not follow */
    OPERATION_MOVE,     /* target = source + offset */
    OPERATION_EXCHANGE, /* of target and source */
    OPERATION_LOAD,     /* target = [source + offset] */
    OPERATION_STORE,    /* [target + offset] = source */
    OPERATION_PUSH,     /* source, which may be NO_REGISTER */
    OPERATION_POP,      /* target, likewise */
    OPERATION_LEAVE,
    OPERATION_CALL, /* this and the next two go to the instruction's end + offset */
    OPERATION_JUMP,
    OPERATION_BRANCH,
    OPERATION_CALL_INDIRECT,
    OPERATION_JUMP_INDIRECT,
    OPERATION_JUMP_IMPORTED, /* through a slot at a fixed address, as in a PLT */
    OPERATION_RETURN,
};

struct instruction {
    uint8_t operation;
    uint8_t size; /* 0 if it cannot be decoded */
    uint8_t target, source;
    int32_t offset;
};

struct instruction x86_decode(struct bytes code);

static inline struct instruction x86_decode_at(const struct elf_image *image, uint64_t address) {
    return x86_decode(elf_image_bytes_at(image, address));
}

/* The call that ends at a link-time address, or else OPERATION_INVALID. */
struct instruction x86_call_before(const struct elf_image *image, uint64_t address);
