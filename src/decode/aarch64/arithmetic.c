/* The instructions that compute on general registers. */
#include "decode/aarch64/aarch64.h"

static const uint8_t logic[] = {CALCULATION_AND, CALCULATION_OR, CALCULATION_XOR, CALCULATION_AND};

static unsigned size_in_bits(uint32_t word) { return bit(word, 31) ? 64 : 32; }

static void set_immediate(enum calculation calculation, uint64_t immediate, struct step *out) {
    out->calculation = calculation;
    out->right.source = SOURCE_IMMEDIATE;
    out->immediate = (int64_t)immediate;
}

/* Sums may have the stack pointer on the left, and as their target unless they set the flags. */
static void read_sum(uint32_t word, bool allows_stack_pointer, struct step *out) {
    out->calculation = bit(word, 30) ? CALCULATION_SUBTRACT : CALCULATION_ADD;
    out->keeps_flags = !bit(word, 29);
    if (allows_stack_pointer)
        out->left.source = bits(word, 9, 5);
    if (allows_stack_pointer && out->keeps_flags)
        out->target = bits(word, 4, 0);
}

/* A run of ones, rotated within an element that is repeated. */
static uint64_t mask_of(uint32_t word) {
    unsigned ones = bits(word, 15, 10), marker = bit(word, 22) << 6 | (~ones & 63) | 1;
    unsigned size = 1U << (31 - __builtin_clz(marker)), rotation = bits(word, 21, 16) % size;
    uint64_t mask = extend_bits(UINT64_MAX, ones % size + 1, false);
    for (; size < 64; size *= 2)
        mask |= mask << size;
    return rotation ? mask >> rotation | mask << (64 - rotation) : mask;
}

static void read_wide_move(uint32_t word, struct step *out) {
    enum { MOVN = 0, MOVK = 3 };
    unsigned shift = 16 * bits(word, 22, 21), kind = bits(word, 30, 29);
    uint64_t value = (uint64_t)bits(word, 20, 5) << shift;
    out->left.source = kind == MOVK ? out->target : SOURCE_NONE;
    if (kind == MOVK) {
        set_immediate(CALCULATION_INSERT, bits(word, 20, 5), out);
        out->right.shift = (int8_t)shift;
    } else {
        set_immediate(CALCULATION_COPY, kind == MOVN ? ~value : value, out);
    }
}

/* Shifts, extensions and extractions all take some low bits, and move them. */
static void read_bit_field(uint32_t word, struct step *out) {
    unsigned size = size_in_bits(word), rotation = bits(word, 21, 16) % size;
    unsigned last = bits(word, 15, 10) % size;
    out->right = (struct step_operand){out->left.source, (last + 1) % 64, !bit(word, 30),
                                       (int8_t)(last >= rotation ? -rotation : size - rotation)};
    out->left.source = bit(word, 29) ? out->target : SOURCE_NONE; /* bfm keeps the other bits */
    out->calculation = bit(word, 29) ? CALCULATION_OTHER : CALCULATION_COPY;
}

static void read_address(uint32_t word, uint64_t address, struct step *out) {
    enum { PAGE = 4096 };
    int64_t distance = signed_bits(word, 23, 5) * 4 + bits(word, 30, 29);
    if (bit(word, 31))
        distance = distance * PAGE - (int64_t)(address % PAGE);
    out->calculation = CALCULATION_ADDRESS;
    out->result_bytes = 8;
    out->left.source = SOURCE_NONE;
    out->memory.base = SOURCE_END;
    out->memory.displacement = distance - A64_SIZE;
}

static void read_with_immediate(uint32_t word, uint64_t address, struct step *out) {
    switch (bits(word, 25, 23)) {
    case 0 ... 1:
        return read_address(word, address, out);
    case 2:
        read_sum(word, true, out);
        return set_immediate(out->calculation, bits(word, 21, 10) << 12 * bit(word, 22), out);
    case 3: /* on tags, and the later min and max */
        out->target = bit(word, 22) ? out->target : bits(word, 4, 0);
        return;
    case 4:
        out->keeps_flags = bits(word, 30, 29) != 3;
        out->target = out->keeps_flags ? bits(word, 4, 0) : out->target;
        return set_immediate(logic[bits(word, 30, 29)], mask_of(word), out);
    case 5:
        return read_wide_move(word, out);
    case 6:
        return read_bit_field(word, out);
    default: /* extr */
        out->right.source = a64_register(word, 16);
    }
}

static void shift_right_side(uint32_t word, struct step *out) {
    enum { LEFT, RIGHT, SIGNED, ROTATED };
    unsigned kind = bits(word, 23, 22), amount = bits(word, 15, 10) % size_in_bits(word);
    out->right.shift = (int8_t)(kind == LEFT ? amount : -amount);
    out->right.bits = kind == LEFT ? 0 : size_in_bits(word) % 64;
    out->right.is_signed = kind == SIGNED;
    if (kind == ROTATED)
        out->calculation = CALCULATION_OTHER;
}

static void read_product(uint32_t word, struct step *out) {
    enum { WHOLE = 0, SIGNED_HALVES = 1, UNSIGNED_HALVES = 5 };
    unsigned kind = bits(word, 23, 21);
    out->addend.source = a64_register(word, 10);
    if (kind == SIGNED_HALVES || kind == UNSIGNED_HALVES) {
        out->left.bits = out->right.bits = 32;
        out->left.is_signed = out->right.is_signed = kind == SIGNED_HALVES;
    }
    bool subtracts = bit(word, 15);
    if ((kind == WHOLE || out->left.bits) && !subtracts)
        out->calculation = CALCULATION_MULTIPLY;
}

static void read_with_registers(uint32_t word, struct step *out) {
    out->right.source = a64_register(word, 16);
    if (fits(word, 0x1f000000, 0x0a000000)) {
        bool inverts = bit(word, 21);
        out->keeps_flags = bits(word, 30, 29) != 3;
        out->calculation = inverts ? CALCULATION_OTHER : logic[bits(word, 30, 29)];
        shift_right_side(word, out);
    } else if (fits(word, 0x1f200000, 0x0b000000)) {
        read_sum(word, false, out);
        shift_right_side(word, out);
    } else if (fits(word, 0x1f200000, 0x0b200000)) {
        read_sum(word, true, out);
        out->right = a64_extended(word, bits(word, 12, 10));
    } else if (bit(word, 24)) {
        read_product(word, out);
    } else {
        out->keeps_flags = !bit(word, 29);
        if (fits(word, 0x5fe00000, 0x5ac00000)) /* of one register */
            out->right.source = SOURCE_NONE;
        else if (fits(word, 0xffe0fc00, 0x9ac01000)) /* irg */
            out->target = bits(word, 4, 0);
        else if (fits(word, 0x3fe00000, 0x3a400000) || /* those that set only flags */
                 (fits(word, 0x3fe00000, 0x3a000000) && bits(word, 15, 10)))
            out->target = SOURCE_NONE;
    }
}

/* A move is spelled as an `or` with zero, or as a sum. */
static void simplify(struct step *step) {
    if (step->calculation == CALCULATION_OR && step->left.source == SOURCE_NONE) {
        step->calculation = CALCULATION_COPY;
    } else if (step->calculation == CALCULATION_ADD && step->right.source == SOURCE_IMMEDIATE &&
               step->immediate == 0) {
        step->calculation = CALCULATION_COPY;
        step->right = step->left;
        step->left.source = SOURCE_NONE;
    }
}

void a64_read_arithmetic(uint32_t word, uint64_t address, struct step *out) {
    out->keeps_flags = true;
    out->result_bytes = size_in_bits(word) / 8;
    out->target = a64_register(word, 0);
    out->left.source = a64_register(word, 5);
    if (bit(word, 27))
        read_with_registers(word, out);
    else
        read_with_immediate(word, address, out);
    simplify(out);
}
