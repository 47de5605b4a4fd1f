/* What an x86-64 instruction does to memory, to the general registers and to the flow of control.
 * It needs no library, so the remote recorder has it too. Registers have DWARF's numbers. */
#pragma once

#include "unwind/x86_64/encoding.h"

enum touch {
    TOUCH_READS = 1 << 0,
    TOUCH_WRITES = 1 << 1,
    TOUCH_IS_ATOMIC = 1 << 2,
};

/* It is at base + index * scale + displacement. */
struct memory_operand {
    uint8_t base, index; /* or NO_REGISTER; a base of X86_RIP stands for the instruction's end */
    uint8_t scale;
    uint8_t width;         /* in bytes, or 0 if that is not known */
    uint8_t touch;         /* enum touch; 0 for lea, nop, and the stack of push and pop */
    bool has_vector_index; /* as in a gather; `index` is then NO_REGISTER */
    bool is_opaque;        /* general registers do not give the address */
    bool is_thread_local;  /* one such: they give its distance from the thread pointer */
    int64_t displacement;
};

enum formula {
    FORMULA_NONE,
    FORMULA_ADDRESS, /* of the memory operand */
    FORMULA_COPY,    /* of `right` */
    FORMULA_COPY_SIGNED,
    FORMULA_ADD, /* from here on, of `left` and `right` */
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_AND,
    FORMULA_OR,
    FORMULA_XOR,
    FORMULA_SHIFT_LEFT,
    FORMULA_SHIFT_RIGHT,
    FORMULA_SHIFT_SIGNED,
};

enum { OPERAND_IMMEDIATE = UNWIND_REGISTER_COUNT, OPERAND_MEMORY };

enum passage {
    PASSAGE_ONWARD,
    PASSAGE_BRANCH, /* this and the next two go to the instruction's end + `distance` */
    PASSAGE_JUMP,
    PASSAGE_CALL,
    PASSAGE_COMPUTED_JUMP,
    PASSAGE_COMPUTED_CALL,
    PASSAGE_RETURN,
    PASSAGE_TRAP,
};

struct step {
    uint8_t size;
    uint8_t passage; /* enum passage */
    int32_t distance;
    uint8_t condition; /* of a branch, for `step_may_branch` */
    bool is_padding;
    bool keeps_flags; /* for sure */
    bool may_fuse;    /* on Intel's CPUs, with a branch that follows it */
    bool is_prefetch;
    bool is_string;    /* it steps through memory at rsi or rdi; a copy has rsi in `memory` */
    bool is_copy;      /* of a string, to rdi */
    bool is_repeated;  /* rcx times, and an interrupt can stop it half done */
    bool stores_right; /* and does nothing else */
    uint16_t changed;  /* a bit for each register that it may change */
    struct memory_operand memory;

    /* What one of those registers becomes, unless `formula` is FORMULA_NONE. */
    uint8_t formula, target;
    uint8_t left, right;  /* a register, OPERAND_IMMEDIATE or OPERAND_MEMORY */
    uint8_t result_bytes; /* 4 or 8 */
    uint8_t right_bytes;
    int64_t immediate;
};

/* False if the bytes are no instruction. One that is not known changes every register. */
bool step_decode(struct bytes code, struct step *out);

/* The same, but only as far as `size`, `passage`, `distance` and `is_padding`, which is faster. */
struct step step_of_passage(const struct encoding *in);

/* Whether a branch can have gone that way, given the flags that it left behind. */
bool step_may_branch(const struct step *branch, uint64_t flags, bool is_taken);
