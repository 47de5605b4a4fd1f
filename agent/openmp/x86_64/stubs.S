#include "openmp/stubs.h"

    .text
    .balign TASK_STUB_SIZE
    .globl task_stubs
    .hidden task_stubs
task_stubs:
    .cfi_startproc
    .set stub_index, 0
    .rept TASK_STUB_COUNT
    endbr64
    movl $stub_index, %esi
    jmp run_task
    .balign TASK_STUB_SIZE
    .set stub_index, stub_index + 1
    .endr
    .cfi_endproc

    .globl __kmpc_fork_call
    .type __kmpc_fork_call, @function
__kmpc_fork_call:
    .cfi_startproc
    endbr64
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp name, rdi, rsi, rdx, rcx, r8, r9
    pushq %\name
    .endr
    movq %rbp, %rsi
    call expect_fork
    movq %rax, %r11
    .irp name, r9, r8, rcx, rdx, rsi, rdi, rbp
    popq %\name
    .endr
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    xorl %eax, %eax /* no arguments in vector registers */
    jmp *%r11
    .cfi_endproc
    .size __kmpc_fork_call, . - __kmpc_fork_call

    .section .note.GNU-stack, "", %progbits /* the stack need not be executable */
