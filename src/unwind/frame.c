#include "unwind/frame.h"

#include "unwind/cpu.h"
#include "unwind/expression.h"
#include "unwind/module.h"

enum place { PLACE_NOWHERE, PLACE_VALUE, PLACE_MEMORY };

bool frame_register(const struct frame *frame, uint64_t number, uint64_t *out) {
    if (number >= UNWIND_REGISTER_COUNT || !(frame->known & register_bit(number)))
        return false;
    if (frame->in_memory & register_bit(number))
        return frame_read(frame, frame->values[number], out);
    *out = frame->values[number];
    return true;
}

static bool evaluate(const struct frame *frame, const struct rule *rule, struct unwind_code code,
                     int64_t operand, const uint64_t *cfa, uint64_t *out) {
    struct cursor cursor = cursor_over(code.module->image.file);
    cursor_seek(&cursor, rule->expression_base + operand);
    struct bytes program = cursor_bytes(&cursor, cursor_uleb128(&cursor));
    uint64_t load_bias = frame->values[CPU_PC] - code.address;
    return !cursor.failed && expression_evaluate(program, frame, load_bias, cfa, out);
}

static bool find_cfa(const struct frame *frame, const struct rule *rule, struct unwind_code code,
                     uint64_t *cfa) {
    if (rule->cfa_register == CFA_IS_EXPRESSION)
        return evaluate(frame, rule, code, rule->cfa_offset, NULL, cfa);
    if (!frame_register(frame, rule->cfa_register, cfa))
        return false;
    *cfa += rule->cfa_offset;
    return true;
}

/* Compilers do not note that an epilogue has popped a register, so its slot can lie below the
 * stack pointer, where a copy of the stack does not reach. The register itself then holds the
 * value, unless this is one of the rare functions that save into the red zone. */
static enum place place_in_slot(const struct frame *frame, unsigned number, uint64_t *value) {
    uint64_t depth = frame->values[CPU_SP] - *value;
    if (!frame->is_interrupted || depth == 0 || depth > CPU_RED_ZONE_SIZE || number == CPU_PC)
        return PLACE_MEMORY;
    bool is_known = frame_read(frame, *value, value) || frame_register(frame, number, value);
    return is_known ? PLACE_VALUE : PLACE_NOWHERE;
}

/* In a realigned frame gcc gives slots relative to the frame pointer, even once the epilogue has
 * restored that. They then lie outside the frame, and would make the walk skip a caller. */
static bool is_stale_slot(const struct frame *frame, const struct rule *rule, unsigned number,
                          uint64_t cfa, uint64_t slot) {
    return frame->is_interrupted && !(rule->flags & RULE_INTERRUPTS_CALLER) &&
           (CPU_CALLEE_SAVED & register_bit(number)) &&
           (slot >= cfa || slot < frame->values[CPU_SP] - CPU_RED_ZONE_SIZE);
}

static enum place locate(const struct frame *frame, const struct rule *rule,
                         struct unwind_code code, struct save save, uint64_t cfa, uint64_t *value) {
    *value = cfa + save.operand;
    switch (save.kind) {
    case SAVE_AT_CFA:
        return place_in_slot(frame, save.number, value);
    case SAVE_IS_CFA:
        return PLACE_VALUE;
    case SAVE_IN_REGISTER:
        return frame_register(frame, save.operand, value) ? PLACE_VALUE : PLACE_NOWHERE;
    case SAVE_AT_EXPRESSION:
        if (!evaluate(frame, rule, code, save.operand, &cfa, value))
            return PLACE_NOWHERE;
        if (is_stale_slot(frame, rule, save.number, cfa, *value))
            return frame_register(frame, save.number, value) ? PLACE_VALUE : PLACE_NOWHERE;
        return place_in_slot(frame, save.number, value);
    case SAVE_IS_EXPRESSION:
        return evaluate(frame, rule, code, save.operand, &cfa, value) ? PLACE_VALUE : PLACE_NOWHERE;
    default:
        return PLACE_NOWHERE;
    }
}

static bool load(struct frame *frame, unsigned number) {
    bool is_known = frame_register(frame, number, &frame->values[number]);
    frame->in_memory &= ~register_bit(number);
    return is_known;
}

bool frame_step(struct frame *frame, const struct rule *rule, struct unwind_code code) {
    uint64_t cfa;
    if (!find_cfa(frame, rule, code, &cfa))
        return false;

    /* Saves may refer to each other's registers, so none is changed until all are found. */
    uint64_t values[UNWIND_REGISTER_COUNT];
    uint64_t kept = CPU_CALLEE_SAVED, found = register_bit(CPU_SP), in_memory = 0;
    unsigned count = rule->save_count;
    for (unsigned i = 0; i < count; i++) {
        enum place place = locate(frame, rule, code, rule->saves[i], cfa, &values[i]);
        uint64_t bit = register_bit(rule->saves[i].number);
        kept &= ~bit;
        found = place == PLACE_NOWHERE ? found & ~bit : found | bit;
        in_memory |= place == PLACE_MEMORY ? bit : 0;
    }
    frame->values[CPU_SP] = cfa;
    for (unsigned i = 0; i < count; i++)
        frame->values[rule->saves[i].number] = values[i];
    frame->known = (frame->known & kept) | found;
    frame->in_memory = (frame->in_memory & kept) | in_memory;
    frame->is_interrupted = rule->flags & RULE_INTERRUPTS_CALLER;
    if (!load(frame, CPU_PC))
        return false;
    frame->values[CPU_PC] = cpu_plain_address(frame->values[CPU_PC]);
    return load(frame, CPU_SP);
}
