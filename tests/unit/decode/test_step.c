/* Compares the decoder of accesses with Zydis, on every opcode in every encoding. */
#include "decode/step.h"
#include "unit.h"
#include "unwind/x86_64/encoding.h"

#include <Zydis/Zydis.h>

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static size_t known_count, fault_count;

static uint8_t number_of(ZydisRegister name) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (name == ZYDIS_REGISTER_RIP)
        return SOURCE_END;
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return NO_REGISTER;
    return x86_register(whole - ZYDIS_REGISTER_RAX, whole >= ZYDIS_REGISTER_R8);
}

static const char *compare_memory(const struct memory_operand *ours,
                                  const ZydisDecodedOperand *theirs, bool is_string) {
    uint8_t touch = (theirs->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? TOUCH_READS : 0) |
                    (theirs->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? TOUCH_WRITES : 0);
    if (ours->base != number_of(theirs->mem.base))
        return is_string ? NULL : "base";
    if (ours->index.source != number_of(theirs->mem.index) ||
        (ours->index.source != NO_REGISTER && 1 << ours->index.shift != theirs->mem.scale))
        return "index";
    if (ours->has_vector_index != (theirs->mem.type == ZYDIS_MEMOP_TYPE_VSIB))
        return "gather";
    if (!ours->is_opaque && ours->displacement != theirs->mem.disp.value)
        return "displacement";
    if (ours->width && ours->width != theirs->size / 8)
        return "width";
    return (ours->touch & (TOUCH_READS | TOUCH_WRITES)) == touch ? NULL : "direction";
}

static const char *compare(const struct step *step, const struct decoded *decoded) {
    if (step->size != decoded->instruction.length)
        return "size";
    bool has_memory = false;
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        uint8_t number = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                             ? number_of(operand->reg.value)
                             : NO_REGISTER;
        if (number < X86_RIP && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            !(step->changed >> number & 1))
            return "changed register";
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || !step->memory.touch ||
            (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && !step->is_string))
            continue;
        has_memory = true;
        const char *fault = compare_memory(&step->memory, operand, step->is_string);
        if (fault)
            return fault;
    }
    const ZydisAccessedFlags *flags = decoded->instruction.cpu_flags;
    if (step->keeps_flags && flags && flags->modified | flags->set_0 | flags->undefined)
        return "flags";
    return step->memory.touch && !has_memory ? "no memory" : NULL;
}

static void check(const uint8_t *bytes) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    struct decoded decoded;
    struct step step;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, MAX_INSTRUCTION_SIZE,
                                             &decoded.instruction, decoded.operands)) ||
        !steps_x86_64.decode((struct code_part){0, bytes_of(bytes, MAX_INSTRUCTION_SIZE)}, &step) ||
        (uint16_t)step.changed == UINT16_MAX)
        return;
    known_count++;
    const char *fault = compare(&step, &decoded);
    if (fault && fault_count++ < 50) {
        print_error("%s of %s:", fault, ZydisMnemonicGetString(decoded.instruction.mnemonic));
        for (size_t i = 0; i < decoded.instruction.length; i++)
            print_error(" %02x", bytes[i]);
        print_error("\n");
    }
}

/* Each opcode after `opening`, with each extension, on a register and on three kinds of address. */
static void check_opcodes(const uint8_t *opening, size_t size) {
    static const uint8_t forms[][2] = {{0xc6, 1}, {0x44, 0x8b}, {0x05, 1}, {0x04, 0xcd}};
    uint8_t bytes[2 * MAX_INSTRUCTION_SIZE];
    memset(bytes, 3, sizeof bytes);
    memcpy(bytes, opening, size);
    for (unsigned variant = 0; variant < COUNT_OF(forms) << 11; variant++) {
        bytes[size] = variant;
        bytes[size + 1] = forms[variant >> 11][0] | (variant >> 8 & 7) << 3;
        bytes[size + 2] = forms[variant >> 11][1];
        check(bytes);
    }
}

static void check_legacy(unsigned map, unsigned selector, uint8_t rex) {
    static const uint8_t selectors[] = {0x2e, 0x66, 0xf3, 0xf2};
    uint8_t opening[] = {selectors[selector], rex ?: 0x2e, 0x0f, map == MAP_0F38 ? 0x38 : 0x3a};
    check_opcodes(opening, 2 + MIN(map, 2));
}

static void check_vector(unsigned map, unsigned selector, unsigned is_wide) {
    uint8_t second = is_wide << 7 | 0x78 | selector;
    check_opcodes((uint8_t[]){0xc4, 0xe0 | map, second}, 3);
    check_opcodes((uint8_t[]){0xc4, map, second | 4}, 3);
    check_opcodes((uint8_t[]){0xc4, map, second ^ 0x50}, 3);
    static const uint8_t thirds[] = {0x08, 0x29, 0x48, 0x49, 0x59}; /* length, broadcast, mask */
    for (size_t i = 0; i < sizeof thirds; i++)
        check_opcodes((uint8_t[]){0x62, (i % 2 ? 0x10 : 0xf0) | map, second | 4, thirds[i]}, 4);
    if (map == MAP_0F)
        check_opcodes((uint8_t[]){0xc5, second | 4}, 2);
}

TEST(agrees_with_zydis) {
    for (unsigned map = MAP_PLAIN; map <= MAP_0F3A; map++) {
        for (unsigned selector = SELECT_NONE; selector <= SELECT_F2; selector++) {
            static const uint8_t rexes[] = {0, 0x40, 0x47, 0x48};
            for (size_t i = 0; i < sizeof rexes; i++)
                check_legacy(map, selector, rexes[i]);
            for (unsigned is_wide = 0; is_wide < 2 && map != MAP_PLAIN; is_wide++)
                check_vector(map, selector, is_wide);
        }
    }
    assert_int_equal(fault_count, 0);
    assert_true(known_count > 100000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_zydis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
