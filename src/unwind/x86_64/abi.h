/* See unwind/abi.h. */
#pragma once

#include "unwind/x86_64/registers.h"

enum {
    CPU_ELF_MACHINE = EM_X86_64,
    UNWIND_REGISTER_COUNT = X86_REGISTER_COUNT,
    CPU_PC = X86_RIP,
    CPU_SP = X86_RSP,
    CPU_FRAME_POINTER = X86_RBP,
    CPU_FIRST_ARGUMENT = X86_RDI,
    CPU_SECOND_ARGUMENT = X86_RSI,
    CPU_RED_ZONE_SIZE = 128,
    CPU_CALLEE_SAVED =
        1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 | 1 << X86_R15,
    CPU_MOST_SAVES = 10, /* by all but the rarest functions, with the return address */
};

#define CPU_SYSTEM_CALL_ARGUMENTS X86_RDI, X86_RSI, X86_RDX, X86_R10, X86_R8, X86_R9

/* In the order of a perf event's sample. The gap is the segment registers. */
#define CPU_PERF_REGISTERS                                                                         \
    X86_RAX, X86_RBX, X86_RCX, X86_RDX, X86_RSI, X86_RDI, X86_RBP, X86_RSP, X86_RIP,               \
        CPU_PERF_FLAGS, CPU_PERF_UNUSED, CPU_PERF_UNUSED, CPU_PERF_UNUSED, CPU_PERF_UNUSED,        \
        CPU_PERF_UNUSED, CPU_PERF_UNUSED, X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13,      \
        X86_R14, X86_R15

/* The address that a return address, as it is kept, leads to. */
static inline uint64_t cpu_plain_address(uint64_t kept) { return kept; }
