/* See cpu.h. */
#pragma once

#include <asm/prctl.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

/* The version that glibc has for a function here, from the one that it has on x86-64. */
#define GLIBC_SINCE(version) "GLIBC_" version

/* The registers that the caller of this function will have when it returns: pc, sp and fp. */
#define CPU_CALLER_REGISTERS                                                                       \
    ((const uint64_t *)__builtin_frame_address(0))[1], (uint64_t)__builtin_frame_address(0) + 16,  \
        ((const uint64_t *)__builtin_frame_address(0))[0]

/* Below the caller's stack pointer, what a tail call leaves where it was: the return address and
 * the frame pointer. */
enum { CPU_TAIL_CALL_KEEPS = 16 };

/* Returns the result, or the negated errno. */
static inline long system_call6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

static inline void cpu_copy(void *to, const void *from, size_t size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline void cpu_fill(void *to, int byte, size_t size) {
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
}

/* Where libc keeps the thread's descriptor, if libc made the thread. */
static inline uintptr_t cpu_thread_pointer(void) {
    uintptr_t pointer = 0;
    system_call6(SYS_arch_prctl, ARCH_GET_FS, (long)&pointer, 0, 0, 0, 0);
    return pointer;
}

/* Whether libc did, as far as the readable word there tells: it is its own address. */
static inline bool cpu_is_thread_descriptor(const uintptr_t *pointer) {
    return *pointer == (uintptr_t)pointer;
}

/* Of the code that a signal interrupted, by DWARF's number. */
static inline uint64_t cpu_context_register(const ucontext_t *context, unsigned number) {
    static const uint8_t places[] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    return context->uc_mcontext.gregs[places[number]];
}

static inline uint64_t cpu_context_flags(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_EFL];
}

/* Where a longjmp goes. glibc hides it with the thread's pointer guard and a rotation. */
static inline uintptr_t cpu_jump_stack_pointer(const struct __jmp_buf_tag *jump) {
    enum { SAVED_RSP = 6, ROTATION = 17 };
    uintptr_t guard, hidden = (uintptr_t)jump->__jmpbuf[SAVED_RSP];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (hidden >> ROTATION | hidden << (64 - ROTATION)) ^ guard;
}
