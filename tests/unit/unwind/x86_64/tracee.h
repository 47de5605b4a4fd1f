/* What the stepper needs to know of x86-64. */
#pragma once

static struct unwind_registers registers_of(const struct user_regs_struct *r) {
    return (struct unwind_registers){{r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp,
                                      r->rsp, r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14,
                                      r->r15, r->rip},
                                     UNWIND_ALL_REGISTERS};
}

enum { CALL_PUSHES = 8 };

/* Right after a call, where it returns to. `top` is the word at the stack pointer. */
static uint64_t fresh_return_address(const uint64_t *registers, uint64_t top) {
    (void)registers;
    return top;
}

static bool may_be_call_size(uint64_t size) { return size - 2 < 8; }

static void prepare_step(pid_t pid, struct user_regs_struct *registers) {
    (void)pid, (void)registers;
}
