/* What the stepper needs to know of aarch64. See the x86-64 file. */
#pragma once

static struct unwind_registers registers_of(const struct user_regs_struct *user) {
    struct unwind_registers registers = {.known = UNWIND_ALL_REGISTERS};
    memcpy(registers.values, user, sizeof registers.values);
    return registers;
}

enum { CALL_PUSHES = 0 };

static uint64_t fresh_return_address(const uint64_t *registers, uint64_t top) {
    (void)top;
    return registers[AARCH64_LR];
}

static bool may_be_call_size(uint64_t size) { return size == 4; }

/* A step makes every exclusive store fail, so its loop would never end. We do the store instead. */
static void prepare_step(pid_t pid, struct user_regs_struct *user) {
    uint32_t word = (uint32_t)ptrace(PTRACE_PEEKTEXT, pid, user->pc, NULL);
    if ((word & 0x3fe00000) != 0x08000000)
        return;
    uint64_t value = (word & 31) == 31 ? 0 : user->regs[word & 31];
    struct iovec local = {&value, 1U << (word >> 30)};
    struct iovec remote = {(void *)user->regs[word >> 5 & 31], local.iov_len};
    process_vm_writev(pid, &local, 1, &remote, 1, 0);
    user->regs[word >> 16 & 31] = 0;
    user->pc += 4;
    ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &(struct iovec){user, sizeof *user});
}
