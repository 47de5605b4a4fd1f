#include "unwind/unwind.h"

#include "unwind/cache.h"
#include "unwind/cpu.h"
#include "unwind/module.h"

/* Steps that do not lead up the stack are real (a signal stack, a return address in a register),
 * but few. The limit ends a cycle long before the caller's array is full of it. */
enum { MAX_STACK_SWITCHES = 8 };

static void find_rule(const struct frame *frame, struct unwind_code code, struct unwind_cache cache,
                      struct rule *out) {
    if (!code.module) {
        *out = (struct rule){.kind = RULE_JIT};
        return;
    }
    struct cache_key key = {code.address, code.module->id, frame->is_interrupted};
    if (!cache_get(cache, key, out)) {
        module_find_rule(code.module, code.address, frame->is_interrupted, out);
        cache_put(cache, key, out);
    }
    /* A walk may begin without the frame pointer, and meet a frame that needs it before one that
     * has saved it. */
    key.lacks_frame_pointer = out->kind == RULE_STEP && out->cfa_register == CPU_FRAME_POINTER &&
                              !(frame->known & register_bit(CPU_FRAME_POINTER));
    if (key.lacks_frame_pointer && !cache_get(cache, key, out)) {
        module_avoid_frame_pointer(code.module, code.address, frame->is_interrupted, out);
        cache_put(cache, key, out);
    }
}

/* Finds the code of the frame's pc. A return address may lie just past the end of its mapping. */
static bool find_code(const struct frame *frame, struct unwind_code *out) {
    bool is_return = !frame->is_interrupted;
    if (!frame_find_code(frame, frame->values[CPU_PC] - is_return, out))
        return false;
    out->address += is_return;
    return true;
}

static struct unwind_place place_of(const struct frame *frame) {
    struct unwind_place place = {frame->values[CPU_PC], frame->values[CPU_SP],
                                 .is_interrupted = frame->is_interrupted};
    place.has_fp = frame_register(frame, CPU_FRAME_POINTER, &place.fp);
    return place;
}

static bool step_generated(struct frame *frame) {
    const struct unwind_target *target = frame->target;
    struct unwind_place place = place_of(frame);
    enum unwind_verdict verdict =
        target->step_generated ? target->step_generated(target, &place) : UNWIND_UNKNOWN;
    if (verdict != UNWIND_STEPPED)
        return verdict == UNWIND_UNKNOWN && cpu_step_jit(frame);
    frame->values[CPU_PC] = place.pc;
    frame->values[CPU_SP] = place.sp;
    frame->values[CPU_FRAME_POINTER] = place.fp;
    frame->known = register_bit(CPU_PC) | register_bit(CPU_SP) |
                   (place.has_fp ? register_bit(CPU_FRAME_POINTER) : 0);
    frame->in_memory = 0;
    frame->is_interrupted = false;
    return true;
}

static bool apply(struct frame *frame, const struct rule *rule, struct unwind_code code) {
    switch (rule->kind) {
    case RULE_STEP:
        return frame_step(frame, rule, code);
    case RULE_GO_STEP:
        return cpu_step_go(frame, rule, code);
    case RULE_GO_SWITCH:
        return cpu_step_go_switch(frame, rule, code);
    case RULE_JIT:
        return step_generated(frame);
    default:
        return false;
    }
}

/* Moves `frame` and `code` to the caller, if it is certain. */
static bool step(struct frame *frame, const struct rule *rule, struct unwind_code *code,
                 unsigned *switch_count) {
    uint64_t pc = frame->values[CPU_PC], sp = frame->values[CPU_SP];
    bool was_interrupted = frame->is_interrupted;
    if (!apply(frame, rule, *code) || !find_code(frame, code))
        return false;
    frame->callee_address = pc - !was_interrupted;
    if (frame->values[CPU_SP] == sp && (!was_interrupted || frame->values[CPU_PC] == pc))
        return false;
    return frame->values[CPU_SP] > sp || ++*switch_count <= MAX_STACK_SWITCHES;
}

struct unwind_result unwind_stack(const struct unwind_target *target,
                                  const struct unwind_registers *registers,
                                  struct unwind_cache cache, uint64_t *addresses, size_t capacity) {
    struct unwind_result result = {0};
    struct frame frame = {.target = target, .known = registers->known, .is_interrupted = true};
    memcpy(frame.values, registers->values, sizeof frame.values);
    frame.link.address = frame.values[CPU_FRAME_POINTER];
    if (capacity == 0 || !(frame.known & register_bit(CPU_PC)))
        return result;

    struct unwind_code code;
    if (!(frame.known & register_bit(CPU_SP)) || !find_code(&frame, &code)) {
        if (target->places)
            target->places[0] = place_of(&frame);
        addresses[result.count++] = frame.values[CPU_PC];
        return result;
    }
    struct rule rule;
    unsigned switch_count = 0;
    do {
        find_rule(&frame, code, cache, &rule);
        if (rule.kind == RULE_NO_CALLER)
            break;
        bool is_exact = frame.is_interrupted || (rule.flags & RULE_IS_TRAMPOLINE);
        if (target->places)
            target->places[result.count] = place_of(&frame);
        addresses[result.count++] = frame.values[CPU_PC] - !is_exact;
        result.last_sp = frame.values[CPU_SP];
        result.is_complete = rule.kind == RULE_ENTRY;
    } while (result.count < capacity && step(&frame, &rule, &code, &switch_count));
    return result;
}
