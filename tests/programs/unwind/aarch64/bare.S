/* Assembly without call frame information. Each function takes a count and a callback. */
    .text

/* Saves the frame pointer and the link register, and uses them for other things. */
    .globl bare_leaf
    .type bare_leaf, %function
bare_leaf:
    sub sp, sp, #48
    stp x30, x29, [sp, #24]
    mov x29, x0
1:  mul x30, x29, x30
    subs x29, x29, #1
    b.ne 1b
    ldr x29, [sp, #32]
    ldr x30, [sp, #24]
    add sp, sp, #48
    ret
    .size bare_leaf, . - bare_leaf

/* Signs its return address, and ends in a tail call. */
    .globl bare_middle
    .type bare_middle, %function
bare_middle:
    paciasp
    stp x30, x19, [sp, #-32]!
    stp x0, x1, [sp, #16]
    mov x19, #3
1:  cbz x19, 2f
    ldp x0, x1, [sp, #16]
    blr x1
    sub x19, x19, #1
    b 1b
2:  ldp x30, x19, [sp], #32
    autiasp
    mov x0, #1
    b bare_leaf
    .size bare_middle, . - bare_middle

/* Realigns its stack. */
    .globl bare_aligned
    .type bare_aligned, %function
bare_aligned:
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    sub x9, sp, #128
    and sp, x9, #-64
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], #16
    ret
    .size bare_aligned, . - bare_aligned

/* Wrong call frame information, by which the function is its own caller. */
    .globl own_caller
    .type own_caller, %function
own_caller:
    .cfi_startproc
    .cfi_register x30, 32
1:  subs x0, x0, #1
    b.ne 1b
    ret
    .cfi_endproc
    .size own_caller, . - own_caller

    .section .note.GNU-stack, "", %progbits
