/* Names V8's frames. A builtin stays a function of Node's file, unless it is the interpreter. */
#include "collect/runtimes/node/guest.h"

#include "unwind/x86_64/registers.h"

static struct managed *managed_of(struct node_guest *node) {
    return &node->session->walker.managed;
}

static struct managed_function describe(const struct v8_function *function) {
    if (!function)
        return (struct managed_function){.name = "[Unknown JavaScript function]"};
    return (struct managed_function){.name = function->name,
                                     .full_name = function->full_name,
                                     .file = function->file,
                                     .line = function->line};
}

static uint32_t push_line(struct node_guest *node, uint32_t stack, struct v8_function *function,
                          uint32_t line) {
    if (!function->site.module) {
        struct managed_site site =
            managed_define_interpreted(managed_of(node), node->module, describe(function));
        function->site.module = site.module;
        function->site.bias = site.bias;
    }
    return managed_push(managed_of(node), stack,
                        (struct managed_site){function->site.module, function->site.bias}, line);
}

/* The interpreter keeps its place in two registers, and in the frame only when it calls. */
static uint32_t interpreted_line(const struct node_guest *node, const struct guest_frame *frame,
                                 const struct v8_function *function) {
    enum { OFFSET_LIMIT = 1 << 24 };
    const uint64_t wanted = 1 << X86_RBP | 1 << X86_R9 | 1 << X86_R12;
    const uint64_t *values = frame->registers->values;
    uint64_t start = node->layout.at.bytecode_start - 1; /* offsets count from the tagged pointer */
    uint64_t saved = node_frame_slot(frame->target, frame->place, V8_FRAME_BYTECODE_OFFSET);
    if ((frame->registers->known & wanted) == wanted && values[X86_RBP] == frame->place->fp &&
        values[X86_R12] == function->bytecode && values[X86_R9] - start < OFFSET_LIMIT)
        return v8_line_of_bytecode(function, (int32_t)(values[X86_R9] - start));
    return saved && v8_is_integer(saved)
               ? v8_line_of_bytecode(function, (int32_t)(v8_integer(saved) - start))
               : function->line;
}

static bool push_builtin(struct node_guest *node, const struct guest_frame *frame,
                         bool is_in_interpreter, uint32_t *stack) {
    uint64_t slot;
    if (!frame->place || node_find_frameless_return(node, frame->target, frame->place, &slot))
        return is_in_interpreter;
    struct v8_function *function = node_interpreted_function(node, frame->target, frame->place);
    if (function) {
        *stack = push_line(node, *stack, function, interpreted_line(node, frame, function));
        node->interpreted_stack = *stack;
        return true;
    }
    if (map_get(&node->interpreter_returns, frame->place->pc)) {
        struct managed_site site =
            managed_define_interpreted(managed_of(node), node->module, describe(NULL));
        node->interpreted_stack = *stack = managed_push(managed_of(node), *stack, site, 0);
        return true;
    }
    if (!v8_is_object(node_frame_slot(frame->target, frame->place, V8_FRAME_CONTEXT)))
        return is_in_interpreter;
    /* One that holds its return address in a register was stepped out of with its caller. */
    uint64_t closure = node_frame_slot(frame->target, frame->place, V8_FRAME_CLOSURE);
    if (frame->place->is_interrupted)
        function = v8_function_at(&node->functions, v8_shared_of(&node->functions, closure));
    if (function)
        *stack = push_line(node, *stack, function, 0);
    return false;
}

static const struct v8_function *function_of(struct node_guest *node, const struct v8_code *code,
                                             const struct guest_frame *frame) {
    if (code->tier == V8_TIER_OPTIMIZED)
        return v8_function_at(&node->functions, code->owner);
    if (frame->place) {
        uint64_t closure = node_frame_slot(frame->target, frame->place, V8_FRAME_CLOSURE);
        v8_function_at(&node->functions, v8_shared_of(&node->functions, closure));
    }
    return v8_function_with(&node->functions, code->owner);
}

static void define(struct node_guest *node, struct node_code *code,
                   const struct v8_function *function) {
    AUTO(vector) VECTOR(struct managed_scope) scopes = {0};
    AUTO(vector) VECTOR(struct managed_span) spans = {0};
    struct v8_outline outline = {0};
    if (function)
        v8_code_outline(&node->functions, &code->code, function, &outline);
    else
        vector_push(&scopes, (struct managed_scope){{.name = "[Regular expression or stub]"}});
    vector_each (scope, &outline.scopes)
        vector_push(&scopes, (struct managed_scope){describe(scope->function), scope->parent,
                                                    scope->call_line});
    vector_each (span, &outline.spans)
        vector_push(&spans, (struct managed_span){span->end_offset, span->scope, span->line});
    vector_deinit(&outline.scopes);
    vector_deinit(&outline.spans);
    code->is_defined = true;
    code->site =
        managed_define(managed_of(node),
                       &(struct managed_code){node->module, code->code.address, code->code.size,
                                              bytes_of(code->bytes, code->code.size), scopes.items,
                                              scopes.count, spans.items, spans.count});
}

bool node_push(struct guest *guest, const struct guest_frame *frame, uint32_t *stack) {
    struct node_guest *node = (struct node_guest *)guest;
    node_catch_up(node, frame->clock_ns);
    /* What an interpreted function calls is a bytecode's handler, unless it is a function too. */
    bool is_in_interpreter = *stack && *stack == node->interpreted_stack;
    node->interpreted_stack = 0;
    if (node_builtin_address(node, frame->address))
        return push_builtin(node, frame, is_in_interpreter, stack);
    struct node_code *code = node_find_code(node, frame->address);
    if (!code)
        return false;
    if (code->code.tier == V8_TIER_TRAMPOLINE)
        return push_builtin(node, frame, false, stack);
    if (!code->is_defined) {
        bool is_function = code->code.tier != V8_TIER_NONE;
        const struct v8_function *function =
            is_function ? function_of(node, &code->code, frame) : NULL;
        if (is_function && !function)
            return false;
        define(node, code, function);
    }
    *stack = managed_push(managed_of(node), *stack, code->site, frame->address);
    return true;
}
