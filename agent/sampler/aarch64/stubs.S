/* See sampler/stubs.h. */
    .text
    nop
    .globl return_from_signal
    .hidden return_from_signal
return_from_signal:
    mov x8, #139
    svc #0

    .globl call_on_stack
    .hidden call_on_stack
call_on_stack:
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x3
    blr x2
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc

    .section .note.GNU-stack, "", %progbits /* the stack need not be executable */
