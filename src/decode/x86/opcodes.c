#include "decode/x86/opcodes.h"

#include "base/macros.h"

enum {
    ANY = 0,
    BARE = 1 << SELECT_NONE,
    P66 = 1 << SELECT_66,
    PF3 = 1 << SELECT_F3,
    PF2 = 1 << SELECT_F2,

    READ = USE_READS,
    WRITE = USE_WRITES,
    UPDATE = USE_READS | USE_WRITES,
    LOAD = USE_READS | USE_SETS_REG,
    VECTOR_READ = USE_READS | USE_VECTOR,
    VECTOR_WRITE = USE_WRITES | USE_VECTOR,

    RAX = 1 << X86_RAX,
    RBX = 1 << X86_RBX,
    RCX = 1 << X86_RCX,
    RDX = 1 << X86_RDX,
    RSI = 1 << X86_RSI,
    RDI = 1 << X86_RDI,
    RBP = 1 << X86_RBP,
    RSP = 1 << X86_RSP,
    ALL = 0xffff,
};

#define EXTENSION(number) (1 << (number))

/* In each table the first row that fits counts. */

// clang-format off
static const struct opcode plain[] = {
    {0x50, 0x57, .changed = RSP},                                           /* push */
    {0x58, 0x5f, ANY, 8, USE_SETS_OWN, .changed = RSP},                     /* pop */
    {0x63, 0x63, ANY, 4, LOAD | USE_SIGNED, CALCULATION_COPY},
    {0x68, 0x68, .changed = RSP},
    {0x6a, 0x6a, .changed = RSP},
    {0x69, 0x6b, ANY, WIDTH_OPERAND, LOAD | USE_IMMEDIATE, CALCULATION_MULTIPLY},
    {0x70, 0x7f},                                                           /* branches */
    {0x84, 0x85, ANY, WIDTH_PAIRED, READ | USE_FUSES},                      /* test */
    {0x86, 0x87, ANY, WIDTH_PAIRED, UPDATE | USE_SETS_REG},                 /* xchg */
    {0x88, 0x89, ANY, WIDTH_PAIRED, WRITE, CALCULATION_COPY},
    {0x8a, 0x8b, ANY, WIDTH_PAIRED, LOAD, CALCULATION_COPY},
    {0x8d, 0x8d, ANY, 0, USE_SETS_REG, CALCULATION_ADDRESS},
    {0x8f, 0x8f, EXTENSION(0), 0, WRITE, .changed = RSP},
    {0x90, 0x97, ANY, 8, USE_SETS_OWN, .changed = RAX},                     /* xchg */
    {0x98, 0x98, ANY, 4, UPDATE | USE_ON_RAX | USE_SIGNED, CALCULATION_COPY},
    {0x99, 0x99, .changed = RDX},
    {0x9c, 0x9d, .changed = RSP},
    {0xa4, 0xa7, ANY, WIDTH_PAIRED, READ | USE_STRING, .changed = RSI | RDI | RCX},
    {0xa8, 0xa9},
    {0xaa, 0xab, ANY, WIDTH_PAIRED, WRITE | USE_STRING, .changed = RDI | RCX},
    {0xac, 0xad, ANY, WIDTH_PAIRED, READ | USE_STRING, .changed = RSI | RCX | RAX},
    {0xae, 0xaf, ANY, WIDTH_PAIRED, READ | USE_STRING, .changed = RDI | RCX},
    {0xb0, 0xb7, ANY, 1, USE_SETS_OWN},
    {0xb8, 0xbf, ANY, WIDTH_OPERAND, USE_SETS_OWN | USE_IMMEDIATE, CALCULATION_COPY},
    {0xc0, 0xc1, EXTENSION(4) | EXTENSION(5), WIDTH_PAIRED, UPDATE | USE_SHIFTS, CALCULATION_COPY},
    {0xc0, 0xc1, EXTENSION(7), WIDTH_PAIRED, UPDATE | USE_SHIFTS | USE_SIGNED, CALCULATION_COPY},
    {0xc0, 0xc1, ANY, WIDTH_PAIRED, UPDATE},
    {0xc3, 0xc3, .changed = RSP},                                           /* ret */
    {0xc6, 0xc7, EXTENSION(0), WIDTH_PAIRED, WRITE | USE_IMMEDIATE, CALCULATION_COPY},
    {0xc9, 0xc9, .changed = RSP | RBP},                                     /* leave */
    {0xd0, 0xd3, ANY, WIDTH_PAIRED, UPDATE},                                /* shifts */
    {0xd8, 0xd8, ANY, 4, VECTOR_READ},                                      /* x87 */
    {0xda, 0xda, ANY, 4, VECTOR_READ},
    {0xdc, 0xdc, ANY, 8, VECTOR_READ},
    {0xde, 0xde, ANY, 2, VECTOR_READ},
    {0xdf, 0xdf, EXTENSION(4), .changed = RAX},
    {0xd9, 0xdf, 0xcc, 0, VECTOR_WRITE},
    {0xd9, 0xdf, 0x21, 0, VECTOR_READ},
    {0xe8, 0xe8, .changed = RSP},                                           /* call */
    {0xe9, 0xe9},                                                           /* jmp */
    {0xeb, 0xeb},
    {0xf6, 0xf7, 0x03, WIDTH_PAIRED, READ},                                 /* test */
    {0xf6, 0xf7, 0x0c, WIDTH_PAIRED, UPDATE},                               /* not, neg */
    {0xf6, 0xf7, ANY, WIDTH_PAIRED, READ, .changed = RAX | RDX},            /* mul, div */
    {0xfe, 0xff, EXTENSION(0), WIDTH_PAIRED, UPDATE | USE_IMMEDIATE, CALCULATION_ADD},
    {0xfe, 0xff, EXTENSION(1), WIDTH_PAIRED, UPDATE | USE_IMMEDIATE, CALCULATION_SUBTRACT},
    {0xff, 0xff, EXTENSION(6), 0, READ, .changed = RSP},                    /* push */
};

static const struct opcode after_0f[] = {
    {0x10, 0x10, ANY, WIDTH_BY_SELECTOR, VECTOR_READ},
    {0x11, 0x11, ANY, WIDTH_BY_SELECTOR, VECTOR_WRITE},
    {0x12, 0x16, PF3, WIDTH_VECTOR, VECTOR_READ},
    {0x13, 0x13, ANY, 8, VECTOR_WRITE},
    {0x14, 0x15, ANY, WIDTH_VECTOR, VECTOR_READ},
    {0x12, 0x16, ANY, 8, VECTOR_READ},
    {0x17, 0x17, ANY, 8, VECTOR_WRITE},
    {0x1f, 0x1f},                                                           /* nop */
    {0x28, 0x28, ANY, WIDTH_VECTOR, VECTOR_READ},
    {0x29, 0x29, ANY, WIDTH_VECTOR, VECTOR_WRITE},
    {0x2a, 0x2a, PF3 | PF2, WIDTH_BY_W, READ},
    {0x2b, 0x2b, ANY, WIDTH_BY_SELECTOR, VECTOR_WRITE},
    {0x2c, 0x2d, PF3 | PF2, WIDTH_BY_SELECTOR, LOAD},
    {0x2e, 0x2f, BARE, 4, VECTOR_READ},
    {0x2e, 0x2f, P66, 8, VECTOR_READ},
    {0x31, 0x31, .changed = RAX | RDX},                                     /* rdtsc */
    {0x40, 0x4f, ANY, WIDTH_OPERAND, LOAD},                                 /* cmov */
    {0x50, 0x50, ANY, 0, USE_SETS_REG},
    {0x5a, 0x5a, BARE, WIDTH_HALF, VECTOR_READ},
    {0x5b, 0x5b, ANY, WIDTH_VECTOR, VECTOR_READ},
    {0x51, 0x5f, ANY, WIDTH_BY_SELECTOR, VECTOR_READ},
    {0x60, 0x62, BARE, 4, VECTOR_READ},
    {0x6e, 0x6e, ANY, WIDTH_BY_W, READ},
    {0x60, 0x76, ANY, WIDTH_PACKED, VECTOR_READ},
    {0x77, 0x77},                                                           /* vzeroupper */
    {0x7c, 0x7d, ANY, WIDTH_VECTOR, VECTOR_READ},
    {0x7e, 0x7e, PF3, 8, VECTOR_READ},
    {0x7e, 0x7e, ANY, WIDTH_BY_W, WRITE},
    {0x7f, 0x7f, ANY, WIDTH_PACKED, VECTOR_WRITE},
    {0x80, 0x8f},                                                           /* branches */
    {0x90, 0x9f, ANY, 1, WRITE},                                            /* set */
    {0xa2, 0xa2, .changed = RAX | RBX | RCX | RDX},                         /* cpuid */
    {0xa3, 0xa3, ANY, WIDTH_OPERAND, READ},                                 /* bt */
    {0xa4, 0xa5, ANY, WIDTH_OPERAND, UPDATE},
    {0xab, 0xad, ANY, WIDTH_OPERAND, UPDATE},
    {0xaf, 0xaf, ANY, WIDTH_OPERAND, LOAD, CALCULATION_MULTIPLY},
    {0xb0, 0xb1, ANY, WIDTH_PAIRED, UPDATE, .changed = RAX},                /* cmpxchg */
    {0xb3, 0xb3, ANY, WIDTH_OPERAND, UPDATE},
    {0xb6, 0xb6, ANY, 1, LOAD, CALCULATION_COPY},
    {0xb7, 0xb7, ANY, 2, LOAD, CALCULATION_COPY},
    {0xb8, 0xb8, ANY, WIDTH_OPERAND, LOAD},                                 /* popcnt */
    {0xba, 0xbb, ANY, WIDTH_OPERAND, UPDATE},
    {0xbc, 0xbd, ANY, WIDTH_OPERAND, LOAD},
    {0xbe, 0xbe, ANY, 1, LOAD | USE_SIGNED, CALCULATION_COPY},
    {0xbf, 0xbf, ANY, 2, LOAD | USE_SIGNED, CALCULATION_COPY},
    {0xc0, 0xc1, ANY, WIDTH_PAIRED, UPDATE | USE_SETS_REG},                 /* xadd */
    {0xc2, 0xc2, ANY, WIDTH_BY_SELECTOR, VECTOR_READ},
    {0xc3, 0xc3, ANY, WIDTH_BY_W, WRITE},                                   /* movnti */
    {0xc4, 0xc4, ANY, 2, READ},
    {0xc5, 0xc5, ANY, 0, USE_SETS_REG},
    {0xc6, 0xc6, ANY, WIDTH_VECTOR, VECTOR_READ},
    {0xc8, 0xcf, ANY, 8, USE_SETS_OWN},                                     /* bswap */
    {0xd1, 0xd3, P66, 16, VECTOR_READ},                                     /* shift counts */
    {0xe1, 0xe2, P66, 16, VECTOR_READ},
    {0xf1, 0xf3, P66, 16, VECTOR_READ},
    {0xd6, 0xd6, ANY, 8, VECTOR_WRITE},
    {0xd7, 0xd7, ANY, 0, USE_SETS_REG},                                     /* pmovmskb */
    {0xe6, 0xe6, PF3, WIDTH_HALF, VECTOR_READ},
    {0xe7, 0xe7, ANY, WIDTH_PACKED, VECTOR_WRITE},
    {0xd0, 0xf6, ANY, WIDTH_PACKED, VECTOR_READ},
    {0xf8, 0xfe, ANY, WIDTH_PACKED, VECTOR_READ},
};

static const struct opcode after_0f38[] = {
    {0x18, 0x18, P66, 4, VECTOR_READ},                                      /* broadcasts */
    {0x19, 0x19, P66, 8, VECTOR_READ},
    {0x1a, 0x1a, P66, 16, VECTOR_READ},
    {0x1b, 0x1b, P66, 32, VECTOR_READ},
    {0x58, 0x58, P66, 4, VECTOR_READ},
    {0x59, 0x59, P66, 8, VECTOR_READ},
    {0x5a, 0x5a, P66, 16, VECTOR_READ},
    {0x5b, 0x5b, P66, 32, VECTOR_READ},
    {0x78, 0x78, P66, 1, VECTOR_READ},
    {0x79, 0x79, P66, 2, VECTOR_READ},
    {0x13, 0x13, P66, WIDTH_HALF, VECTOR_READ},
    {0x2e, 0x2f, P66, WIDTH_VECTOR, VECTOR_WRITE},                          /* masked */
    {0x8e, 0x8e, P66, WIDTH_VECTOR, VECTOR_WRITE},
    {0x49, 0x4b, P66},                                                      /* tiles */
    {0x62, 0x63, P66},
    {0x88, 0x89, P66, WIDTH_VECTOR, VECTOR_READ | USE_ELEMENTWISE},         /* expand */
    {0x8a, 0x8b, P66, WIDTH_VECTOR, VECTOR_WRITE | USE_ELEMENTWISE},        /* compress */
    {0x90, 0x93, P66, WIDTH_BY_W, VECTOR_READ | USE_GATHER},
    {0xa0, 0xa3, P66, WIDTH_BY_W, VECTOR_WRITE | USE_GATHER},
    {0xc6, 0xc7, P66},
    {0xf0, 0xf1, PF2, WIDTH_PAIRED, LOAD},                                  /* crc32 */
    {0xf0, 0xf0, ANY, WIDTH_OPERAND, LOAD},                                 /* movbe */
    {0xf1, 0xf1, ANY, WIDTH_OPERAND, WRITE},
    {0xf3, 0xf3, BARE, WIDTH_BY_W, READ | USE_SETS_THIRD},                  /* blsr */
    {0xf6, 0xf6, PF2, WIDTH_BY_W, LOAD | USE_SETS_THIRD},                   /* mulx */
    {0xf5, 0xf5, P66, .changed = ALL},
    {0xf6, 0xf6, BARE, .changed = ALL},
    {0xf2, 0xf7, ANY, WIDTH_BY_W, LOAD},
    {0xc8, 0xcd, BARE, 16, VECTOR_READ},                                    /* SHA */
    {0x26, 0x27, PF3, WIDTH_VECTOR, VECTOR_READ},
    {0x00, 0x1e, BARE, 8, VECTOR_READ},
    {0x00, 0xdf, P66, WIDTH_VECTOR, VECTOR_READ},
};

static const struct opcode after_0f3a[] = {
    {0x0a, 0x0a, P66, 4, VECTOR_READ},
    {0x0b, 0x0b, P66, 8, VECTOR_READ},
    {0x14, 0x14, P66, 1, WRITE},                                            /* extracts */
    {0x15, 0x15, P66, 2, WRITE},
    {0x16, 0x16, P66, WIDTH_BY_W, WRITE},
    {0x17, 0x17, P66, 4, WRITE},
    {0x19, 0x19, P66, 16, VECTOR_WRITE},
    {0x39, 0x39, P66, 16, VECTOR_WRITE},
    {0x1b, 0x1b, P66, 32, VECTOR_WRITE},
    {0x3b, 0x3b, P66, 32, VECTOR_WRITE},
    {0x1d, 0x1d, P66, WIDTH_HALF, VECTOR_WRITE},
    {0x18, 0x18, P66, 16, VECTOR_READ},                                     /* inserts */
    {0x38, 0x38, P66, 16, VECTOR_READ},
    {0x1a, 0x1a, P66, 32, VECTOR_READ},
    {0x3a, 0x3a, P66, 32, VECTOR_READ},
    {0x20, 0x20, P66, 1, READ},
    {0x21, 0x21, P66, 4, VECTOR_READ},
    {0x22, 0x22, P66, WIDTH_BY_W, READ},
    {0x27, 0x27, P66, WIDTH_BY_W, VECTOR_READ},                             /* on one number */
    {0x51, 0x51, P66, WIDTH_BY_W, VECTOR_READ},
    {0x55, 0x55, P66, WIDTH_BY_W, VECTOR_READ},
    {0x57, 0x57, P66, WIDTH_BY_W, VECTOR_READ},
    {0x67, 0x67, P66, WIDTH_BY_W, VECTOR_READ},
    {0x60, 0x63, P66, 16, VECTOR_READ, .changed = RCX},                     /* pcmpistri */
    {0x5c, 0x5f, P66, 0, VECTOR_READ},                                      /* FMA4 */
    {0x68, 0x6f, P66, 0, VECTOR_READ},
    {0x78, 0x7f, P66, 0, VECTOR_READ},
    {0xf0, 0xf0, PF2, WIDTH_BY_W, LOAD},                                    /* rorx */
    {0x00, 0xdf, P66, WIDTH_VECTOR, VECTOR_READ},
};
// clang-format on

static struct opcode make(uint8_t width, uint16_t use) {
    return (struct opcode){.width = width, .use = use};
}

/* Eight operations, each in the same six forms and in a group with a constant. */
static struct opcode find_arithmetic(const struct encoding *in) {
    static const uint8_t calculations[] = {
        CALCULATION_ADD, CALCULATION_OR,       CALCULATION_OTHER, CALCULATION_OTHER,
        CALCULATION_AND, CALCULATION_SUBTRACT, CALCULATION_XOR,   CALCULATION_OTHER};
    enum { COMPARE = 7 };
    bool is_in_group = in->opcode >= 0x80;
    unsigned operation = is_in_group ? in->extension : in->opcode >> 3;
    uint16_t use = is_in_group      ? UPDATE | USE_IMMEDIATE
                   : in->opcode & 4 ? UPDATE | USE_IMMEDIATE | USE_ON_RAX
                   : in->opcode & 2 ? LOAD
                                    : UPDATE;
    if (operation == COMPARE)
        return make(WIDTH_PAIRED, use & USE_IMMEDIATE ? READ : READ | USE_FUSES);
    uint8_t calculation = calculations[operation];
    if (use == LOAD && (calculation == CALCULATION_ADD || calculation == CALCULATION_SUBTRACT ||
                        calculation == CALCULATION_AND))
        use |= USE_FUSES;
    return (struct opcode){.width = WIDTH_PAIRED, use, calculation};
}

/* Those that the rows cannot tell apart. */
static bool find_in_0f(const struct encoding *in, struct opcode *out) {
    bool is_wide = in->rex & REX_W;
    if (in->is_vector && (in->opcode >> 4 == 4 || in->opcode >> 4 == 9)) /* on masks */
        *out = make(0, in->opcode == 0x91 ? VECTOR_WRITE : in->opcode >= 0x93 ? LOAD : VECTOR_READ);
    else if ((in->opcode == 0x18 || in->opcode == 0x0d) && in->is_in_memory && in->extension < 4)
        *out = make(0, READ | USE_PREFETCH);
    else if ((in->opcode == 0x12 && in->selector == SELECT_F2 && in->vector_bytes > 16) ||
             (in->opcode == 0xe6 && in->is_evex && is_wide)) /* vmovddup, vcvtqq2pd */
        *out = make(WIDTH_VECTOR, VECTOR_READ);
    else if (in->opcode == 0x1e && in->extension == 7) /* endbr64 */
        *out = make(0, 0);
    else if (in->opcode == 0xba && in->extension == 4) /* bt */
        *out = make(WIDTH_OPERAND, READ);
    else if (in->opcode == 0xc7 && in->extension == 1) /* cmpxchg16b */
        *out = (struct opcode){.width = is_wide ? 16 : 8, UPDATE, .changed = RAX | RDX};
    else
        return false;
    return true;
}

static bool find_in_0f38(const struct encoding *in, struct opcode *out) {
    static const uint8_t parts[] = {WIDTH_HALF, WIDTH_QUARTER, WIDTH_EIGHTH,
                                    WIDTH_HALF, WIDTH_QUARTER, WIDTH_HALF};
    static const uint8_t scalars[] = {0x2d, 0x43, 0x4d, 0x4f, 0xcb, 0xcd};
    unsigned row = in->opcode >> 4, column = in->opcode & 15;
    bool is_66 = in->selector == SELECT_66, resizes = row >= 1 && row <= 3 && column < 6;
    bool is_scalar_fma = row >= 0x9 && row <= 0xb && column >= 9 && column % 2 == 1;
    bool is_other_scalar = in->is_evex && memchr(scalars, in->opcode, sizeof scalars);
    if (resizes && in->selector == SELECT_F3)
        *out = make(parts[column], VECTOR_WRITE);
    else if (resizes && is_66 && row > 1)
        *out = make(parts[column], VECTOR_READ);
    else if (is_66 && (is_scalar_fma || is_other_scalar))
        *out = make(WIDTH_BY_W, VECTOR_READ);
    else
        return false;
    return true;
}

bool opcode_find(const struct encoding *in, struct opcode *out) {
    static const struct {
        const struct opcode *rows;
        size_t count;
    } maps[] = {{plain, COUNT_OF(plain)},
                {after_0f, COUNT_OF(after_0f)},
                {after_0f38, COUNT_OF(after_0f38)},
                {after_0f3a, COUNT_OF(after_0f3a)}};
    if (in->map >= COUNT_OF(maps) || (in->map == MAP_PLAIN && in->is_vector))
        return false;
    if (in->map == MAP_PLAIN && (in->opcode < 0x40 || in->opcode >> 2 == 0x80 >> 2)) {
        *out = find_arithmetic(in);
        return true;
    }
    if ((in->map == MAP_0F && find_in_0f(in, out)) ||
        (in->map == MAP_0F38 && find_in_0f38(in, out)))
        return true;
    unsigned variant = 1 << (in->map == MAP_PLAIN ? in->extension : in->selector);
    for (size_t i = 0; i < maps[in->map].count; i++) {
        *out = maps[in->map].rows[i];
        if (in->opcode >= out->first && in->opcode <= out->last &&
            (out->variants == ANY || out->variants & variant))
            return true;
    }
    return false;
}
