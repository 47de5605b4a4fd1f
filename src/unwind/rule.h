/* How to get from a frame at one code address to its caller. Every source of knowledge (CFI, Go's
 * table, the instructions themselves) yields such a rule. A rule depends on the module alone, never
 * on a stack, so it can be cached. */
#pragma once

#include "unwind/unwind.h"

enum rule_kind {
    RULE_NONE,      /* nothing is known, and the walk stops */
    RULE_NO_CALLER, /* no call leads to this "return address", so the step to it was wrong */
    RULE_ENTRY,     /* the thread began here */
    RULE_STEP,      /* the caller follows from the CFA and the saves */
    RULE_GO_STEP,   /* likewise, and Go links its frames, which can lead beyond the stack copy */
    RULE_GO_SWITCH, /* a function of Go's runtime whose caller may be on another stack */
    RULE_JIT,       /* code that is in no file */
};

enum rule_flag {
    RULE_INTERRUPTS_CALLER = 1, /* the caller made no call, as below a signal frame */
    RULE_IS_TRAMPOLINE = 2,     /* the return address leads here without a call before it */
};

enum save_kind {
    SAVE_UNCHANGED,
    SAVE_LOST,
    SAVE_AT_CFA,        /* in memory at CFA + operand */
    SAVE_IS_CFA,        /* equal to CFA + operand */
    SAVE_IN_REGISTER,   /* in the register that the operand names */
    SAVE_AT_EXPRESSION, /* the operand is relative to the rule's `expression_base` */
    SAVE_IS_EXPRESSION,
};

enum { SAVE_OPERAND_BITS = 23, CFA_IS_EXPRESSION = 0xff };

/* Where the caller's value of one register is. */
struct save {
    uint32_t number : 6;
    uint32_t kind : 3;
    int32_t operand : SAVE_OPERAND_BITS;
};

/* The CFA (canonical frame address) is the caller's stack pointer, unless a save says otherwise. */
struct rule {
    uint8_t kind;
    uint8_t flags;
    uint8_t cfa_register; /* or CFA_IS_EXPRESSION, which makes `cfa_offset` an operand as above */
    uint8_t save_count;
    int32_t cfa_offset;
    uint32_t expression_base; /* an offset in the file */
    struct save saves[UNWIND_REGISTER_COUNT];
};

/* An operand that does not fit makes the register lost. */
static inline struct save save_of(unsigned number, enum save_kind kind, int64_t operand) {
    int64_t limit = 1 << (SAVE_OPERAND_BITS - 1);
    if (operand < -limit || operand >= limit)
        return (struct save){.number = number, .kind = SAVE_LOST};
    return (struct save){.number = number, .kind = kind, .operand = operand};
}

/* At most once for each register. */
static inline void rule_add(struct rule *rule, unsigned number, enum save_kind kind,
                            int64_t operand) {
    rule->saves[rule->save_count++] = save_of(number, kind, operand);
}
