/* See unwind/abi.h, and the x86-64 file for what each of these means. */
#pragma once

#include "unwind/aarch64/registers.h"

enum {
    CPU_ELF_MACHINE = EM_AARCH64,
    UNWIND_REGISTER_COUNT = AARCH64_REGISTER_COUNT,
    CPU_PC = AARCH64_PC,
    CPU_SP = AARCH64_SP,
    CPU_FRAME_POINTER = AARCH64_FP,
    CPU_FIRST_ARGUMENT = AARCH64_X0,
    CPU_SECOND_ARGUMENT = AARCH64_X0 + 1,
    CPU_RED_ZONE_SIZE = 0,
    /* Without the link register, which so is known only in a frame that was interrupted. */
    CPU_CALLEE_SAVED = (1 << AARCH64_LR) - (1 << AARCH64_X19),
    CPU_MOST_SAVES = 12,
};

#define CPU_SYSTEM_CALL_ARGUMENTS 0, 1, 2, 3, 4, 5

#define CPU_PERF_REGISTERS                                                                         \
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,  \
        26, 27, 28, AARCH64_FP, AARCH64_LR, AARCH64_SP, AARCH64_PC

/* Pointer authentication signs a return address in the bits that no address needs. Linux maps code
 * below 2^48, but a kernel with a smaller address space leaves the signature more bits, and only
 * the CPU knows how many. One that cannot sign ignores the instruction. */
static inline uint64_t cpu_plain_address(uint64_t kept) {
#ifdef __aarch64__
    register uint64_t link __asm__("x30") = kept;
    __asm__("hint #7" : "+r"(link)); /* xpaclri */
    kept = link;
#endif
    return kept & ((UINT64_C(1) << 48) - 1);
}
