/* See cpu.h, and the x86-64 file for what each of these means. */
#pragma once

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#define GLIBC_SINCE(version) "GLIBC_2.17" /* the first release for aarch64 */

/* The frame record may lie anywhere in a frame, so it does not tell the stack pointer. Compilers
 * strip the return address. */
#ifdef __clang__
#define CPU_CALLER_SP __builtin_sponentry()
#else
#define CPU_CALLER_SP __builtin_dwarf_cfa()
#endif
#define CPU_CALLER_REGISTERS                                                                       \
    (uint64_t) __builtin_return_address(0), (uint64_t)CPU_CALLER_SP,                               \
        ((const uint64_t *)__builtin_frame_address(0))[0]

enum { CPU_TAIL_CALL_KEEPS = 0 };

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f) {
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    register long x8 __asm__("x8") = number;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                     : "memory");
    return x0;
}

/* These are volatile so that no compiler turns them back into calls of memcpy and memset. */
typedef volatile uint64_t cpu_chunk __attribute__((vector_size(16), aligned(1), may_alias));

static inline void cpu_copy(void *to, const void *from, size_t size) {
    size_t at = 0;
    for (; size - at >= sizeof(cpu_chunk); at += sizeof(cpu_chunk))
        *(cpu_chunk *)((char *)to + at) = *(const cpu_chunk *)((const char *)from + at);
    for (; at < size; at++)
        ((volatile char *)to)[at] = ((const char *)from)[at];
}

static inline void cpu_fill(void *to, int byte, size_t size) {
    uint64_t bytes = (uint8_t)byte * UINT64_C(0x0101010101010101);
    size_t at = 0;
    for (; size - at >= sizeof(cpu_chunk); at += sizeof(cpu_chunk))
        *(cpu_chunk *)((char *)to + at) = (cpu_chunk){bytes, bytes};
    for (; at < size; at++)
        ((volatile char *)to)[at] = (char)byte;
}

static inline uintptr_t cpu_thread_pointer(void) {
    uintptr_t pointer;
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
    return pointer;
}

/* The word leads to the table of the thread's variables. */
static inline bool cpu_is_thread_descriptor(const uintptr_t *pointer) { return *pointer != 0; }

/* x0 to x30 are followed by sp and pc, as in DWARF. */
static inline uint64_t cpu_context_register(const ucontext_t *context, unsigned number) {
    const mcontext_t *machine = &context->uc_mcontext;
    return number < 31 ? machine->regs[number] : number == 31 ? machine->sp : machine->pc;
}

static inline uint64_t cpu_context_flags(const ucontext_t *context) {
    return context->uc_mcontext.pstate;
}

/* glibc hides it with a guard that only its loader has. A setjmp of our own gives that away. */
static inline uintptr_t cpu_jump_stack_pointer(const struct __jmp_buf_tag *jump) {
    enum { SAVED_SP = 13 };
    jmp_buf own;
    uintptr_t sp;
    _setjmp(own);
    __asm__ volatile("mov %0, sp" : "=r"(sp));
    return jump->__jmpbuf[SAVED_SP] ^ own->__jmpbuf[SAVED_SP] ^ sp;
}
