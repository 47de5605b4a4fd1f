#include "openmp/stubs.h"

    .text
    .balign TASK_STUB_SIZE
    .globl task_stubs
    .hidden task_stubs
task_stubs:
    .cfi_startproc
    .set stub_index, 0
    .rept TASK_STUB_COUNT
    bti c
    mov w1, #stub_index
    b run_task
    .balign TASK_STUB_SIZE
    .set stub_index, stub_index + 1
    .endr
    .cfi_endproc

    .globl __kmpc_fork_call
    .type __kmpc_fork_call, %function
__kmpc_fork_call:
    .cfi_startproc
    bti c
    sub sp, sp, #80
    .cfi_def_cfa_offset 80
    stp x29, x30, [sp, #64]
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    add x29, sp, #64
    stp x0, x1, [sp]
    stp x2, x3, [sp, #16]
    stp x4, x5, [sp, #32]
    stp x6, x7, [sp, #48]
    mov x1, x29
    bl expect_fork
    mov x16, x0
    ldp x0, x1, [sp]
    ldp x2, x3, [sp, #16]
    ldp x4, x5, [sp, #32]
    ldp x6, x7, [sp, #48]
    ldp x29, x30, [sp, #64]
    .cfi_restore x29
    .cfi_restore x30
    add sp, sp, #80
    .cfi_def_cfa_offset 0
    br x16
    .cfi_endproc
    .size __kmpc_fork_call, . - __kmpc_fork_call

    .section .note.GNU-stack, "", %progbits /* the stack need not be executable */
