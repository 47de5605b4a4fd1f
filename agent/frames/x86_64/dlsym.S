/* dlsym tells by its return address who asks, which decides what RTLD_NEXT and RTLD_DEFAULT mean.
 * So its hook jumps to whichever function `lookup_route` chooses, and leaves no frame behind. */
    .text
    .globl dlsym
    .type dlsym, @function
dlsym:
    .cfi_startproc
    endbr64
    push %rdi
    .cfi_adjust_cfa_offset 8
    push %rsi
    .cfi_adjust_cfa_offset 8
    push %rsi /* for alignment */
    .cfi_adjust_cfa_offset 8
    call lookup_route
    pop %rsi
    .cfi_adjust_cfa_offset -8
    pop %rsi
    .cfi_adjust_cfa_offset -8
    pop %rdi
    .cfi_adjust_cfa_offset -8
    jmp *%rax
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", %progbits /* the stack need not be executable */
