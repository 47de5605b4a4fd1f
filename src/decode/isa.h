/* Machine instructions, in terms that hold for every CPU. Each instruction set is one `struct isa`,
 * and nothing outside its file knows an opcode or a register. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

/* Contiguous code, at its link-time address. */
struct code_part {
    uint64_t address;
    struct bytes bytes;
};

static inline struct code_part code_after(struct code_part code, size_t size) {
    return (struct code_part){code.address + size,
                              bytes_of(code.bytes.data + size, code.bytes.size - size)};
}

enum transfer {
    TRANSFER_NONE,
    TRANSFER_CALL,
    TRANSFER_BRANCH, /* conditional */
    TRANSFER_JUMP,
    TRANSFER_COMPUTED_JUMP,
    TRANSFER_RETURN,
    TRANSFER_STOP, /* a trap, a call that never returns, or a byte that is no instruction */
};

struct instruction {
    uint64_t address;
    uint64_t target; /* of a direct call or jump, or else the data that it refers to; or 0 */
    const uint8_t *bytes;
    uint8_t size;
    enum transfer transfer : 8;
    bool is_direct : 1;       /* `target` is where it transfers to */
    bool may_be_constant : 1; /* `target` is an address only in code that cannot be moved */
    bool is_padding : 1;
    bool is_resumable : 1; /* an interrupt can stop it half done */
    bool pops_frame : 1;
    bool is_ordinary : 1; /* its work is at most to access memory */
};

typedef VECTOR(struct instruction) instruction_vector;

enum work_kind {
    WORK_OTHER,
    WORK_MEMORY,       /* any other load or store, but for those of the stack and of constants */
    WORK_SCALAR_FLOAT, /* arithmetic on one number, whatever register holds it */
    WORK_VECTOR_MOVE,  /* a whole vector from or to memory, which scalar code does too */
    WORK_VECTOR,       /* arithmetic on several numbers at once */
};

/* What an instruction does, as far as that bears on the speed of a loop. */
struct work {
    enum work_kind kind;
    unsigned width_bits, extension_rank; /* of vector work; a later extension ranks higher */
    const char *extension;
    bool is_packed_float; /* vector work on floating-point numbers */
    bool is_divide;       /* or a square root */
    bool is_gather;       /* or a scatter */
    bool is_locked;
    bool is_pause; /* it tells the CPU that the thread only waits */
    bool stores;   /* to memory, but for the stack's own slots */
};

struct jump_table {
    uint64_t address;
    unsigned entry_size;
    bool is_relative;   /* entries are signed distances from `address` */
    size_t entry_count; /* 0 if the code does not tell */
};

struct assignment; /* see decode/assignment.h */

struct isa {
    /* Always takes at least one byte. */
    void (*decode)(const struct isa *isa, const struct code_part *code, struct instruction *out);
    struct work (*describe)(const struct isa *isa, const struct instruction *instruction);
    void (*format)(const struct isa *isa, const struct instruction *instruction,
                   struct buffer *out);
    /* The table that the computed jump at `index` seems to go through. */
    bool (*find_table)(const struct isa *isa, const instruction_vector *code, size_t index,
                       struct jump_table *out);
    /* The widest vectors of a CPU with these flags of /proc/cpuinfo; 0 if they do not tell. */
    unsigned (*widest_bits)(const char *cpu_flags);
    void (*assign)(const struct isa *isa, const struct instruction *instruction,
                   struct assignment *out);
    unsigned address_bits;
    /* Numbered as in an assignment. The last is 0 if arguments go on the stack. */
    uint8_t stack_register, frame_register, result_register, argument_register;
};

extern const struct isa isa_x86_64, isa_x86;

/* For an ELF header's `e_machine`. NULL if there is no decoder for it. */
const struct isa *isa_of_machine(unsigned machine);

/* Appends the instructions from the first byte to the last. */
void isa_decode_all(const struct isa *isa, struct code_part code, instruction_vector *out);

/* The index of the instruction that holds the address, or SIZE_MAX. They are in order. */
size_t instruction_find(const instruction_vector *code, uint64_t address);
