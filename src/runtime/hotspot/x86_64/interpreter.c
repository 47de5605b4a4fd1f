/* The interpreter links its frames by %rbp. While it enters a method, %rbx holds that and %r13 the
 * caller's stack pointer; afterwards %r13 points at the bytecode. */
#include "runtime/hotspot/x86_64/operands.h"

enum {
    SLOT_CALLER_SP = -8,
    SLOT_PENDING_CALL = -16, /* the stack pointer during a call of Java code, and otherwise 0 */
    SLOT_METHOD = -24,
    SLOT_BYTECODE = -64,
    FIXED_FRAME_SIZE = 72,
    MAX_EXIT_SIZE = 64,
    LEAVE = 0xc9,
};

static const uint8_t enter[] = {0x55, 0x48, 0x8b, 0xec}; /* push %rbp; mov %rsp, %rbp */

static const struct hotspot_codelet *codelet_at(const struct hotspot_blob *blob, uint64_t pc) {
    vector_each (codelet, &blob->codelets)
        if (pc < codelet->end)
            return pc >= codelet->begin ? codelet : NULL;
    return NULL;
}

/* After `leave; pop A; mov B, %rsp`, the return address is in A and the caller's stack in B. */
static bool find_departure(const struct hotspot_blob *blob, uint64_t pc, struct hotspot_exit *out) {
    for (uint64_t start = pc; pc - start < MAX_EXIT_SIZE; start--) {
        if (hotspot_field(code_from(blob, start - 1), 0, 1) != LEAVE)
            continue;
        struct instruction pop = x86_decode(code_from(blob, start));
        struct instruction move = x86_decode(code_from(blob, start + pop.size));
        if (pop.operation != OPERATION_POP || move.operation != OPERATION_MOVE ||
            move.target != X86_RSP)
            continue;
        for (uint64_t at = start; at < pc;) {
            struct instruction instruction = x86_decode(code_from(blob, at));
            if (instruction.operation == OPERATION_INVALID ||
                instruction.operation >= OPERATION_JUMP_INDIRECT)
                return false;
            at += instruction.size;
        }
        *out = (struct hotspot_exit){{pc == start ? loaded(X86_RSP, 0) : sum(pop.target, 0)},
                                     sum(move.source, 0),
                                     sum(X86_RBP, 0)};
        return true;
    }
    return false;
}

/* False once the frame is whole. Some entries, such as Math.sqrt's, never build one. */
static bool find_arrival(const struct hotspot_blob *blob, const struct hotspot_codelet *codelet,
                         uint64_t pc, int64_t depth, struct hotspot_activation *out) {
    struct bytes code = code_from(blob, codelet->begin);
    const uint8_t *found =
        code.data ? memmem(code.data, codelet->end - codelet->begin, enter, sizeof enter) : NULL;
    uint64_t push = found ? codelet->begin + (found - code.data) : codelet->end;
    if (pc > push + 1 && depth >= FIXED_FRAME_SIZE)
        return false;
    *out = (struct hotspot_activation){
        {{loaded(X86_RSP, pc == push + 1 ? 8 : 0), sum(X86_RAX, 0)},
         sum(X86_R13, 0),
         sum(X86_RBP, 0)},
        .method = sum(X86_RBX, 0),
    };
    if (pc > push + 1) {
        out->exit = linked_exit();
        out->exit.sp = depth > 0 ? loaded(X86_RBP, SLOT_CALLER_SP) : sum(X86_R13, 0);
    }
    return true;
}

struct hotspot_activation hotspot_interpreter_activation(const struct hotspot_blob *blob,
                                                         uint64_t pc, bool is_interrupted,
                                                         int64_t depth) {
    struct hotspot_activation whole = {
        {{loaded(X86_RBP, 8)}, loaded(X86_RBP, SLOT_CALLER_SP), loaded(X86_RBP, 0)},
        loaded(X86_RBP, SLOT_METHOD),
        {sum(X86_R13, 0), loaded(X86_RBP, SLOT_BYTECODE)},
    };
    struct hotspot_activation other = {0};
    const struct hotspot_codelet *codelet = codelet_at(blob, pc);
    if (!codelet || (is_interrupted && find_departure(blob, pc, &other.exit)) ||
        (codelet->kind == CODELET_ENTRY && find_arrival(blob, codelet, pc, depth, &other)))
        return other;
    if (is_interrupted && codelet->kind != CODELET_CALL)
        whole.pending_call = loaded(X86_RBP, SLOT_PENDING_CALL);
    return depth >= FIXED_FRAME_SIZE ? whole : other;
}
