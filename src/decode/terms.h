/* The words in which this folder describes the instructions of any CPU. */
#pragma once

#include "base/bytes.h"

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

/* What an instruction's result is. */
enum calculation {
    CALCULATION_OTHER,   /* anything */
    CALCULATION_ADDRESS, /* of its operand in memory */
    CALCULATION_COPY,
    CALCULATION_ADD, /* from here on, of a left and a right side */
    CALCULATION_SUBTRACT,
    CALCULATION_MULTIPLY,
    CALCULATION_AND,
    CALCULATION_OR,
    CALCULATION_XOR,
    CALCULATION_INSERT, /* the right side's 16 bits take the place of the left side's */
};

/* The low `bits` of a value, from 1 to 64, as a whole one. */
static inline uint64_t extend_bits(uint64_t value, unsigned bits, bool is_signed) {
    unsigned spare_bits = (64 - bits) % 64;
    value <<= spare_bits;
    return is_signed ? (uint64_t)((int64_t)value >> spare_bits) : value >> spare_bits;
}
