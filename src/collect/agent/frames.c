#include "collect/agent/frames.h"

#include "base/memory.h"
#include "wire/stack.h"

void frames_deinit(struct frame_reader *reader) {
    vector_deinit(&reader->modules);
    vector_deinit(&reader->pending);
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

void frames_add(struct frame_reader *reader, struct cursor *payload) {
    if (reader->pending.count > 2 * STACK_MAX_FRAMES)
        reader->pending.count = 0;
    while (cursor_left(payload) > 0)
        vector_push(&reader->pending, cursor_u64(payload));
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
