#include "collect/hpc/drills.h"

/* Twelve chains are enough to fill two units that take up to six cycles. */
enum { ROUNDS = 20000, CHAINS = 12, LINE_BYTES = 64 };

/* clang-format off */
#define EACH(numbers, instruction) ".irp n," numbers "\n" instruction "\n.endr\n"
#define FIRST_HALF "0,1,2,3,4,5"
#define SECOND_HALF "6,7,8,9,10,11"
#define FUSED(kind, bank) \
    EACH(FIRST_HALF "," SECOND_HALF, "vfmadd231" kind " %%" bank "12, %%" bank "13, %%" bank "\\n")
#define APART(kind) \
    EACH(FIRST_HALF, "mul" kind " %%xmm12, %%xmm\\n") EACH(SECOND_HALF, "add" kind " %%xmm13, %%xmm\\n")
#define CLEAR_SSE EACH(FIRST_HALF "," SECOND_HALF ",12,13", "xorpd %%xmm\\n, %%xmm\\n")
#define APART_AVX \
    EACH(FIRST_HALF, "vmulpd %%ymm12, %%ymm\\n, %%ymm\\n") \
    EACH(SECOND_HALF, "vaddpd %%ymm13, %%ymm\\n, %%ymm\\n")

#define ARITHMETIC(name, flops_each, clear, round, end) \
    static uint64_t name(void *memory) { \
        (void)memory; \
        uint64_t rounds = ROUNDS; \
        __asm__ volatile(clear "1:\n" round "dec %0\njnz 1b\n" end : "+r"(rounds) : : "cc", \
                         "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                         "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"); \
        return (uint64_t)ROUNDS * CHAINS * (flops_each); \
    }
ARITHMETIC(fused_512, 16, "vzeroall\n", FUSED("pd", "zmm"), "vzeroupper")
ARITHMETIC(fused_256, 8, "vzeroall\n", FUSED("pd", "ymm"), "vzeroupper")
ARITHMETIC(fused_scalar, 2, "vzeroall\n", FUSED("sd", "xmm"), "")
ARITHMETIC(apart_256, 4, "vzeroall\n", APART_AVX, "vzeroupper")
ARITHMETIC(apart_128, 2, CLEAR_SSE, APART("pd"), "")
ARITHMETIC(apart_scalar, 1, CLEAR_SSE, APART("sd"), "")

/* One word brings its whole line. */
#define SWEEP(name, trips, access) \
    static uint64_t name(void *memory) { \
        uint8_t *end = (uint8_t *)memory + DRILL_BYTES; \
        __asm__ volatile("1:\n" access "\nadd %2, %0\ncmp %1, %0\njb 1b" \
                         : "+&r"(memory) : "r"(end), "i"(LINE_BYTES) : "cc", "rax", "memory"); \
        return (uint64_t)DRILL_BYTES * (trips); \
    }
SWEEP(read_lines, 1, "mov (%0), %%rax")
SWEEP(update_lines, 2, "incq (%0)")
/* clang-format on */

struct drills drills_of_this_cpu(void) {
    bool fuses = __builtin_cpu_supports("fma");
    return (struct drills){__builtin_cpu_supports("avx512f") ? fused_512
                           : fuses                           ? fused_256
                           : __builtin_cpu_supports("avx")   ? apart_256
                                                             : apart_128,
                           fuses ? fused_scalar : apart_scalar, read_lines, update_lines};
}
