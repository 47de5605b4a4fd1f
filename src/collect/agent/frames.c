#include "collect/agent/frames.h"

#include "base/memory.h"
#include "collect/runtimes/python/codes.h"
#include "runtime/python/code.h"
#include "wire/stack.h"

void frames_deinit(struct frame_reader *reader) {
    vector_deinit(&reader->modules);
    vector_deinit(&reader->pending);
    map_each (entry, &reader->functions)
        free(entry->pointer);
    map_deinit(&reader->functions);
    buffer_deinit(&reader->line_table);
}

char *frames_add_module(struct frame_reader *reader, struct session *session, pid_t pid,
                        struct cursor *payload, struct range_table *code) {
    struct stack_module message;
    cursor_copy(payload, &message, sizeof message);
    struct bytes rest = cursor_bytes(payload, cursor_left(payload));
    if (message.slot == 0 || message.slot >= STACK_MAX_MODULES)
        return NULL;
    char *path = memory_copy(rest.data, rest.size);
    struct mapping mapping = {
        message.begin,
        message.end,
        message.offset,
        path,
        bytes_slice(bytes_of(message.build_id, sizeof message.build_id), 0, message.build_id_size),
        message.inode};
    if (message.slot >= reader->modules.count)
        vector_resize(&reader->modules, message.slot + 1);
    struct module *module = modules_find(&session->modules, &mapping, pid, 0);
    reader->modules.items[message.slot] = module;
    if (code)
        range_table_put(code,
                        (struct range){message.begin, message.end, message.offset, module->index});
    return path;
}

static void add_addresses(struct frame_reader *reader, struct cursor *payload) {
    if (reader->pending.count > 4 * STACK_MAX_FRAMES)
        reader->pending.count = 0;
    while (cursor_left(payload) > 0)
        vector_push(&reader->pending, cursor_u64(payload));
}

static void add_lines(struct frame_reader *reader, struct cursor *payload) {
    if (reader->line_table.size > 2 * PYTHON_MAX_LINE_TABLE)
        reader->line_table.size = 0;
    struct bytes part = cursor_bytes(payload, cursor_left(payload));
    buffer_append(&reader->line_table, part.data, part.size);
}

static void add_code(struct frame_reader *reader, struct cursor *payload) {
    struct stack_code code;
    cursor_copy(payload, &code, sizeof code);
    const char *name = cursor_string(payload), *file = cursor_string(payload);
    /* Any bytes before these belong to a code object that ran out of room. */
    struct bytes table = buffer_bytes(&reader->line_table);
    table = bytes_slice(table, table.size - code.line_table_size, code.line_table_size);
    if (!payload->failed && code.slot < STACK_MAX_CODES) {
        free(map_get_pointer(&reader->functions, code.slot));
        map_put_pointer(&reader->functions, code.slot,
                        python_function_new(&(struct python_definition){
                            code.minor_version, name, file, code.first_line, table, reader->uid,
                            reader->gid}));
    }
    reader->line_table.size = 0;
}

void frames_add(struct frame_reader *reader, uint32_t kind, struct cursor *payload) {
    if (kind == STACK_FRAMES)
        add_addresses(reader, payload);
    else if (kind == STACK_LINES)
        add_lines(reader, payload);
    else
        add_code(reader, payload);
}

const uint64_t *frames_take(struct frame_reader *reader, size_t count) {
    size_t pending_count = reader->pending.count;
    reader->pending.count = 0;
    /* Any before these belong to a stack that ran out of room. */
    return count > 0 && count <= pending_count ? reader->pending.items + pending_count - count
                                               : NULL;
}

static uint32_t push_frame(const struct frame_reader *reader, struct session *session, pid_t pid,
                           uint32_t stack, uint64_t frame) {
    uint64_t slot = frame >> STACK_SLOT_SHIFT;
    uint64_t offset = frame - (slot << STACK_SLOT_SHIFT);
    if (slot == 0) {
        struct process *process = tasks_find_code(&session->tasks, pid, offset);
        if (process)
            return walker_push_frame(&session->walker, process, stack, offset, false);
    }
    struct python_function *function =
        slot == STACK_PYTHON_SLOT ? map_get_pointer(&reader->functions, offset >> STACK_CODE_SHIFT)
                                  : NULL;
    if (function)
        return python_function_push(function, &session->walker.managed, stack, (uint32_t)offset);
    struct module *module = slot < reader->modules.count ? reader->modules.items[slot] : NULL;
    return module ? recorder_push_frame(&session->recorder, stack,
                                        modules_id_of(&session->modules, module), offset)
                  : recorder_push_frame(&session->recorder, stack, 0, MARKER_UNKNOWN);
}

uint32_t frames_intern(const struct frame_reader *reader, struct session *session, pid_t pid,
                       const uint64_t *frames, size_t count, bool is_complete) {
    uint32_t stack = is_complete ? 0 : recorder_marker_stack(&session->recorder, MARKER_TRUNCATED);
    while (count-- > 0)
        stack = push_frame(reader, session, pid, stack, frames[count]);
    return stack;
}
