#include "runtime/dotnet/pdb.h"

#include "base/memory.h"
#include "unwind/x86_64/decode.h"

#define UNREACHED UINT32_MAX

struct flow {
    struct bytes code;
    uint32_t *lines;
    bool *is_stated;
    VECTOR(uint32_t) pending; /* instructions whose line has changed */
};

static struct instruction decode(const struct flow *flow, uint64_t offset) {
    return x86_decode(bytes_slice(flow->code, offset, flow->code.size - offset));
}

static void reach(struct flow *flow, uint64_t offset, uint32_t line) {
    if (offset >= flow->code.size || flow->is_stated[offset] || flow->lines[offset] == line ||
        flow->lines[offset] == 0)
        return;
    line = flow->lines[offset] == UNREACHED ? line : 0;
    for (uint64_t i = 0, size = MAX(decode(flow, offset).size, 1); i < size; i++)
        if (!flow->is_stated[offset + i] && flow->lines[offset + i] != 0)
            flow->lines[offset + i] = i == 0 || flow->lines[offset + i] == UNREACHED ? line : 0;
    vector_push(&flow->pending, offset);
}

/* Returns the instruction's size. */
static uint64_t pass_on(struct flow *flow, uint64_t offset) {
    struct instruction instruction = decode(flow, offset);
    enum operation operation = instruction.operation;
    uint64_t next = offset + instruction.size;
    if (operation == OPERATION_JUMP || operation == OPERATION_BRANCH)
        reach(flow, next + instruction.offset, flow->lines[offset]);
    if (operation != OPERATION_INVALID && operation != OPERATION_JUMP &&
        operation != OPERATION_JUMP_INDIRECT && operation != OPERATION_JUMP_IMPORTED &&
        operation != OPERATION_RETURN)
        reach(flow, next, flow->lines[offset]);
    return MAX(instruction.size, 1);
}

/* The prologue of a catch or finally block has the line that follows it. */
static uint32_t stated_line(const struct pdb_method *method, const struct dotnet_body *body,
                            size_t index) {
    const struct dotnet_bound *bound = &body->bounds.items[index];
    if (bound->il_offset == IL_PROLOGUE && bound->offset > 0 && index + 1 < body->bounds.count)
        bound++;
    return bound->il_offset == IL_PROLOGUE   ? method->first_line
           : bound->il_offset >= IL_EPILOGUE ? UNREACHED
                                             : pdb_line_at(method, bound->il_offset);
}

uint32_t *pdb_lines_of_code(const struct pdb_method *method, const struct dotnet_body *body) {
    size_t size = body->code.size, count = body->bounds.count;
    struct flow flow = {buffer_bytes(&body->code), NEW_ARRAY(uint32_t, size + 1),
                        NEW_ARRAY(bool, size + 1)};
    for (size_t offset = 0, next = 0, line = UNREACHED; offset < size; offset++) {
        for (; next < count && body->bounds.items[next].offset <= offset; next++)
            line = stated_line(method, body, next);
        flow.lines[offset] = line;
        flow.is_stated[offset] = line != UNREACHED;
    }
    for (uint64_t offset = 0; offset < size;)
        offset += flow.is_stated[offset] ? pass_on(&flow, offset) : 1;
    while (flow.pending.count > 0)
        pass_on(&flow, flow.pending.items[--flow.pending.count]);
    for (size_t offset = 0; offset < size; offset++)
        flow.lines[offset] = flow.lines[offset] == UNREACHED ? 0 : flow.lines[offset];
    vector_deinit(&flow.pending);
    free(flow.is_stated);
    return flow.lines;
}
