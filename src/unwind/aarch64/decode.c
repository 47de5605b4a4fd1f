/* The classes and fields are those of "A64 instruction set encoding" in Arm's reference manual. */
#include "unwind/aarch64/decode.h"

enum { NONE = A64_NO_REGISTER };

static uint32_t field(uint32_t word, unsigned lowest, unsigned width) {
    return word >> lowest & ((1U << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned lowest, unsigned width) {
    return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

static bool is(uint32_t word, uint32_t mask, uint32_t pattern) { return (word & mask) == pattern; }

/* Number 31 is the stack pointer in some fields, and the zero register in the others. */
static uint8_t or_sp(uint32_t word, unsigned lowest) { return field(word, lowest, 5); }
static uint8_t or_zero(uint32_t word, unsigned lowest) {
    return or_sp(word, lowest) == AARCH64_SP ? NONE : or_sp(word, lowest);
}

static struct a64_instruction clobber(uint8_t first, uint8_t second) {
    return (struct a64_instruction){A64_OTHER, first, second, NONE};
}

static struct a64_instruction transfer(enum a64_operation operation, int32_t count) {
    return (struct a64_instruction){operation, NONE, NONE, NONE, count * A64_SIZE};
}

static struct a64_instruction decode_immediate(uint32_t word) {
    if (is(word, 0xbf800000, 0x91000000)) { /* 64-bit add and sub, and so mov with sp */
        int32_t amount = (int32_t)field(word, 10, 12) << 12 * field(word, 22, 1);
        return (struct a64_instruction){A64_MOVE, or_sp(word, 0), NONE, or_sp(word, 5),
                                        field(word, 30, 1) ? -amount : amount};
    }
    bool is_sum = is(word, 0x3f000000, 0x11000000);
    bool is_logical = is(word, 0x1f800000, 0x12000000) && field(word, 29, 2) != 3;
    return clobber(is_sum || is_logical ? or_sp(word, 0) : or_zero(word, 0), NONE);
}

static struct a64_instruction decode_registers(uint32_t word) {
    if (is(word, 0xffe0ffe0, 0xaa0003e0) && or_zero(word, 16) != NONE) /* mov */
        return (struct a64_instruction){A64_MOVE, or_zero(word, 0), NONE, or_zero(word, 16)};
    if (is(word, 0x1fe00000, 0x1a400000)) /* ccmp, which has flags in place of a destination */
        return clobber(NONE, NONE);
    bool is_extended_sum = is(word, 0x3fe00000, 0x0b200000);
    return clobber(is_extended_sum ? or_sp(word, 0) : or_zero(word, 0), NONE);
}

static struct a64_instruction decode_indirect(uint32_t word) {
    static const uint8_t operations[] = {A64_JUMP_INDIRECT, A64_CALL_INDIRECT, A64_RETURN};
    unsigned kind = field(word, 21, 3);
    if (kind >= sizeof operations)
        return transfer(A64_INVALID, 0);
    bool is_signed_return = operations[kind] == A64_RETURN && field(word, 11, 1);
    return (struct a64_instruction){operations[kind], NONE, NONE,
                                    is_signed_return ? AARCH64_LR : or_zero(word, 5)};
}

/* Signing and checking the link register are hints, which leave its address as it is. */
static struct a64_instruction decode_control(uint32_t word) {
    if (is(word, 0x7c000000, 0x14000000))
        return transfer(field(word, 31, 1) ? A64_CALL : A64_JUMP, signed_field(word, 0, 26));
    if (is(word, 0xff000000, 0x54000000) || is(word, 0x7e000000, 0x34000000)) /* b.cond, cbz */
        return transfer(A64_BRANCH, signed_field(word, 5, 19));
    if (is(word, 0x7e000000, 0x36000000)) /* tbz */
        return transfer(A64_BRANCH, signed_field(word, 5, 14));
    if (is(word, 0xfe1f0000, 0xd61f0000))
        return decode_indirect(word);
    if (is(word, 0xffc00000, 0xd5000000)) /* hints, barriers, and system registers */
        return clobber(field(word, 21, 1) ? or_zero(word, 0) : NONE, NONE);
    return is(word, 0xffe0001f, 0xd4000001) ? clobber(NONE, NONE) /* svc */
                                            : transfer(A64_INVALID, 0);
}

struct access {
    bool is_load, is_pair, is_whole_word;
    int32_t offset;
    unsigned indexing; /* in the manual's two bits */
};
enum { INDEX_AFTER = 1, INDEX_BEFORE = 3 };

/* One that is not of whole general registers is a load of unknown values, or a store of none. */
static struct a64_instruction of_access(uint32_t word, struct access access) {
    bool is_vector = field(word, 26, 1);
    bool has_step = access.indexing == INDEX_AFTER || access.indexing == INDEX_BEFORE;
    struct a64_instruction out = {access.is_load ? A64_LOAD : A64_STORE,
                                  or_zero(word, 0),
                                  access.is_pair ? or_zero(word, 10) : NONE,
                                  or_sp(word, 5),
                                  access.indexing == INDEX_AFTER ? 0 : access.offset,
                                  has_step ? access.offset : 0};
    if (is_vector || (!access.is_whole_word && !access.is_load))
        out.first = out.second = NONE;
    else if (!access.is_whole_word)
        out.operation = A64_OTHER;
    return out;
}

static struct a64_instruction decode_pair(uint32_t word) {
    unsigned kind = field(word, 30, 2);
    bool is_vector = field(word, 26, 1), is_load = field(word, 22, 1);
    bool stores_tag = !is_vector && kind == 1 && !is_load;
    int32_t size = stores_tag ? 16 : 4 << (is_vector ? kind : kind / 2);
    return of_access(word, (struct access){is_load, true, kind == 2,
                                           signed_field(word, 15, 7) * size, field(word, 23, 2)});
}

static struct a64_instruction decode_single(uint32_t word) {
    unsigned size = field(word, 30, 2), kind = field(word, 22, 2);
    bool is_scaled = field(word, 24, 1), is_vector = field(word, 26, 1);
    bool is_prefetch = !is_vector && size == 3 && kind == 2;
    if (!is_scaled && field(word, 21, 1)) { /* indexed by a register, atomic, or authenticating */
        bool is_indexed = field(word, 10, 2) == 2, has_step = field(word, 10, 2) == 3;
        bool is_load = !is_indexed || (kind != 0 && !is_vector && !is_prefetch);
        return clobber(is_load ? or_zero(word, 0) : NONE, has_step ? or_sp(word, 5) : NONE);
    }
    if (is_prefetch)
        return clobber(NONE, NONE);
    int32_t offset = is_scaled ? (int32_t)field(word, 10, 12) << size : signed_field(word, 12, 9);
    return of_access(word, (struct access){kind != 0, false, size == 3, offset,
                                           is_scaled ? 0 : field(word, 10, 2)});
}

static struct a64_instruction decode_memory(uint32_t word) {
    if (is(word, 0x38000000, 0x28000000))
        return decode_pair(word);
    if (is(word, 0x38000000, 0x38000000))
        return decode_single(word);
    if (field(word, 26, 1)) /* vectors, of which those in structures may step their base */
        return clobber(is(word, 0xbe800000, 0x0c800000) ? or_sp(word, 5) : NONE, NONE);
    if (is(word, 0x3f000000, 0x08000000)) /* exclusive and ordered, with a status or an old value */
        return clobber(or_zero(word, 0), or_zero(word, 16));
    bool steps_with_tag = is(word, 0xff200400, 0xd9200400);
    return clobber(or_zero(word, 0), steps_with_tag ? or_sp(word, 5) : NONE);
}

static struct a64_instruction decode_vector(uint32_t word) {
    bool is_conversion = is(word, 0x5f20fc00, 0x1e200000) || is(word, 0x5f200000, 0x1e000000);
    bool is_extraction = is(word, 0xbfe0ec00, 0x0e002c00); /* smov and umov */
    return clobber(is_conversion || is_extraction ? or_zero(word, 0) : NONE, NONE);
}

struct a64_instruction a64_decode(uint32_t word) {
    if (is(word, 0x1c000000, 0x10000000))
        return decode_immediate(word);
    if (is(word, 0x1c000000, 0x14000000))
        return decode_control(word);
    if (is(word, 0x0a000000, 0x08000000))
        return decode_memory(word);
    if (is(word, 0x0e000000, 0x0a000000))
        return decode_registers(word);
    if (is(word, 0x0e000000, 0x0e000000))
        return decode_vector(word);
    if (is(word, 0x1e000000, 0x04000000)) /* SVE, where only addvl and addpl can reach sp */
        return clobber(is(word, 0xffa0f000, 0x04205000) ? or_sp(word, 0) : or_zero(word, 0), NONE);
    return transfer(A64_INVALID, 0);
}

uint32_t a64_word_at(const struct elf_image *image, uint64_t address) {
    struct bytes code = elf_image_bytes_at(image, address);
    uint32_t word = 0;
    if (code.size >= sizeof word && address % A64_SIZE == 0)
        memcpy(&word, code.data, sizeof word);
    return word;
}

/* A PLT's stub ends in `add x16, x16, #slot; br x17`, with or without a check of x17 between them,
 * and a veneer for a far call in `add x16, x16, #function; br x16`. */
bool a64_ends_stub(const struct elf_image *image, uint64_t address) {
    const uint32_t check = 0xd503219f; /* autia1716 */
    uint32_t before = a64_word_at(image, address - A64_SIZE);
    if (before == check)
        before = a64_word_at(image, address - 2ULL * A64_SIZE);
    return is(a64_word_at(image, address), 0xffffffdf, 0xd61f0200) &&
           is(before, 0xffc003ff, 0x91000210);
}
