/* x86 in its 64-bit and 32-bit modes, through Zydis. */
#include "decode/x86/decoded.h"

bool x86_decode_fully(const struct isa *isa, const struct instruction *instruction,
                      struct decoded *out) {
    ZydisDecoder decoder = x86_decoder(isa);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, instruction->bytes, instruction->size,
                                               &out->is, out->operands));
}

static void format(const struct isa *isa, const struct instruction *instruction,
                   struct buffer *out) {
    static const ZydisFormatterProperty unwanted[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING};
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        ZydisFormatterSetProperty(&formatter, unwanted[i], 0);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE);
    struct decoded decoded;
    char text[256];
    if (x86_decode_fully(isa, instruction, &decoded) &&
        ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded.is, decoded.operands,
                                                     decoded.is.operand_count_visible, text,
                                                     sizeof text, instruction->address, NULL)))
        buffer_append_string(out, text);
    else
        buffer_printf(out, ".byte 0x%02x", instruction->bytes[0]);
}

static bool contains_any(const char *name, const char *const *parts) {
    for (; *parts; parts++)
        if (strstr(name, *parts))
            return true;
    return false;
}
#define CONTAINS_ANY(name, ...) contains_any(name, (const char *const[]){__VA_ARGS__, NULL})

/* `name` is without the "v" of AVX. Packed integer operations start with "p", as "pmaxsd" does. */
static bool is_scalar(const char *name) {
    const char *end = name + strlen(name) - 2;
    if (name[0] == 'p' || strstr(name, "broadcast"))
        return false;
    return (end[0] == 's' && strchr("sdh", end[1])) || CONTAINS_ANY(name, "ss2", "sd2", "sh2");
}

static bool is_packed_float(const char *name) {
    const char *end = name + strlen(name) - 2;
    return name[0] != 'p' && end[0] == 'p' && strchr("sdh", end[1]) && !strstr(name, "movmsk");
}

/* Scalar code uses these too: to copy, to clear, to change a sign and to choose without a branch.
 */
static bool only_moves_bits(const char *name) {
    return (strstr(name, "mov") && !strstr(name, "movmsk")) ||
           CONTAINS_ANY(name, "and", "xor", "por", "orp", "ternlog", "blend", "unpck", "shuf",
                        "perm", "align", "insr", "extr", "insert", "broadcast", "lddqu", "cvt");
}

/* Subtracting a register from itself, or comparing it with itself, makes a constant. */
static bool makes_constant(const char *name, const struct decoded *decoded) {
    const ZydisDecodedOperand *last = &decoded->operands[decoded->is.operand_count_visible - 1];
    return decoded->is.operand_count_visible >= 2 && CONTAINS_ANY(name, "psub", "pcmp") &&
           last->type == ZYDIS_OPERAND_TYPE_REGISTER && last[-1].type == last->type &&
           last[-1].reg.value == last->reg.value;
}

static void name_extension(const ZydisDecodedInstruction *is, struct work *work) {
    static const struct {
        ZydisISAExt id;
        const char *name;
    } extensions[] = {
        {ZYDIS_ISA_EXT_MMX, "MMX"},
        {ZYDIS_ISA_EXT_SSE, "SSE"},
        {ZYDIS_ISA_EXT_SSE2, "SSE2"},
        {ZYDIS_ISA_EXT_SSE3, "SSE3"},
        {ZYDIS_ISA_EXT_SSSE3, "SSSE3"},
        {ZYDIS_ISA_EXT_SSE4, "SSE4"},
        {ZYDIS_ISA_EXT_AVX, "AVX"},
        {ZYDIS_ISA_EXT_FMA, "AVX+FMA"},
        {ZYDIS_ISA_EXT_AVX2, "AVX2"},
        {ZYDIS_ISA_EXT_AVX2GATHER, "AVX2"},
        {ZYDIS_ISA_EXT_AVX512EVEX, "AVX-512"},
    };
    ZydisISAExt id = is->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? ZYDIS_ISA_EXT_AVX512EVEX
                                                                     : is->meta.isa_ext;
    work->extension = ZydisISAExtGetString(id);
    work->extension_rank = COUNT_OF(extensions); /* one for a special purpose, such as AES */
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        if (extensions[i].id == id) {
            work->extension = extensions[i].name;
            work->extension_rank = i;
        }
    }
}

static bool is_stack_slot(const ZydisDecodedOperand *memory) {
    ZydisRegister base = memory->mem.base;
    return memory->mem.index == ZYDIS_REGISTER_NONE &&
           (base == ZYDIS_REGISTER_RSP || base == ZYDIS_REGISTER_ESP ||
            (base == ZYDIS_REGISTER_RBP && memory->mem.disp.value < 0));
}

/* The widest vector register that it names, and its access to data other than constants and the
 * stack's own slots; each 0 if there is none. */
static void measure_operands(const struct decoded *decoded, unsigned *register_bits,
                             unsigned *memory_bits) {
    *register_bits = *memory_bits = 0;
    for (size_t i = 0; i < decoded->is.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
            if (class == ZYDIS_REGCLASS_MMX || class == ZYDIS_REGCLASS_XMM ||
                class == ZYDIS_REGCLASS_YMM || class == ZYDIS_REGCLASS_ZMM)
                *register_bits = MAX(*register_bits,
                                     ZydisRegisterClassGetWidth(decoded->is.machine_mode, class));
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->actions) {
            if (operand->mem.base != ZYDIS_REGISTER_RIP && !is_stack_slot(operand))
                *memory_bits = operand->size;
        }
    }
}

static bool stores(const struct decoded *decoded) {
    const ZydisDecodedOperand *target = &decoded->operands[0];
    return decoded->is.operand_count > 0 && target->type == ZYDIS_OPERAND_TYPE_MEMORY &&
           (target->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) && !is_stack_slot(target);
}

static struct work describe(const struct isa *isa, const struct instruction *instruction) {
    struct decoded decoded;
    if (instruction->is_padding || !x86_decode_fully(isa, instruction, &decoded))
        return (struct work){0};
    const char *name = ZydisMnemonicGetString(decoded.is.mnemonic);
    name += name[0] == 'v';
    unsigned memory_bits;
    struct work work = {
        .is_divide = CONTAINS_ANY(name, "div", "sqrt") && !strstr(name, "rsqrt"),
        .is_gather = CONTAINS_ANY(name, "gather", "scatter"),
        .is_locked = (decoded.is.attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
                     (decoded.is.mnemonic == ZYDIS_MNEMONIC_XCHG &&
                      decoded.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY),
        .is_pause = CONTAINS_ANY(name, "pause", "mwait"),
        .stores = stores(&decoded),
    };
    measure_operands(&decoded, &work.width_bits, &memory_bits);
    work.kind = memory_bits > 0 ? WORK_MEMORY : WORK_OTHER;
    if (work.width_bits == 0) {
        if (decoded.is.meta.category == ZYDIS_CATEGORY_X87_ALU &&
            CONTAINS_ANY(name, "add", "sub", "mul", "div", "sqrt"))
            work.kind = WORK_SCALAR_FLOAT;
    } else if (only_moves_bits(name)) {
        if (memory_bits >= 128)
            work.kind = WORK_VECTOR_MOVE;
    } else if (is_scalar(name)) {
        work.kind = WORK_SCALAR_FLOAT;
    } else if (!makes_constant(name, &decoded)) {
        work.kind = WORK_VECTOR;
        work.is_packed_float = is_packed_float(name);
    }
    name_extension(&decoded.is, &work);
    return work;
}

/* How far before a jump compilers put the instructions that read and bound its table. */
enum { TABLE_REACH = 10 };

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

/* The address that was last put in the register. It may have been hoisted out of a loop, and lie
 * anywhere in the function. */
static uint64_t address_in(const struct isa *isa, const instruction_vector *code, size_t index,
                           ZydisRegister name) {
    enum { SEARCH_LIMIT = 1 << 14 };
    for (size_t back = 1; back < MIN(code->count, SEARCH_LIMIT); back++) {
        const struct instruction *earlier =
            &code->items[(index + code->count - back) % code->count];
        struct decoded decoded;
        if (earlier->target && !earlier->is_direct && !earlier->may_be_constant &&
            x86_decode_fully(isa, earlier, &decoded) && decoded.is.mnemonic == ZYDIS_MNEMONIC_LEA &&
            is_register(&decoded.operands[0], name))
            return earlier->target;
    }
    return 0;
}

/* From a check such as `cmp eax, 7; ja default` just before the jump, or 0. */
static size_t table_bound(const struct isa *isa, const instruction_vector *code, size_t index) {
    for (size_t i = index; i-- > 1 && index - i <= TABLE_REACH;) {
        if (code->items[i].transfer == TRANSFER_NONE)
            continue;
        struct decoded branch, check;
        if (!x86_decode_fully(isa, &code->items[i], &branch) ||
            !x86_decode_fully(isa, &code->items[i - 1], &check) ||
            branch.is.mnemonic != ZYDIS_MNEMONIC_JNBE || check.is.mnemonic != ZYDIS_MNEMONIC_CMP ||
            check.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return 0;
        return (uint16_t)check.operands[1].imm.value.u + 1;
    }
    return 0;
}

/* Either `add TARGET, TABLE; jmp TARGET`, or the target is read from [TABLE + INDEX * SIZE]. */
static bool find_table(const struct isa *isa, const instruction_vector *code, size_t index,
                       struct jump_table *out) {
    struct decoded decoded;
    if (!x86_decode_fully(isa, &code->items[index], &decoded))
        return false;
    *out = (struct jump_table){.entry_count = table_bound(isa, code, index)};
    ZydisDecodedOperand source = decoded.operands[0];
    for (size_t i = index; source.type == ZYDIS_OPERAND_TYPE_REGISTER;) {
        if (i == 0 || index - --i > TABLE_REACH ||
            !x86_decode_fully(isa, &code->items[i], &decoded))
            return false;
        if (decoded.is.operand_count_visible != 2 ||
            !is_register(&decoded.operands[0], source.reg.value))
            continue;
        source = decoded.operands[1];
        if (decoded.is.mnemonic == ZYDIS_MNEMONIC_ADD &&
            source.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            out->address = address_in(isa, code, i, source.reg.value);
            out->entry_size = sizeof(int32_t);
            out->origin = out->address;
            out->is_signed = true;
            return out->address != 0;
        }
        if (decoded.is.mnemonic != ZYDIS_MNEMONIC_MOV)
            return false;
    }
    out->entry_size = isa->address_bits / 8;
    if (source.type != ZYDIS_OPERAND_TYPE_MEMORY || source.mem.scale != out->entry_size)
        return false;
    out->address = source.mem.disp.value +
                   (source.mem.base ? address_in(isa, code, index, source.mem.base) : 0);
    return true;
}

static unsigned widest_bits(const char *cpu_flags) {
    return strstr(cpu_flags, "avx512f") ? 512
           : strstr(cpu_flags, "avx")   ? 256
           : strstr(cpu_flags, "sse")   ? 128
                                        : 0;
}

static const char *advise_widening(unsigned width_bits) {
    return width_bits < 256 ? "try building with -march=native"
                            : "try -march=native -mprefer-vector-width=512";
}

#define OPERATIONS                                                                                 \
    .decode = x86_read_instruction, .describe = describe, .format = format,                        \
    .find_table = find_table, .widest_bits = widest_bits, .advise_widening = advise_widening,      \
    .assign = x86_assign

const struct isa isa_x86_64 = {OPERATIONS, 64, X86_64_RSP, X86_64_RBP, X86_64_RAX, X86_64_RDI};
const struct isa isa_x86 = {OPERATIONS, 32, X86_ESP, X86_EBP, X86_EAX};
