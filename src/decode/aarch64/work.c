/* What an instruction means for the speed of a loop. Those that only move, choose or convert bits
 * are no arithmetic, as scalar code uses them too. */
#include "decode/aarch64/aarch64.h"

static void name_vectors(uint32_t word, unsigned neon_bits, struct work *work) {
    work->extension = a64_is_sve(word) ? isa_aarch64.scalable_extension : "NEON";
    work->extension_rank = a64_is_sve(word);
    work->width_bits = a64_is_sve(word) ? 128 : neon_bits;
}

static void compute_on_vectors(uint32_t word, bool is_float, struct work *work) {
    work->kind = WORK_VECTOR;
    work->is_packed_float = is_float;
    name_vectors(word, bit(word, 30) ? 128 : 64, work);
}

static bool is_stack_slot(const struct memory_operand *memory) {
    return memory->index.source == SOURCE_NONE && !memory->has_vector_index &&
           (memory->base == A64_STACK_POINTER || memory->base == A64_FRAME_POINTER);
}

static void describe_access(const struct instruction *instruction, struct work *work) {
    uint32_t word = a64_word(instruction->bytes);
    struct step step = a64_step_of(instruction);
    const struct memory_operand *memory = &step.memory;
    if (!memory->touch || is_stack_slot(memory))
        return;
    work->stores = memory->touch & TOUCH_WRITES;
    work->is_locked = work->stores && memory->touch & TOUCH_IS_ATOMIC;
    work->is_gather = memory->has_vector_index;
    if (instruction->target && memory->index.source == SOURCE_NONE && !work->is_gather)
        return;
    work->kind = WORK_MEMORY;
    bool is_vector = a64_is_sve(word) ? memory->width > sizeof(uint64_t) || step.is_scalable ||
                                            memory->index.source != SOURCE_NONE || work->is_gather
                                      : bit(word, 26) && memory->width >= 16 << step.is_pair;
    if (is_vector && !step.is_prefetch) {
        work->kind = WORK_VECTOR_MOVE;
        name_vectors(word, 128, work);
    }
}

/* The groups that have one number in each register, and that are no part of NEON. */
static void describe_float(uint32_t word, struct work *work) {
    enum { SQUARE_ROOT = 3, FIRST_ROUNDING = 8 };
    bool has_one_source = fits(word, 0x01207c00, 0x00204000);
    bool has_two_sources = fits(word, 0x01200c00, 0x00200800);
    bool compares = fits(word, 0x01203c00, 0x00202000) || fits(word, 0x01200c00, 0x00200400);
    unsigned operation = bits(word, 20, 15);
    work->is_divide = (has_one_source && operation == SQUARE_ROOT) ||
                      (has_two_sources && bits(word, 15, 12) == 1);
    if (bit(word, 24) || has_two_sources || compares || work->is_divide ||
        (has_one_source && operation >= FIRST_ROUNDING))
        work->kind = WORK_SCALAR_FLOAT;
}

enum elements { ELEMENTS_MOVED, ELEMENTS_INTEGER, ELEMENTS_FLOAT };

/* By the five bits at 12. */
static enum elements elements_of_one_source(uint32_t word, struct work *work) {
    unsigned operation = bits(word, 16, 12);
    bool is_upper = bit(word, 23);
    work->is_divide = operation == 0x1f && is_upper && bit(word, 29);
    switch (operation) {
    case 0x00 ... 0x01: /* rev */
    case 0x05:          /* not; and cnt, which is how scalar code counts bits */
    case 0x0f:          /* fabs, fneg */
    case 0x12 ... 0x17: /* narrowing and widening */
    case 0x1a ... 0x1b: /* conversions */
        return ELEMENTS_MOVED;
    case 0x1c ... 0x1d: /* estimates, or conversions */
        return !is_upper ? ELEMENTS_MOVED : operation == 0x1c ? ELEMENTS_INTEGER : ELEMENTS_FLOAT;
    default:
        return operation >= 0x0c ? ELEMENTS_FLOAT : ELEMENTS_INTEGER;
    }
}

static enum elements elements_of_two_sources(uint32_t word, struct work *work) {
    enum { LOGIC = 0x03, FIRST_FLOAT = 0x18, DIVIDE = 0x1f };
    unsigned operation = bits(word, 15, 11);
    work->is_divide = operation == DIVIDE && bit(word, 29) && !bit(word, 23);
    return operation == LOGIC        ? ELEMENTS_MOVED
           : operation < FIRST_FLOAT ? ELEMENTS_INTEGER
                                     : ELEMENTS_FLOAT;
}

/* Its right side is one element of a register. */
static enum elements elements_by_element(uint32_t word) {
    unsigned operation = bits(word, 15, 12);
    bool is_second_half = bit(word, 29);
    bool is_plain = operation == 1 || operation == 5 || operation == 9;
    bool is_complex = is_second_half && operation < 8 && operation % 2 == 1;
    bool widens_halves = operation % 4 == 0 && operation / 8 == is_second_half;
    bool widens_bfloats = operation == 0xf && !is_second_half && bit(word, 22);
    return is_plain || is_complex || widens_halves || widens_bfloats ? ELEMENTS_FLOAT
                                                                     : ELEMENTS_INTEGER;
}

static enum elements elements_of_neon(uint32_t word, struct work *work) {
    if (bit(word, 24) && !bit(word, 10))
        return elements_by_element(word);
    if (bit(word, 24)) { /* constants, widening and conversions are among the shifts */
        unsigned operation = bits(word, 15, 11);
        return bits(word, 22, 19) == 0 || operation == 0x14 || operation >= 0x1c ? ELEMENTS_MOVED
                                                                                 : ELEMENTS_INTEGER;
    }
    if (bit(word, 21) && bit(word, 10))
        return elements_of_two_sources(word, work);
    if (bit(word, 21) && !bit(word, 11)) /* of different sizes */
        return ELEMENTS_INTEGER;
    if (bit(word, 21) && bits(word, 20, 17) == 0x8) /* across a vector, or over a pair */
        return bits(word, 16, 14) == 3 ? ELEMENTS_FLOAT
               : bit(word, 30)         ? ELEMENTS_INTEGER
                                       : ELEMENTS_MOVED;
    if (bit(word, 21))
        return bits(word, 20, 17) == 0x4 ? ELEMENTS_INTEGER /* AES */
                                         : elements_of_one_source(word, work);
    if (bit(word, 15) && bit(word, 10)) /* dot products, and complex numbers */
        return bit(word, 14) ? ELEMENTS_FLOAT : ELEMENTS_INTEGER;
    if (fits(word, 0x0040c400, 0x00400400)) /* as with two sources, at half precision */
        return elements_of_two_sources(word | 0xc000, work);
    return ELEMENTS_MOVED;
}

static void describe_simd(uint32_t word, struct work *work) {
    bool is_scalar = bit(word, 28);
    if (is_scalar && !bit(word, 30))
        return describe_float(word, work);
    if (bit(word, 31) || fits(word, 0xffe00000, 0x5e000000)) { /* hashes */
        if (bit(word, 31) || !bit(word, 10))
            compute_on_vectors(word, false, work);
        return;
    }
    enum elements elements = elements_of_neon(word, work);
    if (is_scalar && elements == ELEMENTS_FLOAT)
        work->kind = WORK_SCALAR_FLOAT;
    else if (!is_scalar && elements != ELEMENTS_MOVED)
        compute_on_vectors(word, elements == ELEMENTS_FLOAT, work);
}

static enum elements elements_of_sve(uint32_t word, struct work *work) {
    static const struct {
        uint32_t mask, pattern;
        enum elements elements;
        bool is_divide;
    } groups[] = {
        {0xff3ce000, 0x04140000, ELEMENTS_INTEGER, true}, /* sdiv */
        {0xff38e000, 0x04180000, ELEMENTS_MOVED},         /* logic */
        {0xff38e000, 0x04102000, ELEMENTS_MOVED},         /* movprfx */
        {0xff3ee000, 0x0416a000, ELEMENTS_INTEGER},       /* abs, neg */
        {0xff38e000, 0x0410a000, ELEMENTS_MOVED},         /* extensions of the sign */
        {0xff3ce000, 0x041ca000, ELEMENTS_MOVED},         /* fabs, fneg, not */
        {0xff200000, 0x04000000, ELEMENTS_INTEGER},
        {0xff20e000, 0x04200000, ELEMENTS_INTEGER}, /* sums */
        {0xff20e000, 0x04206000, ELEMENTS_INTEGER}, /* products */
        {0xff20e000, 0x04208000, ELEMENTS_INTEGER}, /* shifts */
        {0xff000000, 0x24000000, ELEMENTS_INTEGER}, /* this and the next: comparisons */
        {0xff204000, 0x25000000, ELEMENTS_INTEGER},
        {0xff38c000, 0x2538c000, ELEMENTS_MOVED},       /* constants */
        {0xff20c000, 0x2520c000, ELEMENTS_INTEGER},     /* with a constant */
        {0xfe000000, 0x44000000, ELEMENTS_INTEGER},     /* mostly of SVE2 */
        {0xff3ee000, 0x650c8000, ELEMENTS_FLOAT, true}, /* fdiv */
        {0xff3fe000, 0x650da000, ELEMENTS_FLOAT, true}, /* fsqrt */
        {0xfe3ce000, 0x6408a000, ELEMENTS_MOVED},       /* this and the next: conversions */
        {0xff30e000, 0x6510a000, ELEMENTS_MOVED},
        {0xfe000000, 0x64000000, ELEMENTS_FLOAT},
    };
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (fits(word, groups[i].mask, groups[i].pattern)) {
            work->is_divide = groups[i].is_divide;
            return groups[i].elements;
        }
    }
    return ELEMENTS_MOVED;
}

/* Spin loops wait with yield, wfe and wfet, or with isb because it takes longer than yield. */
static bool is_pause(uint32_t word) {
    return word == 0xd503203f || word == 0xd503205f || fits(word, 0xffffffe0, 0xd5031000) ||
           fits(word, 0xfffff0ff, 0xd50330df);
}

struct work a64_describe(const struct isa *isa, const struct instruction *instruction) {
    (void)isa;
    struct work work = {0};
    if (instruction->is_data)
        return work;
    uint32_t word = a64_word(instruction->bytes);
    if (a64_is_simd(word)) {
        describe_simd(word, &work);
    } else if (a64_is_sve(word) && !bit(word, 31)) {
        enum elements elements = elements_of_sve(word, &work);
        if (elements != ELEMENTS_MOVED)
            compute_on_vectors(word, elements == ELEMENTS_FLOAT, &work);
    } else {
        work.is_divide = fits(word, 0x7fe0f800, 0x1ac00800);
        work.is_pause = is_pause(word);
        describe_access(instruction, &work);
    }
    return work;
}
