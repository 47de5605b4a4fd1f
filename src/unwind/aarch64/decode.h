/* Decodes an aarch64 instruction as far as unwinding needs: where control goes, and what becomes of
 * the frame pointer, the link register and the stack pointer. */
#pragma once

#include "unwind/aarch64/registers.h"
#include "unwind/elf_image.h"

enum { A64_SIZE = 4, A64_NO_REGISTER = 0xff };

enum a64_operation {
    A64_INVALID, /* also an instruction that traps */
    A64_OTHER,   /* `first` and `second` get values that we do not follow */
    A64_MOVE,    /* first = base + offset */
    A64_LOAD,    /* first = [base + offset], second = the next word; then base += step */
    A64_STORE,   /* likewise */
    A64_CALL,    /* this and the next two go to the instruction's own address + offset */
    A64_JUMP,
    A64_BRANCH,
    A64_CALL_INDIRECT,
    A64_JUMP_INDIRECT, /* this and the next go to the address in `base` */
    A64_RETURN,
};

/* Registers have DWARF's numbers. The zero register is A64_NO_REGISTER, as is one that is absent.
 */
struct a64_instruction {
    uint8_t operation;
    uint8_t first, second, base;
    int32_t offset, step;
};

struct a64_instruction a64_decode(uint32_t word);

/* The instruction at a link-time address; 0, which is none, if the file holds nothing there. */
uint32_t a64_word_at(const struct elf_image *image, uint64_t address);

static inline struct a64_instruction a64_decode_at(const struct elf_image *image,
                                                   uint64_t address) {
    return a64_decode(a64_word_at(image, address));
}

/* Whether the instruction is the last of a linker's stub, which leads on to another function. */
bool a64_ends_stub(const struct elf_image *image, uint64_t address);
