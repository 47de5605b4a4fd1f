/* Go frames. Go's table gives their sizes, and each frame that is not empty begins with a link: the
 * caller's frame pointer, just below the return address.
 *
 * Runtime and C code run on the thread's own stack, so the goroutine's stack is seldom in the copy.
 * The links cross over, though, and the kernel followed them when it took the sample. */
#include "unwind/cpu.h"
#include "unwind/go_rule.h"
#include "unwind/module.h"
#include "unwind/x86_64/decode.h"

enum { MAX_CLOSURES = 8 };

bool cpu_find_go_rule(const struct go_table *table, uint64_t address, bool is_interrupted,
                      struct rule *out) {
    struct go_function function;
    uint32_t size;
    if (!go_table_find(table, address, &function) ||
        !go_table_frame_size(table, &function, address, &size) || size > INT32_MAX - 8)
        return false;
    *out = (struct rule){go_rule_kind(&function, is_interrupted), .cfa_register = X86_RSP,
                         .cfa_offset = size + 8};
    /* A signal handler makes it look as if the interrupted code had called these. */
    if (go_is_named(&function, "runtime.asyncPreempt") ||
        go_is_named(&function, "runtime.sigpanic0") || go_is_named(&function, "runtime.sigpanic"))
        out->flags = RULE_INTERRUPTS_CALLER;
    rule_add(out, X86_RIP, SAVE_AT_CFA, -8);
    if (size > 0)
        rule_add(out, X86_RBP, SAVE_AT_CFA, -16);
    return true;
}

/* The return address above a link, from the target's list. The link's place in the list is found
 * by following the same links through the memory at hand. */
static bool find_linked_return(struct frame *frame, uint64_t link, uint64_t *out) {
    struct bytes returns = frame->target->linked_returns;
    for (struct link_position at = frame->link; at.index < returns.size / sizeof *out; at.index++) {
        if (at.address == link) {
            frame->link = at;
            memcpy(out, returns.data + at.index * sizeof *out, sizeof *out);
            return true;
        }
        if (!frame_read(frame, at.address, &at.address))
            break;
    }
    return false;
}

static bool read_return(struct frame *frame, uint64_t link, uint64_t *out) {
    return frame_read(frame, link + 8, out) || find_linked_return(frame, link, out);
}

/* Go keeps no register but the frame pointer across a call. */
static void forget_registers(struct frame *frame) {
    frame->known &= register_bit(X86_RIP) | register_bit(X86_RSP) | register_bit(X86_RBP);
}

bool cpu_step_go(struct frame *frame, const struct rule *rule, struct unwind_code code) {
    uint64_t cfa = frame->values[X86_RSP] + rule->cfa_offset, link = cfa - 16, pc;
    forget_registers(frame);
    if (!frame->link.is_next_frames && frame_read(frame, cfa - 8, &pc))
        return frame_step(frame, rule, code);
    if (frame->link.is_next_frames && rule->cfa_offset > 8 && !frame->is_interrupted)
        frame->link.address = link;
    if (!find_linked_return(frame, link, &pc))
        return false;
    frame->link = (struct link_position){.index = frame->link.index + 1, .is_next_frames = true};
    frame->values[X86_RIP] = pc;
    frame->values[X86_RSP] = cfa;
    frame->known &= ~register_bit(X86_RBP);
    frame->is_interrupted = rule->flags & RULE_INTERRUPTS_CALLER;
    return true;
}

/* The link-time address that the call before a return address leads to, or 0. */
static uint64_t callee_of(const struct frame *frame, const struct unwind_module *module,
                          uint64_t return_address) {
    struct unwind_code code;
    if (!frame_find_code(frame, return_address, &code) || code.module != module)
        return 0;
    struct instruction call = x86_call_before(&module->image, code.address);
    return call.operation == OPERATION_CALL ? code.address + call.offset : 0;
}

/* How many calls of `callee` a function holds, and the return address of the last. */
static unsigned find_calls(const struct elf_image *image, const struct go_function *function,
                           uint64_t callee, uint64_t *return_address) {
    unsigned count = 0;
    for (uint64_t address = function->start; address < function->end;) {
        struct instruction instruction = x86_decode_at(image, address);
        if (instruction.size == 0)
            return 0;
        address += instruction.size;
        if (instruction.operation == OPERATION_CALL && address + instruction.offset == callee) {
            *return_address = address;
            count++;
        }
    }
    return count;
}

/* The start of the function that defines the closure which the frame has called, or 0. A closure
 * is named after that function, and placed soon after it. */
static uint64_t definer_of_callee(const struct frame *frame, struct unwind_code code) {
    const struct go_table *table = &code.module->go;
    struct go_function closure, function;
    uint64_t address = frame->callee_address - frame->values[X86_RIP] + code.address;
    if (frame->is_interrupted || !go_table_find(table, address, &closure))
        return 0;
    function = closure;
    for (int i = 0; i < MAX_CLOSURES && go_table_find(table, function.start - 1, &function); i++) {
        size_t length = strlen(function.name);
        if (strncmp(closure.name, function.name, length) == 0 &&
            strncmp(closure.name + length, ".func", strlen(".func")) == 0)
            return function.start;
    }
    return 0;
}

/* Before Go 1.21, `systemstack` and `asmcgocall` have no frame, so the link is their caller's, and
 * no link leads to the return address into that caller. The call above the link names it, or,
 * at the top of a goroutine, the closure that it passed. */
static bool step_to_owner_of_link(struct frame *frame, struct unwind_code code, uint64_t link,
                                  uint64_t owner_address, const struct go_function *function) {
    const struct unwind_module *module = code.module;
    struct go_function owner;
    uint64_t pc = 0;
    uint32_t size = 0;
    if (!go_is_named(function, "runtime.systemstack") &&
        !go_is_named(function, "runtime.asmcgocall"))
        return false;
    if (!go_table_find(&module->go, owner_address, &owner))
        return false;
    unsigned count = find_calls(&module->image, &owner, function->start, &pc);
    if (count == 0 || (count == 1 && !go_table_frame_size(&module->go, &owner, pc - 1, &size)))
        return false;
    /* Which of several calls it was is unknown, so the frame is then shown at its start. */
    frame->is_interrupted = count > 1;
    frame->values[X86_RIP] += (count > 1 ? owner.start : pc) - code.address;
    frame->values[X86_RSP] = link + 8 - size;
    return true;
}

bool cpu_step_go_switch(struct frame *frame, const struct rule *rule, struct unwind_code code) {
    struct go_function function;
    if (!go_table_find(&code.module->go, code.address - !frame->is_interrupted, &function))
        return false;
    uint64_t link, pc;
    /* It may not have switched yet. */
    if (frame->is_interrupted &&
        frame_read(frame, frame->values[X86_RSP] + rule->cfa_offset - 8, &pc) &&
        callee_of(frame, code.module, pc) == function.start)
        return cpu_step_go(frame, rule, code);

    if (!frame_register(frame, X86_RBP, &link) || !read_return(frame, link, &pc))
        return false;
    uint64_t owner = callee_of(frame, code.module, pc);
    if (rule->cfa_offset == 8)
        return step_to_owner_of_link(frame, code, link,
                                     owner ? owner : definer_of_callee(frame, code), &function);
    frame->values[X86_RSP] = link + 16 - rule->cfa_offset;
    return owner == function.start && cpu_step_go(frame, rule, code);
}
