/* Machine instructions, in terms that hold for every CPU. Each instruction set is one `struct isa`,
 * and nothing outside its folder knows an opcode or a register. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"
#include "decode/terms.h"

struct instruction {
    uint64_t address;
    uint64_t target; /* of a direct call or jump, or else the data that it refers to; or 0 */
    const uint8_t *bytes;
    uint8_t size;
    enum transfer transfer : 8;
    bool is_direct : 1;       /* `target` is where it transfers to */
    bool may_be_constant : 1; /* `target` is an address only in code that cannot be moved */
    bool is_partial : 1;      /* `target` is only the page of an address */
    bool is_padding : 1;
    bool is_data : 1;      /* it is known to be no instruction */
    bool is_resumable : 1; /* an interrupt can stop it half done */
    bool pops_frame : 1;
    bool is_ordinary : 1; /* for sure, its work is at most to access memory */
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

/* An entry leads to origin + (entry << shift). */
struct jump_table {
    uint64_t address, origin;
    unsigned entry_size, shift;
    bool is_signed;
    size_t entry_count; /* 0 if the code does not tell */
};

/* Where the next entry leads. */
static inline uint64_t jump_table_read(const struct jump_table *table, struct cursor *entries) {
    uint64_t entry = 0;
    cursor_copy(entries, &entry, table->entry_size);
    return table->origin +
           (extend_bits(entry, 8 * table->entry_size, table->is_signed) << table->shift);
}

struct assignment; /* see decode/assignment.h */

struct isa {
    /* Always takes at least one byte. */
    void (*decode)(const struct isa *isa, const struct code_part *code, struct instruction *out);
    /* Optional: completes the instructions of one part with what only their neighbours tell. */
    void (*link)(struct instruction *code, size_t count);
    struct work (*describe)(const struct isa *isa, const struct instruction *instruction);
    void (*format)(const struct isa *isa, const struct instruction *instruction,
                   struct buffer *out);
    /* Optional: why `format` gives only numbers on this machine, or NULL. */
    struct error *(*check_format)(void);
    /* The table that the computed jump at `index` seems to go through. */
    bool (*find_table)(const struct isa *isa, const instruction_vector *code, size_t index,
                       struct jump_table *out);
    /* The widest vectors of a CPU with these flags of /proc/cpuinfo; 0 if they do not tell. */
    unsigned (*widest_bits)(const char *cpu_flags);
    /* How to have a compiler use wider vectors than those of a loop. */
    const char *(*advise_widening)(unsigned width_bits);
    /* The extension whose vectors are as long as the CPU's, or NULL. Its work has the least width.
     */
    const char *scalable_extension;
    void (*assign)(const struct isa *isa, const struct instruction *instruction,
                   struct assignment *out);
    unsigned address_bits;
    /* Numbered as in an assignment. The last is 0 if arguments go on the stack. */
    uint8_t stack_register, frame_register, result_register, argument_register;
};

extern const struct isa isa_x86_64, isa_x86, isa_aarch64;

/* For an ELF header's `e_machine`. NULL if there is no decoder for it. */
const struct isa *isa_of_machine(unsigned machine);

/* Appends the instructions from the first byte to the last. */
void isa_decode_all(const struct isa *isa, struct code_part code, instruction_vector *out);

/* The index of the instruction that holds the address, or SIZE_MAX. They are in order. */
size_t instruction_find(const instruction_vector *code, uint64_t address);
