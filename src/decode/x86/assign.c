/* x86 instructions as assignments. */
#include "decode/assignment.h"
#include "decode/x86/decoded.h"

/* 0 for all but the general registers. */
static uint8_t number_of(const struct isa *isa, ZydisRegister name) {
    static const uint8_t long_mode[] = {1, 3, 2, 4, 8, 7, 5, 6};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64)
        return 0;
    size_t code = whole - ZYDIS_REGISTER_RAX;
    return isa->address_bits == 64 && code < COUNT_OF(long_mode) ? long_mode[code] : code + 1;
}

static uint64_t changed_by_calls(const struct isa *isa) {
    static const ZydisRegister names[] = {
        ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RDX,
        ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_R8,
        ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11};
    uint64_t set = 0;
    for (size_t i = 0; i < (isa->address_bits == 64 ? COUNT_OF(names) : 3); i++)
        set |= REGISTER_SET(number_of(isa, names[i]));
    return set;
}

static void read_memory(const struct isa *isa, const struct instruction *instruction,
                        const ZydisDecodedOperand *operand, struct assignment *out) {
    bool is_relative = operand->mem.base == ZYDIS_REGISTER_RIP;
    out->form = (struct address_form){
        number_of(isa, operand->mem.base), number_of(isa, operand->mem.index), operand->mem.scale,
        is_relative ? (int64_t)instruction->target : operand->mem.disp.value};
    out->is_gather = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
    out->width = operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? 0 : operand->size / 8;
    out->stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static struct term term_of(const struct isa *isa, const ZydisDecodedOperand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (struct term){TERM_CONSTANT, operand->imm.value.s};
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return (struct term){TERM_MEMORY};
    uint8_t number =
        operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(isa, operand->reg.value) : 0;
    return (struct term){number ? TERM_REGISTER : TERM_NONE, number};
}

static void set(struct assignment *out, enum calculation calculation, struct term left,
                struct term right) {
    out->calculation = calculation;
    out->left = left;
    out->right = right;
}

static struct term constant(int64_t number) { return (struct term){TERM_CONSTANT, number}; }

static void find_calculation(const struct isa *isa, const struct decoded *decoded,
                             struct assignment *out) {
    size_t count = decoded->is.operand_count_visible;
    struct term first = term_of(isa, &decoded->operands[0]);
    struct term last = term_of(isa, &decoded->operands[MAX(count, 2) - 1]);
    bool is_with_itself =
        first.kind == TERM_REGISTER && last.kind == TERM_REGISTER && first.number == last.number;
    out->target = first;
    switch (decoded->is.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return set(out, CALCULATION_COPY, last, last);
    case ZYDIS_MNEMONIC_LEA:
        return set(out, CALCULATION_ADDRESS, last, last);
    case ZYDIS_MNEMONIC_ADD:
        return set(out, CALCULATION_ADD, first, last);
    case ZYDIS_MNEMONIC_SUB:
        return set(out, CALCULATION_SUBTRACT, first, last);
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        return set(out, CALCULATION_ADD, first,
                   constant(decoded->is.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1));
    case ZYDIS_MNEMONIC_NEG:
        return set(out, CALCULATION_MULTIPLY, first, constant(-1));
    case ZYDIS_MNEMONIC_SHL:
        if (last.kind == TERM_CONSTANT)
            set(out, CALCULATION_MULTIPLY, first, constant((int64_t)(1ULL << (last.number & 63))));
        return;
    case ZYDIS_MNEMONIC_IMUL:
        if (count > 1)
            set(out, CALCULATION_MULTIPLY, term_of(isa, &decoded->operands[count - 2]), last);
        return;
    case ZYDIS_MNEMONIC_AND:
        return set(out, CALCULATION_AND, first, last);
    case ZYDIS_MNEMONIC_XOR:
        if (is_with_itself)
            set(out, CALCULATION_COPY, constant(0), last);
        else if (last.kind != TERM_CONSTANT)
            set(out, CALCULATION_XOR, first, last);
        return;
    case ZYDIS_MNEMONIC_CRC32:
        return set(out, CALCULATION_XOR, first, last);
    default:
        return;
    }
}

void x86_assign(const struct isa *isa, const struct instruction *instruction,
                struct assignment *out) {
    *out = (struct assignment){0};
    struct decoded decoded = {0};
    if (instruction->is_padding || !x86_decode_fully(isa, instruction, &decoded))
        return;
    for (size_t i = 0; i < decoded.is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        struct term term = term_of(isa, operand);
        /* A conditional write keeps the old value otherwise. */
        unsigned reading = ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE;
        if (term.kind == TERM_REGISTER && (operand->actions & reading))
            out->reads |= REGISTER_SET(term.number);
        if (term.kind == TERM_REGISTER && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            out->writes |= REGISTER_SET(term.number);
        if (term.kind == TERM_MEMORY && i < decoded.is.operand_count_visible)
            read_memory(isa, instruction, operand, out);
    }
    if (instruction->transfer == TRANSFER_CALL)
        out->writes = changed_by_calls(isa);
    else
        find_calculation(isa, &decoded, out);
}
