/* What each x86-64 opcode does with its operands, after the manuals' opcode maps. */
#pragma once

#include "decode/step.h"
#include "unwind/x86_64/encoding.h"

/* "The operand" is ModRM's register or memory. */
enum opcode_use {
    USE_READS = 1 << 0,
    USE_WRITES = 1 << 1,
    USE_VECTOR = 1 << 2,      /* if the operand is a register, it is no general one */
    USE_SETS_REG = 1 << 3,    /* the general register in ModRM's middle field */
    USE_SETS_THIRD = 1 << 4,  /* that in the VEX prefix */
    USE_SETS_OWN = 1 << 5,    /* that in the opcode */
    USE_IMMEDIATE = 1 << 6,   /* a calculation's right side is the constant */
    USE_GATHER = 1 << 7,      /* the index is a vector */
    USE_ELEMENTWISE = 1 << 8, /* EVEX counts its displacement in elements */
    USE_STRING = 1 << 9,
    USE_FUSES = 1 << 10,
    USE_PREFETCH = 1 << 11,
    USE_ON_RAX = 1 << 12, /* rax takes the place of the operand */
    USE_SIGNED = 1 << 13, /* a copy extends the sign */
    USE_SHIFTS = 1 << 14, /* a copy is of the operand, shifted by the constant */
};

/* A width is a number of bytes, or one of these. */
enum opcode_width {
    WIDTH_OPERAND = 128, /* 2, 4 or 8, as the prefixes say */
    WIDTH_PAIRED,        /* a byte if the opcode is even, else as before */
    WIDTH_BY_W,          /* 4 or 8 */
    WIDTH_BY_SELECTOR,   /* a whole vector, or with F3 a float, or with F2 a double */
    WIDTH_PACKED,        /* a whole vector, or without a prefix one of MMX */
    WIDTH_VECTOR,
    WIDTH_HALF, /* of a vector */
    WIDTH_QUARTER,
    WIDTH_EIGHTH,
};

struct opcode {
    uint8_t first, last;
    uint8_t variants; /* a bit for each extension in the first map, else for each selector; or 0 */
    uint8_t width;
    uint16_t use;
    uint8_t calculation;
    uint16_t changed; /* registers that it does not name */
};

/* False if the instruction is not known. */
bool opcode_find(const struct encoding *in, struct opcode *out);
