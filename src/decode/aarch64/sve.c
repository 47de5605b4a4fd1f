/* What the instructions of the Scalable Vector Extension do to memory and to general registers.
 * Sizes are those for its shortest vectors. */
#include "decode/aarch64/aarch64.h"

enum { VECTOR_BYTES = 16, PREDICATE_BYTES = VECTOR_BYTES / 8 };

/* Of a load's elements in memory and in the register, as logarithms. */
struct sizes {
    unsigned stored, held;
};

/* Loads that extend the sign have both inverted. */
static struct sizes sizes_of(unsigned stored, unsigned held) {
    return stored <= held ? (struct sizes){stored, held} : (struct sizes){3 - stored, 3 - held};
}

static unsigned width_of(struct sizes sizes) { return VECTOR_BYTES >> (sizes.held - sizes.stored); }

static void add_index(uint32_t word, unsigned size_log, unsigned width, struct step *out) {
    out->memory.index = (struct step_operand){a64_register(word, 16), .shift = (int8_t)size_log};
    out->memory.width = width;
}

static void add_vectors(int64_t count, unsigned width, struct step *out) {
    out->memory.displacement = count * width;
    out->memory.width = width;
    out->is_scalable = true;
}

static void gather(uint32_t word, bool has_scalar_base, struct step *out) {
    out->memory.has_vector_index = true;
    out->memory.is_opaque = !has_scalar_base;
    out->memory.base = has_scalar_base ? out->memory.base : SOURCE_NONE;
    out->memory.width = out->is_prefetch ? 0 : 1 << bits(word, 24, 23);
}

/* ldr and str, of a vector or a predicate. */
static void read_spill(uint32_t word, struct step *out) {
    add_vectors(signed_bits(word, 21, 16) * 8 + bits(word, 12, 10),
                bit(word, 14) ? VECTOR_BYTES : PREDICATE_BYTES, out);
}

/* A load of several vectors has their number, less 1, in place of the size in the register. */
static void read_contiguous(uint32_t word, bool has_index, bool has_count, struct step *out) {
    struct sizes sizes = sizes_of(bits(word, 24, 23), bits(word, 22, 21));
    unsigned width = has_count ? VECTOR_BYTES * (bits(word, 22, 21) + 1) : width_of(sizes);
    if (has_index)
        add_index(word, has_count ? bits(word, 24, 23) : sizes.stored, width, out);
    else
        add_vectors(signed_bits(word, 19, 16), width, out);
}

static void read_load(uint32_t word, struct step *out) {
    unsigned kind = bits(word, 15, 13), repeated = VECTOR_BYTES << bit(word, 21);
    if (kind == 0) { /* this and the next repeat 16 or 32 bytes */
        add_index(word, bits(word, 24, 23), repeated, out);
    } else if (kind == 1) {
        out->memory.width = repeated;
        out->memory.displacement = signed_bits(word, 19, 16) * repeated;
    } else if (kind == 4) {
        out->memory.is_opaque = true;
    } else {
        read_contiguous(word, kind != 5 && kind != 7, kind >= 6, out);
    }
}

static void read_store(uint32_t word, struct step *out) {
    unsigned kind = bits(word, 15, 13);
    if (bits(word, 24, 22) == 6 && (kind == 0 || kind == 2))
        read_spill(word, out);
    else if (kind == 2 || kind == 3 || kind == 7)
        read_contiguous(word, kind != 7, kind == 3 || (kind == 7 && bit(word, 20)), out);
    else
        gather(word, kind == 4 || kind == 6 || (kind == 5 && !bit(word, 22)), out);
}

/* Gathers, and what else shares their two groups. */
static void read_gather(uint32_t word, struct step *out) {
    bool is_narrow = !bit(word, 30);
    if (is_narrow && !bit(word, 15) && bits(word, 24, 22) == 6) {
        read_spill(word, out);
    } else if (is_narrow && !bit(word, 15) && bits(word, 24, 22) == 7) {
        add_vectors(signed_bits(word, 21, 16), VECTOR_BYTES, out);
        out->is_prefetch = true;
    } else if (is_narrow && bit(word, 15) && bit(word, 22)) { /* one element, for all */
        out->memory.width = 1 << sizes_of(bits(word, 24, 23), bits(word, 14, 13)).stored;
        out->memory.displacement = (int64_t)bits(word, 21, 16) * out->memory.width;
    } else if (!bit(word, 15) || bit(word, 22)) {
        out->is_prefetch = bits(word, 24, 23) == 0 && bit(word, 21);
        gather(word, true, out);
    } else if (is_narrow && !bit(word, 21) && bits(word, 14, 13) == 2) {
        add_index(word, bits(word, 24, 23), 0, out);
        out->is_prefetch = true;
    } else {
        out->is_prefetch = !bit(word, 21) && bits(word, 14, 13) == 3;
        gather(word, false, out);
    }
}

static void add_scalable(uint8_t left, int64_t amount, struct step *out) {
    out->calculation = left == SOURCE_NONE ? CALCULATION_COPY : CALCULATION_ADD;
    out->left.source = left;
    out->right.source = SOURCE_IMMEDIATE;
    out->immediate = amount;
    out->result_bytes = 8;
    out->is_scalable = true;
}

/* Loops step by the number of elements in a vector. */
static void read_count(uint32_t word, struct step *out) {
    enum { ALL_ELEMENTS = 31 };
    int64_t count = (int64_t)(VECTOR_BYTES >> bits(word, 23, 22)) * (bits(word, 19, 16) + 1);
    out->target = a64_register(word, 0);
    if (bits(word, 9, 5) == ALL_ELEMENTS)
        add_scalable(bit(word, 20) ? out->target : SOURCE_NONE, bit(word, 10) ? -count : count,
                     out);
}

static void read_scalar_result(uint32_t word, struct step *out) {
    if (fits(word, 0xff20f800, 0x0420e000)) { /* cntw, incw, decw */
        read_count(word, out);
    } else if (fits(word, 0xff20f000, 0x04205000)) { /* addvl, addpl, rdvl */
        bool adds = !bit(word, 23);
        int unit = bit(word, 22) ? PREDICATE_BYTES : VECTOR_BYTES;
        out->target = adds ? bits(word, 4, 0) : a64_register(word, 0);
        add_scalable(adds ? bits(word, 20, 16) : SOURCE_NONE, signed_bits(word, 10, 5) * unit, out);
    } else if (fits(word, 0xff20f000, 0x0420f000) || /* the same, saturating */
               fits(word, 0xff2ee000, 0x0520a000) || /* lasta, clasta */
               fits(word, 0xff38c000, 0x25208000) || /* cntp */
               fits(word, 0xff3af800, 0x25288800) || fits(word, 0xff3cf800, 0x25288800)) {
        out->changed = step_bit(a64_register(word, 0));
    }
}

void a64_read_sve(uint32_t word, struct step *out) {
    enum { LOAD = 5, STORE = 7 };
    unsigned group = bits(word, 31, 29);
    if (!bit(word, 31))
        return read_scalar_result(word, out);
    out->keeps_flags = true;
    out->memory.base = bits(word, 9, 5);
    out->memory.touch = group == STORE ? TOUCH_WRITES : TOUCH_READS;
    (group == LOAD ? read_load : group == STORE ? read_store : read_gather)(word, out);
}
