/* Where a longjmp goes, with glibc on x86-64. */
#pragma once

#include <setjmp.h>
#include <stdint.h>

/* setjmp hides it with the thread's pointer guard and a rotation. */
static inline uintptr_t jump_stack_pointer(const struct __jmp_buf_tag *jump) {
    enum { SAVED_RSP = 6, ROTATION = 17 };
    uintptr_t guard, hidden = (uintptr_t)jump->__jmpbuf[SAVED_RSP];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (hidden >> ROTATION | hidden << (64 - ROTATION)) ^ guard;
}
