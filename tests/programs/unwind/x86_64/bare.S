/* Assembly without call frame information. Each function takes a count and a callback. */
    .text

/* Pushes registers and uses rbp as a counter. */
    .globl bare_leaf
    .type bare_leaf, @function
bare_leaf:
    push %rbp
    push %rbx
    push %r12
    sub $40, %rsp
    mov %rdi, %rbp
1:  imul %rbp, %rbx
    push %rbx
    pop %r12
    dec %rbp
    jnz 1b
    add $40, %rsp
    pop %r12
    pop %rbx
    pop %rbp
    ret
    .size bare_leaf, . - bare_leaf

    .globl bare_middle
    .type bare_middle, @function
bare_middle:
    push %rbx
    push %rbp
    sub $24, %rsp
    mov %r12, 8(%rsp)
    mov $3, %ebp
    mov %rdi, %rbx
    mov %rsi, %r12
1:  test %ebp, %ebp
    jz 2f
    mov %rbx, %rdi
    call *%r12
    dec %ebp
    jmp 1b
2:  mov 8(%rsp), %r12
    add $24, %rsp
    pop %rbp
    pop %rbx
    ret
    .size bare_middle, . - bare_middle

/* Realigns its stack. */
    .globl bare_aligned
    .type bare_aligned, @function
bare_aligned:
    push %rbp
    mov %rsp, %rbp
    and $-64, %rsp
    sub $128, %rsp
    call *%rsi
    leave
    ret
    .size bare_aligned, . - bare_aligned

/* Wrong call frame information, by which the function is its own caller. */
    .globl own_caller
    .type own_caller, @function
own_caller:
    .cfi_startproc
    .cfi_def_cfa %rsp, 0
    .cfi_same_value %rip
1:  dec %rdi
    jnz 1b
    ret
    .cfi_endproc
    .size own_caller, . - own_caller

    .section .note.GNU-stack, "", @progbits
