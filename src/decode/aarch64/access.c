/* The loads and stores, but for those of SVE. */
#include "decode/aarch64/aarch64.h"

enum { UPDATE = TOUCH_READS | TOUCH_WRITES | TOUCH_IS_ATOMIC };

static bool is_on_vectors(uint32_t word) { return bit(word, 26); }

static void touch(unsigned how, unsigned width, struct step *out) {
    out->memory.touch = how;
    out->memory.width = width;
}

static void prefetch(struct step *out) {
    touch(TOUCH_READS, 0, out);
    out->is_prefetch = true;
}

/* Of the register at bit 0. */
static void move(uint32_t word, bool loads, unsigned width, struct step *out) {
    touch(loads ? TOUCH_READS : TOUCH_WRITES, width, out);
    if (is_on_vectors(word))
        return;
    out->result_bytes = 8;
    out->stores_right = !loads;
    if (loads) {
        out->calculation = CALCULATION_COPY;
        out->target = a64_register(word, 0);
    }
    out->right =
        (struct step_operand){loads ? SOURCE_MEMORY : a64_register(word, 0), width % 8 * 8};
}

/* And of that at bit 10, which lies after it. */
static void move_pair(uint32_t word, bool loads, unsigned width, struct step *out) {
    move(word, loads, width, out);
    out->memory.width = 2 * width;
    out->is_pair = true;
    out->stores_right = false;
    if (!is_on_vectors(word))
        *(loads ? &out->second_target : &out->left.source) = a64_register(word, 10);
}

/* The base moves on either before the access or after it. */
static void advance(int64_t distance, bool is_before, struct step *out) {
    out->advances = true;
    out->advance.source = SOURCE_IMMEDIATE;
    out->immediate = distance;
    out->memory.displacement = is_before ? distance : 0;
}

/* Returns the logarithm of its width. */
static unsigned read_size_and_direction(uint32_t word, struct step *out) {
    enum { STORE, LOAD, LOAD_SIGNED, LOAD_SIGNED_HALF };
    unsigned size = bits(word, 31, 30), kind = bits(word, 23, 22);
    if (is_on_vectors(word)) {
        size = kind >= LOAD_SIGNED ? 4 : size;
        move(word, kind & LOAD, 1 << size, out);
    } else if (size == 3 && kind >= LOAD_SIGNED) {
        prefetch(out);
    } else {
        move(word, kind != STORE, 1 << size, out);
        out->right.is_signed = kind >= LOAD_SIGNED;
        out->result_bytes = kind == LOAD_SIGNED_HALF ? 4 : 8;
    }
    return size;
}

static void read_atomic(uint32_t word, struct step *out) {
    enum { SWAP = 8, LOAD_ACQUIRE = 12 };
    unsigned operation = bits(word, 15, 12), width = 1 << bits(word, 31, 30);
    if (operation == LOAD_ACQUIRE) {
        move(word, true, width, out);
    } else if (operation <= SWAP) {
        touch(UPDATE, width, out);
        out->changed = step_bit(a64_register(word, 0));
    } else {
        out->changed = UINT32_MAX;
    }
}

static void read_single(uint32_t word, struct step *out) {
    if (bit(word, 24)) {
        out->memory.displacement = bits(word, 21, 10) << read_size_and_direction(word, out);
    } else if (!bit(word, 21)) {
        read_size_and_direction(word, out);
        out->memory.displacement = signed_bits(word, 20, 12);
        if (bit(word, 10))
            advance(out->memory.displacement, bit(word, 11), out);
    } else if (bits(word, 11, 10) == 2) {
        unsigned size = read_size_and_direction(word, out);
        out->memory.index = a64_extended(word, bit(word, 12) ? size : 0);
    } else if (!bit(word, 10)) {
        read_atomic(word, out);
    } else { /* through a signed pointer */
        move(word, true, 8, out);
        out->memory.is_opaque = true;
        out->changed = bit(word, 11) ? step_bit(out->memory.base) : 0;
    }
}

static void read_pair(uint32_t word, struct step *out) {
    enum { TAG_GRANULE = 16 };
    unsigned size = bits(word, 31, 30), width = 4 << (is_on_vectors(word) ? size : size / 2);
    bool loads = bit(word, 22), is_special = !is_on_vectors(word) && size == 1;
    bool stores_tag = is_special && !loads;
    move_pair(word, loads, stores_tag ? 8 : width, out);
    out->right.is_signed = is_special;
    out->memory.displacement = signed_bits(word, 21, 15) * (stores_tag ? TAG_GRANULE : width);
    if (bit(word, 23))
        advance(out->memory.displacement, bit(word, 24), out);
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static void read_exclusive(uint32_t word, struct step *out) {
    unsigned size = bits(word, 31, 30), number = bits(word, 20, 16);
    bool is_ordered = bit(word, 23), loads = bit(word, 22), is_double = bit(word, 21);
    if (is_double && (is_ordered || size < 2)) {
        touch(UPDATE, is_ordered ? 1 << size : 8 << size, out);
        out->changed = (is_ordered ? 1U : 3U) << number & ~step_bit(A64_STACK_POINTER);
        return;
    }
    (is_double ? move_pair : move)(word, loads, 1 << size, out);
    if (is_ordered)
        return;
    out->memory.touch |= TOUCH_IS_ATOMIC;
    out->stores_right = false; /* it may fail, and tells so in a register */
    out->changed = loads ? 0 : step_bit(a64_register(word, 16));
}

/* ld1 to ld4 and their stores, of whole vectors or of one element of each. */
static void read_structures(uint32_t word, struct step *out) {
    static const uint8_t vector_counts[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    unsigned width = vector_counts[bits(word, 15, 12)] * (8 << bit(word, 30));
    if (bit(word, 24)) {
        unsigned kind = bits(word, 15, 14), size = bits(word, 11, 10);
        unsigned count = 2 * bit(word, 13) + bit(word, 21) + 1;
        width = count << (kind == 3 ? size : kind == 2 ? kind + size % 2 : kind);
    }
    move(word, bit(word, 22), width, out);
    if (!bit(word, 23))
        return;
    advance(width, false, out);
    if (a64_register(word, 16) != SOURCE_NONE)
        out->advance.source = a64_register(word, 16);
}

static void read_literal(uint32_t word, struct step *out) {
    unsigned size = bits(word, 31, 30);
    out->memory.base = SOURCE_END;
    out->memory.displacement = (signed_bits(word, 23, 5) - 1) * A64_SIZE;
    if (size == 3)
        return prefetch(out);
    move(word, true, 4 << (is_on_vectors(word) ? size : size % 2), out);
    out->right.is_signed = size == 2;
}

/* A stage of memcpy or memset in one instruction. Its registers' form is the CPU's own choice. */
static void read_string(uint32_t word, struct step *out) {
    bool fills = bits(word, 23, 22) == 3;
    touch(fills ? TOUCH_WRITES : TOUCH_READS | TOUCH_WRITES, 0, out);
    out->memory.is_opaque = true;
    out->keeps_flags = false;
    out->changed = step_bit(a64_register(word, 0)) | step_bit(a64_register(word, 5)) |
                   (fills ? 0 : step_bit(a64_register(word, 16)));
}

void a64_read_access(uint32_t word, struct step *out) {
    out->keeps_flags = true;
    out->memory.base = bits(word, 9, 5);
    if (bits(word, 29, 28) == 3) {
        read_single(word, out);
    } else if (bits(word, 29, 28) == 2) {
        read_pair(word, out);
    } else if (fits(word, 0xbe000000, 0x0c000000)) {
        read_structures(word, out);
    } else if (fits(word, 0x3f000000, 0x08000000)) {
        read_exclusive(word, out);
    } else if (fits(word, 0x3b000000, 0x18000000)) {
        read_literal(word, out);
    } else if (fits(word, 0x3f200c00, 0x19000000)) { /* ldapur, stlur */
        read_size_and_direction(word, out);
        out->memory.displacement = signed_bits(word, 20, 12);
    } else if (fits(word, 0xfb200c00, 0x19000400)) {
        read_string(word, out);
    } else {
        out->changed = UINT32_MAX;
    }
}
