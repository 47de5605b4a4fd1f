#include "unwind/aarch64/decode.h"
#include "unwind/cpu.h"

enum {
    /* In the kernel's signal frame, after siginfo_t, the head of ucontext_t and a fault's address.
     * The registers are in DWARF's order there. */
    SIGNAL_REGISTERS_OFFSET = 128 + 176 + 8,
    MAX_STUB_INSTRUCTIONS = 6,
    MAX_START_SIZE = 64,
};

static bool starts_signal_return(const struct elf_image *image, uint64_t address) {
    return a64_word_at(image, address) == 0xd2801168 &&          /* mov x8, #SYS_rt_sigreturn */
           a64_word_at(image, address + A64_SIZE) == 0xd4000001; /* svc #0 */
}

/* `bti c`, or the `nop` that glibc has in its place. */
uint64_t cpu_skip_landing_pad(const struct elf_image *image, uint64_t pc) {
    uint32_t word = a64_word_at(image, pc);
    return word == 0xd503245f || word == 0xd503201f ? pc + A64_SIZE : pc;
}

/* In a static program glibc calls `main` through a jump that follows _start and shares its table.
 */
static bool is_jump_to_main(const struct elf_image *image, uint64_t pc) {
    return pc - image->entry < MAX_START_SIZE && a64_decode_at(image, pc).operation == A64_JUMP &&
           cpu_skip_landing_pad(image, pc - A64_SIZE) == pc &&
           cpu_follows_call(image, pc - A64_SIZE);
}

/* Where glibc's makecontext ends: mov x0, x19; cbnz x0, setcontext; b exit */
static bool starts_context_end(const struct elf_image *image, uint64_t pc) {
    uint64_t address = cpu_skip_landing_pad(image, pc);
    return a64_word_at(image, address) == 0xaa1303e0 &&
           (a64_word_at(image, address + A64_SIZE) & 0xff00001f) == 0xb5000000 &&
           a64_decode_at(image, address + 2ULL * A64_SIZE).operation == A64_JUMP &&
           !cpu_follows_call(image, pc);
}

bool cpu_find_stub_rule(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                        struct rule *out) {
    if (!is_interrupted && starts_context_end(image, pc)) {
        *out = (struct rule){RULE_ENTRY, RULE_IS_TRAMPOLINE};
        return true;
    }
    if (is_interrupted && is_jump_to_main(image, pc)) {
        *out = (struct rule){RULE_STEP, .cfa_register = AARCH64_SP};
        rule_add(out, AARCH64_PC, SAVE_IN_REGISTER, AARCH64_LR);
        return true;
    }
    if (!starts_signal_return(image, pc) &&
        !(is_interrupted && starts_signal_return(image, pc - A64_SIZE)))
        return false;
    *out = (struct rule){RULE_STEP, RULE_IS_TRAMPOLINE | RULE_INTERRUPTS_CALLER, AARCH64_SP,
                         .cfa_offset = SIGNAL_REGISTERS_OFFSET};
    for (unsigned number = 0; number < AARCH64_REGISTER_COUNT; number++)
        rule_add(out, number, SAVE_AT_CFA, number * 8LL);
    return true;
}

bool cpu_follows_call(const struct elf_image *image, uint64_t pc) {
    enum a64_operation operation = a64_decode_at(image, pc - A64_SIZE).operation;
    return operation == A64_CALL || operation == A64_CALL_INDIRECT;
}

bool cpu_find_callee(const struct elf_image *image, uint64_t pc, uint64_t *out) {
    struct a64_instruction call = a64_decode_at(image, pc - A64_SIZE);
    if (call.operation != A64_CALL)
        return false;
    *out = pc - A64_SIZE + call.offset;
    uint64_t address = *out;
    for (unsigned i = 1; i < MAX_STUB_INSTRUCTIONS; i++)
        address += a64_decode_at(image, address).operation < A64_CALL ? A64_SIZE : 0;
    return !a64_ends_stub(image, address);
}

/* Generated code may keep its frame record anywhere in its frame, so the record does not tell the
 * caller's stack pointer, which the tables of compiled code go by. */
bool cpu_step_jit(struct frame *frame) {
    (void)frame;
    return false;
}

/* `svc` leaves no trace in the registers. */
uint64_t cpu_system_call_return(const struct unwind_registers *registers) {
    (void)registers;
    return 0;
}
