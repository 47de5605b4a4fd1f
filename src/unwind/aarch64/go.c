/* Go frames. Go's table gives their sizes, and each that is not empty has the return address at its
 * bottom. A walk stops where the runtime has switched stacks. */
#include "unwind/cpu.h"
#include "unwind/go_rule.h"

enum { INJECTED_SIZE = 16 };

static enum rule_kind kind_of(const struct go_function *function, bool is_interrupted) {
    enum rule_kind kind = go_rule_kind(function, is_interrupted);
    /* It moves the stack pointer behind the table's back. */
    return kind == RULE_GO_STEP && go_is_named(function, "runtime.asyncPreempt") ? RULE_GO_SWITCH
                                                                                 : kind;
}

bool cpu_find_go_rule(const struct go_table *table, uint64_t address, bool is_interrupted,
                      struct rule *out) {
    struct go_function function;
    uint32_t size;
    if (!go_table_find(table, address, &function) ||
        !go_table_frame_size(table, &function, address, &size) || size > INT32_MAX - INJECTED_SIZE)
        return false;
    /* A signal handler makes it look as if the interrupted code had called this, after putting that
     * code's link register on the stack. */
    bool is_injected = go_is_named(&function, "runtime.sigpanic");
    int32_t top = (int32_t)size + (is_injected ? INJECTED_SIZE : 0);
    *out = (struct rule){kind_of(&function, is_interrupted),
                         is_injected ? RULE_INTERRUPTS_CALLER : 0, AARCH64_SP, .cfa_offset = top};
    if (size > 0)
        rule_add(out, AARCH64_PC, SAVE_AT_CFA, -top);
    else
        rule_add(out, AARCH64_PC, SAVE_IN_REGISTER, AARCH64_LR);
    if (is_injected)
        rule_add(out, AARCH64_LR, SAVE_AT_CFA, -INJECTED_SIZE);
    return true;
}

/* Go keeps no register across a call. */
bool cpu_step_go(struct frame *frame, const struct rule *rule, struct unwind_code code) {
    frame->known &= ~(uint64_t)CPU_CALLEE_SAVED;
    return frame_step(frame, rule, code);
}

bool cpu_step_go_switch(struct frame *frame, const struct rule *rule, struct unwind_code code) {
    (void)frame, (void)rule, (void)code;
    return false;
}
