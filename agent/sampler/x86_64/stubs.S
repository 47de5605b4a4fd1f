/* See sampler/stubs.h. */
    .text
    nop
    .globl return_from_signal
    .hidden return_from_signal
return_from_signal:
    movq $15, %rax
    syscall

    .globl call_on_stack
    .hidden call_on_stack
call_on_stack:
    .cfi_startproc
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    movq %rcx, %rsp
    call *%rdx
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc

    .section .note.GNU-stack, "", %progbits /* the stack need not be executable */
