#include "collect/runtimes/java/step.h"

#include "runtime/hotspot/exit.h"
#include "unwind/cpu.h"

static bool read_word(const struct java_frame *frame, uint64_t address, uint64_t *out) {
    return frame->target->read_word(frame->target->context, address, out);
}

static bool read_register(const struct java_frame *frame, unsigned number, uint64_t *out) {
    const struct unwind_place *place = &frame->place;
    const struct unwind_registers *registers = frame->target->registers;
    if (number == CPU_SP || number == CPU_FRAME_POINTER) {
        *out = number == CPU_SP ? place->sp : place->fp;
        return number == CPU_SP || place->has_fp;
    }
    bool is_innermost =
        registers && place->is_interrupted && registers->values[CPU_SP] == place->sp;
    if (!is_innermost || number >= UNWIND_REGISTER_COUNT ||
        !(registers->known & register_bit(number)))
        return false;
    *out = registers->values[number];
    return true;
}

static bool evaluate(const struct java_frame *frame, struct hotspot_operand operand,
                     uint64_t *out) {
    if (operand.kind == OPERAND_UNKNOWN || !read_register(frame, operand.base, out))
        return false;
    *out += operand.offset;
    return operand.kind == OPERAND_SUM || read_word(frame, *out, out);
}

static bool is_deoptimized(const struct hotspot_blob *blob, uint64_t pc) {
    return pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];
}

bool java_frame_locate(struct java_frame *frame) {
    struct unwind_place *place = &frame->place;
    frame->code = java_code_at(frame->cache, place->pc - !place->is_interrupted, frame->clock_ns);
    if (!frame->code || !is_deoptimized(&frame->code->blob, place->pc))
        return frame->code;
    const struct hotspot_blob *blob = &frame->code->blob;
    place->is_interrupted = false;
    return read_word(frame, place->sp + blob->original_pc_slot, &place->pc) &&
           hotspot_has_point(blob, place->pc);
}

/* Nothing is known of a frame that is not the running method's own. */
static struct hotspot_activation activation_of(const struct java_frame *frame) {
    const struct unwind_place *place = &frame->place;
    struct hotspot_activation activation =
        hotspot_interpreter_activation(&frame->code->blob, place->pc, place->is_interrupted,
                                       place->has_fp ? (int64_t)(place->fp - place->sp) : -1);
    uint64_t pending;
    if (activation.pending_call.kind != OPERAND_UNKNOWN &&
        (!evaluate(frame, activation.pending_call, &pending) || pending != 0))
        return (struct hotspot_activation){0};
    return activation;
}

struct java_method *java_frame_method(const struct java_frame *frame, uint32_t *line) {
    struct hotspot_activation activation = activation_of(frame);
    uint64_t address;
    struct java_method *known = evaluate(frame, activation.method, &address)
                                    ? java_method_at(frame->cache, address, frame->clock_ns)
                                    : NULL;
    if (!known)
        return NULL;
    const struct hotspot_method *method = &known->method;
    *line = method->first_line;
    for (size_t i = COUNT_OF(activation.bytecodes); i-- > 0;)
        if (evaluate(frame, activation.bytecodes[i], &address) &&
            address - method->code < method->code_size)
            *line = hotspot_line_at(method, address - method->code);
    return known;
}

enum link { LINK_NONE, LINK_BY_SP, LINK_BY_FP };

/* Whether a call returns to `pc`, and by which register the frame there is found. */
static enum link link_of(const struct java_frame *callee, uint64_t pc) {
    const struct hotspot_vm *vm = &callee->cache->vm;
    const struct hotspot_blob *from = &callee->code->blob;
    if (pc == vm->call_stub_return)
        return LINK_BY_FP;
    if (!hotspot_heap_of(vm, pc)) /* the VM calls stubs too; the unwinder checks for the call */
        return from->kind == BLOB_STUB ? LINK_BY_SP : LINK_NONE;
    const struct java_code *code = java_code_at(callee->cache, pc - 1, callee->clock_ns);
    if (!code)
        return LINK_NONE;
    const struct hotspot_blob *blob = &code->blob;
    if (blob->kind == BLOB_INTERPRETER)
        return LINK_BY_FP;
    bool is_poll = blob->kind == BLOB_COMPILED && strcmp(from->name, "SafepointBlob") == 0;
    return is_poll || is_deoptimized(blob, pc) || hotspot_follows_call(blob, pc) ? LINK_BY_SP
                                                                                 : LINK_NONE;
}

bool java_frame_caller(const struct java_frame *frame, struct unwind_place *out) {
    const struct hotspot_blob *blob = &frame->code->blob;
    const struct unwind_place *place = &frame->place;
    struct hotspot_exit exit =
        blob->kind == BLOB_INTERPRETER
            ? activation_of(frame).exit
            : hotspot_blob_exit(&frame->cache->vm, blob, place->pc, place->is_interrupted);
    *out = (struct unwind_place){0};
    enum link link = LINK_NONE;
    for (size_t i = 0; i < COUNT_OF(exit.pcs) && link == LINK_NONE; i++)
        if (evaluate(frame, exit.pcs[i], &out->pc))
            link = link_of(frame, out->pc);
    out->has_fp = evaluate(frame, exit.fp, &out->fp);
    bool has_sp = evaluate(frame, exit.sp, &out->sp);
    if (link != LINK_BY_FP || (has_sp && blob->kind != BLOB_ADAPTER))
        return link != LINK_NONE && has_sp;
    out->sp = place->sp + (place->is_interrupted ? 0 : 8); /* it only has to lie below the frame */
    return true;
}
