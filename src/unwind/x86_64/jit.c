/* Steps out of code whose instructions are not at hand.
 *
 * The frame pointer is all there is to go by. If the code has not set it, it still belongs to some
 * caller, and following it would skip that caller. So the stack must show that the frame is its
 * own. */
#include "unwind/cpu.h"
#include "unwind/module.h"
#include "unwind/x86_64/decode.h"

enum { MAX_SEARCHED_WORDS = 64 };

enum word_kind {
    WORD_OTHER,
    WORD_IN_JIT,     /* an address in generated code */
    WORD_ENTERS_JIT, /* the return address of an indirect call, a file's only way into such code */
};

static enum word_kind classify(const struct frame *frame, uint64_t slot) {
    uint64_t word;
    struct unwind_code code;
    if (!frame_read(frame, slot, &word) || !frame_find_code(frame, word - 1, &code))
        return WORD_OTHER;
    if (!code.module)
        return WORD_IN_JIT;
    struct instruction call = x86_call_before(&code.module->image, code.address + 1);
    return call.operation == OPERATION_CALL_INDIRECT ? WORD_ENTERS_JIT : WORD_OTHER;
}

/* Whether another return address could lie between the stack pointer and the link. Frames keep
 * stale words, so among generated frames only the top of the stack counts. */
static bool may_skip_caller(const struct frame *frame, uint64_t link, enum word_kind caller) {
    uint64_t sp = frame->values[X86_RSP];
    if (frame->is_interrupted && sp < link && classify(frame, sp) != WORD_OTHER)
        return true;
    for (uint64_t i = 0; caller != WORD_IN_JIT && i < MAX_SEARCHED_WORDS && sp + 8 * i < link; i++)
        if (classify(frame, sp + 8 * i) == WORD_ENTERS_JIT)
            return true;
    return false;
}

static bool step_to(struct frame *frame, unsigned base, int32_t cfa_offset, bool has_link) {
    struct rule rule = {RULE_STEP, .cfa_register = base, .cfa_offset = cfa_offset};
    rule_add(&rule, X86_RIP, SAVE_AT_CFA, -8);
    if (has_link) {
        rule_add(&rule, X86_RBP, SAVE_AT_CFA, -16);
        frame->known &= register_bit(base); /* the code may have saved the others anywhere */
    }
    return frame_step(frame, &rule, (struct unwind_code){0});
}

bool cpu_step_jit(struct frame *frame) {
    uint64_t sp = frame->values[X86_RSP], link = 0, top;
    bool has_link = frame_register(frame, X86_RBP, &link) && link >= sp && link % 8 == 0;
    /* Between `push %rbp` and `mov %rsp, %rbp`. */
    if (frame->is_interrupted && frame_read(frame, sp, &top) && top == link &&
        classify(frame, sp + 8) != WORD_OTHER)
        return step_to(frame, X86_RSP, 16, true);

    enum word_kind caller = has_link ? classify(frame, link + 8) : WORD_OTHER;
    if (caller != WORD_OTHER)
        return !may_skip_caller(frame, link, caller) && step_to(frame, X86_RBP, 16, true);
    /* A leaf without a frame. */
    return frame->is_interrupted && classify(frame, sp) == WORD_ENTERS_JIT &&
           step_to(frame, X86_RSP, 8, false);
}
