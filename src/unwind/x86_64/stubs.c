#include "unwind/cpu.h"
#include "unwind/x86_64/decode.h"

#include "base/macros.h"

#include <sys/ucontext.h>

struct stub {
    const char *code;
    uint8_t size;
    uint8_t return_offset; /* where a return address into it points */
    uint8_t kind;
    uint8_t flags;
};

#define CODE(text) text, sizeof(text) - 1

static const struct stub stubs[] = {
    /* mov $SYS_rt_sigreturn, %rax or %eax; syscall */
    {CODE("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"), 0, RULE_STEP, RULE_IS_TRAMPOLINE},
    {CODE("\xb8\x0f\x00\x00\x00\x0f\x05"), 0, RULE_STEP, RULE_IS_TRAMPOLINE},
    /* Where glibc's makecontext ends: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
    {CODE("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), 0, RULE_ENTRY, RULE_IS_TRAMPOLINE},
    {CODE("\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24"), 0, RULE_ENTRY, RULE_IS_TRAMPOLINE},
    /* The child in musl's clone: xor %ebp, %ebp; pop %rdi; call *%r9; mov %eax, %edi */
    {CODE("\x31\xed\x5f\x41\xff\xd1\x89\xc7"), 6, RULE_ENTRY},
};

/* Once the handler has returned, the stack pointer points to the kernel's ucontext_t. */
static void add_signal_frame(struct rule *rule) {
    static const uint8_t slots[UNWIND_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    rule->flags |= RULE_INTERRUPTS_CALLER;
    rule->cfa_register = X86_RSP;
    rule->cfa_offset = offsetof(ucontext_t, uc_mcontext.gregs);
    for (unsigned number = 0; number < UNWIND_REGISTER_COUNT; number++)
        rule_add(rule, number, SAVE_AT_CFA, slots[number] * 8);
}

static bool is_in_stub(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                       const struct stub *stub) {
    /* An interrupted pc may be at any of the stub's instructions. */
    unsigned reach = is_interrupted ? stub->size - 1 : 0;
    struct bytes code =
        elf_image_bytes_at(image, pc - (is_interrupted ? reach : stub->return_offset));
    code.size = MIN(code.size, reach + stub->size);
    return code.size > 0 && memmem(code.data, code.size, stub->code, stub->size);
}

bool cpu_find_stub_rule(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                        struct rule *out) {
    for (const struct stub *stub = stubs; stub < stubs + COUNT_OF(stubs); stub++) {
        if (!is_in_stub(image, pc, is_interrupted, stub))
            continue;
        *out = (struct rule){stub->kind, stub->flags};
        if (stub->kind == RULE_STEP)
            add_signal_frame(out);
        return true;
    }
    return false;
}

bool cpu_follows_call(const struct elf_image *image, uint64_t pc) {
    return x86_call_before(image, pc).operation != OPERATION_INVALID;
}

bool cpu_find_callee(const struct elf_image *image, uint64_t pc, uint64_t *out) {
    struct instruction call = x86_call_before(image, pc);
    if (call.operation != OPERATION_CALL)
        return false;
    uint64_t address = *out = pc + call.offset;
    /* A stub may begin with endbr64, and mold's then sets r11. */
    struct instruction first = x86_decode_at(image, address);
    for (int i = 0; i < 2 && (first.operation == OPERATION_NOP ||
                              (first.operation == OPERATION_CLOBBER && first.target == X86_R11));
         i++)
        first = x86_decode_at(image, address += first.size);
    return first.operation != OPERATION_JUMP_IMPORTED;
}

/* `syscall` leaves that address in rcx. To repeat a call, the kernel steps back over it. */
uint64_t cpu_system_call_return(const struct unwind_registers *registers) {
    enum { SYSCALL_SIZE = 2 };
    uint64_t address = registers->values[X86_RCX], distance = address - registers->values[X86_RIP];
    return distance == 0 || distance == SYSCALL_SIZE ? address : 0;
}
