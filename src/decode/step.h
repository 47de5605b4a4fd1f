/* Exactly what an instruction does to memory, to the general registers and to the flow of control.
 * It needs no library, so the remote recorder has it too. Registers have DWARF's numbers. */
#pragma once

#include "base/vector.h"
#include "decode/terms.h"
#include "unwind/elf_image.h"

enum { STEP_REGISTER_LIMIT = 32 };

/* Where a value comes from, if not from a general register. */
enum step_source {
    SOURCE_END = STEP_REGISTER_LIMIT, /* the address of the byte after the instruction */
    SOURCE_IMMEDIATE,
    SOURCE_MEMORY,
    SOURCE_NONE = 0xff, /* it counts as 0 */
};

struct step_operand {
    uint8_t source; /* a register, or an enum step_source */
    uint8_t bits;   /* only so many of its low ones count; 0 for all */
    bool is_signed;
    int8_t shift; /* of what counts, to the left; negative to the right */
};

enum touch {
    TOUCH_READS = 1 << 0,
    TOUCH_WRITES = 1 << 1,
    TOUCH_IS_ATOMIC = 1 << 2,
};

/* It is at base + index + displacement. */
struct memory_operand {
    uint8_t base; /* a register, SOURCE_END or SOURCE_NONE */
    struct step_operand index;
    uint8_t width;         /* in bytes, or 0 if that is not known */
    uint8_t touch;         /* enum touch; 0 for lea, nop, and the stack of push and pop */
    bool has_vector_index; /* as in a gather; `index` is then SOURCE_NONE */
    bool is_opaque;        /* general registers do not give the address */
    bool is_thread_local;  /* one such: they give its distance from the thread pointer */
    int64_t displacement;
};

struct step {
    uint8_t size;
    uint8_t transfer;  /* enum transfer; a system call is a call */
    bool is_direct;    /* it goes to the instruction's end + `distance` */
    uint8_t condition; /* of a branch, for `may_branch` */
    int32_t distance;
    bool is_padding;
    bool sets_frame_pointer;
    bool keeps_flags; /* for sure */
    bool may_fuse;    /* on Intel's CPUs, with a branch that follows it */
    bool is_prefetch;
    bool is_string;    /* x86: it steps through memory at rsi or rdi; a copy has rsi in `memory` */
    bool is_copy;      /* of a string, to rdi */
    bool is_repeated;  /* rcx times, and an interrupt can stop it half done */
    bool is_scalable;  /* its constants are those for vectors of 128 bits, and grow with them */
    bool stores_right; /* and nothing else */
    bool is_pair;      /* it loads `target` and `second_target`, or stores `right` and `left` */
    bool advances;     /* it adds `advance` to the base of `memory` */
    uint32_t changed;  /* a bit for each register that it may change */
    struct memory_operand memory;

    /* What one of those registers becomes: the calculation's value, plus `addend`. A copy is of
     * `right`. With CALCULATION_OTHER, the operands are at most some of those that it reads. */
    uint8_t calculation, target, second_target;
    uint8_t result_bytes; /* 4 or 8 */
    struct step_operand left, right, addend, advance;
    int64_t immediate;
};

/* One that does nothing. */
static inline struct step step_of_size(uint8_t size) {
    const struct step_operand none = {SOURCE_NONE};
    return (struct step){
        .size = size,
        .memory = {SOURCE_NONE, none},
        .target = SOURCE_NONE,
        .second_target = SOURCE_NONE,
        .left = none,
        .right = none,
        .addend = none,
        .advance = none,
    };
}

static inline uint32_t step_bit(uint8_t source) {
    return source < STEP_REGISTER_LIMIT ? UINT32_C(1) << source : 0;
}

/* Given what its source holds. */
static inline uint64_t step_operand_value(struct step_operand operand, uint64_t value) {
    value = extend_bits(value, operand.bits ?: 64, operand.is_signed);
    if (operand.shift >= 0)
        return value << operand.shift;
    return operand.is_signed ? (uint64_t)((int64_t)value >> -operand.shift)
                             : value >> -operand.shift;
}

typedef VECTOR(uint64_t) case_vector;

/* An instruction set, as collecting needs it. */
struct step_machine {
    /* False if the bytes are no instruction. One that is not known changes every register. */
    bool (*decode)(struct code_part code, struct step *out);
    /* The same, perhaps faster, but only as far as `sets_frame_pointer`. */
    bool (*skim)(struct code_part code, struct step *out);
    /* Whether a branch can have gone that way, given the flags that it left behind. */
    bool (*may_branch)(const struct step *branch, uint64_t flags, bool is_taken);
    /* Appends the addresses that the function's jump tables seem to hold. */
    void (*find_cases)(const struct elf_image *image, struct code_part function, case_vector *out);
    uint8_t register_count; /* of general ones, which the program counter follows */
    uint8_t stack_pointer, frame_pointer;
    uint8_t red_zone_size;   /* what a function may use below the stack pointer */
    bool traps_before_write; /* a watchpoint shows the store itself, and not what follows it */
};

extern const struct step_machine steps_x86_64, steps_aarch64;
