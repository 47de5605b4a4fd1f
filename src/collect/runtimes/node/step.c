/* Steps out of V8's frames on x86-64. Every frame that has made a call is linked by its frame
 * pointer. The innermost may not be, and the slots of optimized frames hold stale return addresses,
 * so a word on the stack counts only with some other evidence. */
#include "collect/runtimes/node/guest.h"
#include "unwind/x86_64/decode.h"

enum {
    WORD = sizeof(uint64_t),
    PUSH_LIMIT = 48, /* words that a builtin without a frame may have pushed */
    PROLOGUE_LIMIT = 128,
    EPILOGUE_LIMIT = 40,
    BUILTIN_SIZE = 4096, /* few without a frame are longer */
};

static uint64_t word_at(const struct unwind_target *target, uint64_t address) {
    uint64_t word;
    return target->read_word(target->context, address, &word) ? word : 0;
}

uint64_t node_frame_slot(const struct unwind_target *target, const struct unwind_place *place,
                         uint64_t offset) {
    return place->has_fp && place->fp - offset >= place->sp ? word_at(target, place->fp - offset)
                                                            : 0;
}

static bool is_generated(const struct unwind_target *target, uint64_t address) {
    struct unwind_code code;
    return target->find_code(target->context, address, &code) && !code.module;
}

static bool has_function_frame(const struct unwind_target *target,
                               const struct unwind_place *place) {
    return v8_is_object(node_frame_slot(target, place, V8_FRAME_CONTEXT));
}

struct v8_function *node_interpreted_function(struct node_guest *node,
                                              const struct unwind_target *target,
                                              const struct unwind_place *place) {
    uint64_t bytecode = node_frame_slot(target, place, V8_FRAME_BYTECODE);
    if (!has_function_frame(target, place) || !v8_is_object(bytecode))
        return NULL;
    /* Closures move often and bytecode seldom, but in another builtin's frame the slot is stale. */
    struct v8_function *function = map_get(&node->interpreter_returns, place->pc)
                                       ? v8_function_with(&node->functions, bytecode)
                                       : NULL;
    if (function)
        return function;
    uint64_t closure = node_frame_slot(target, place, V8_FRAME_CLOSURE);
    function = v8_function_at(&node->functions, v8_shared_of(&node->functions, closure));
    if (!function || function->bytecode != bytecode)
        return NULL;
    if (!place->is_interrupted)
        map_put(&node->interpreter_returns, place->pc, true);
    return function;
}

/* True also if that can no longer be told. */
static bool may_own_frame(struct node_guest *node, const struct unwind_target *target,
                          const struct unwind_place *place, const struct v8_code *code) {
    if (code->tier != V8_TIER_OPTIMIZED)
        return code->tier == V8_TIER_TRAMPOLINE ||
               code->owner == node_frame_slot(target, place, V8_FRAME_BYTECODE);
    uint64_t closure = node_frame_slot(target, place, V8_FRAME_CLOSURE);
    uint64_t shared = v8_shared_of(&node->functions, closure);
    return !shared || shared == code->owner;
}

static bool returns_to_function(struct node_guest *node, const struct unwind_target *target,
                                const struct unwind_place *place, uint64_t address) {
    struct unwind_place caller = *place;
    caller.pc = address;
    caller.is_interrupted = false;
    if (node_builtin_address(node, address))
        return map_get(&node->interpreter_returns, address) ||
               node_interpreted_function(node, target, &caller);
    const struct node_code *code = node_find_code(node, address - 1);
    return code && may_own_frame(node, target, place, &code->code);
}

static bool returns_from(const struct node_guest *node, uint64_t address, uint64_t pc) {
    uint64_t caller = node_builtin_address(node, address);
    if (!caller)
        return false;
    struct instruction call = x86_call_before(&node->home->file.image, caller);
    return call.operation == OPERATION_CALL &&
           node_builtin_address(node, pc) - (caller + call.offset) < BUILTIN_SIZE;
}

bool node_find_frameless_return(struct node_guest *node, const struct unwind_target *target,
                                const struct unwind_place *place, uint64_t *slot) {
    if (!place->is_interrupted || !place->has_fp || place->fp <= place->sp)
        return false;
    if (has_function_frame(target, place)) {
        uint64_t end = MIN(place->fp - V8_FRAME_CLOSURE, place->sp + PUSH_LIMIT * WORD);
        for (*slot = place->sp; *slot < end; *slot += WORD) {
            uint64_t word = word_at(target, *slot);
            if (is_generated(target, word) && returns_to_function(node, target, place, word))
                return true;
        }
    }
    *slot = place->sp + (word_at(target, place->sp) == place->fp ? WORD : 0);
    return returns_from(node, word_at(target, *slot), place->pc);
}

static enum unwind_verdict return_through(const struct unwind_target *target, uint64_t slot,
                                          struct unwind_place *place) {
    if (!target->read_word(target->context, slot, &place->pc))
        return UNWIND_STUCK;
    place->sp = slot + WORD;
    return UNWIND_STEPPED;
}

static enum unwind_verdict follow_link(const struct unwind_target *target,
                                       struct unwind_place *place) {
    uint64_t link = place->fp;
    if (!place->has_fp || link < place->sp || link % WORD != 0 ||
        !target->read_word(target->context, link, &place->fp))
        return UNWIND_STUCK;
    return return_through(target, link + WORD, place);
}

/* The offset of the first four bytes like those, from `begin` to `end`; or -1. */
static int64_t find_bytes(const struct node_code *code, uint64_t begin, uint64_t end,
                          const char *bytes) {
    const uint8_t *found = memmem(code->bytes + begin, MIN(end, code->code.size) - begin, bytes, 4);
    return found ? found - code->bytes : -1;
}

static enum unwind_verdict leave_compiled(struct node_guest *node,
                                          const struct unwind_target *target,
                                          const struct node_code *code,
                                          struct unwind_place *place) {
    static const char enter[] = "\x55\x48\x89\xe5"; /* push %rbp; mov %rsp, %rbp */
    static const char leave[] = "\x48\x8b\xe5\x5d"; /* mov %rbp, %rsp; pop %rbp */
    uint64_t offset = place->pc - code->code.address, top = word_at(target, place->sp);
    if (code->code.tier == V8_TIER_BASELINE) /* whose frames hold nothing stale */
        return is_generated(target, top) && offset < PROLOGUE_LIMIT
                   ? return_through(target, place->sp, place)
                   : follow_link(target, place);
    int64_t entry = find_bytes(code, 0, PROLOGUE_LIMIT, enter);
    if ((int64_t)offset <= entry + 1 && entry >= 0)
        return return_through(target, place->sp + ((int64_t)offset > entry ? WORD : 0), place);
    if (code->code.tier != V8_TIER_OPTIMIZED ||
        find_bytes(code, offset - MIN(offset, EPILOGUE_LIMIT), offset, leave) < 0)
        return follow_link(target, place);
    bool is_recursive = top - code->code.address < code->code.size;
    if (!is_recursive && has_function_frame(target, place) &&
        may_own_frame(node, target, place, &code->code))
        return follow_link(target, place);
    return is_generated(target, top) ? return_through(target, place->sp, place) : UNWIND_STUCK;
}

enum unwind_verdict node_step(struct guest *guest, const struct unwind_target *target,
                              uint64_t clock_ns, struct unwind_place *place) {
    struct node_guest *node = (struct node_guest *)guest;
    node_catch_up(node, clock_ns);
    uint64_t address = place->pc - !place->is_interrupted, slot;
    if (node_builtin_address(node, address))
        return node_find_frameless_return(node, target, place, &slot)
                   ? return_through(target, slot, place)
                   : follow_link(target, place);
    const struct node_code *code = node_find_code(node, address);
    if (!code)
        return UNWIND_UNKNOWN;
    return place->is_interrupted ? leave_compiled(node, target, code, place)
                                 : follow_link(target, place);
}
