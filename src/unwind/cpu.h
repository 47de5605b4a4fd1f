/* All that the walk needs to know about the CPU. x86_64/ implements it. */
#pragma once

#include "unwind/frame.h"

#include <elf.h>

enum {
    CPU_ELF_MACHINE = EM_X86_64,
    CPU_PC = X86_RIP,
    CPU_SP = X86_RSP,
    CPU_RED_ZONE_SIZE = 128,
    CPU_CALLEE_SAVED =
        1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 | 1 << X86_R15,
};
