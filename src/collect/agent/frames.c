#include "collect/agent/frames.h"

#include "base/memory.h"
#include "collect/runtimes/python/codes.h"
#include "runtime/python/code.h"

void frames_deinit(struct frame_reader *reader) {
    vector_deinit(&reader->modules);
    vector_deinit(&reader->pending);
    map_each (entry, &reader->functions)
        free(entry->pointer);
    map_deinit(&reader->functions);
    buffer_deinit(&reader->line_table);
    buffer_deinit(&reader->copied_bytes);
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
    runtimes_at_home(&session->walker.runtimes,
                     module); /* one may have to say that it cannot read it */
    if (code)
        range_table_put(code,
                        (struct range){message.begin, message.end, message.offset, module->index});
    return path;
}

static void add_addresses(struct frame_reader *reader, struct cursor *payload) {
    reader->copy.known = 0;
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
        map_put_pointer(
            &reader->functions, code.slot,
            python_function_new(&(struct python_definition){
                code.minor_version, name, file, code.first_line, table, reader->uid, reader->gid}));
    }
    reader->line_table.size = 0;
}

static void add_copy(struct frame_reader *reader, struct cursor *payload) {
    cursor_copy(payload, &reader->copy, sizeof reader->copy);
    reader->copied_bytes.size = 0;
}

static void add_bytes(struct frame_reader *reader, struct cursor *payload) {
    struct bytes part = cursor_bytes(payload, cursor_left(payload));
    if (reader->copied_bytes.size < STACK_MAX_COPY_SIZE)
        buffer_append(&reader->copied_bytes, part.data, part.size);
}

void frames_add(struct frame_reader *reader, uint32_t kind, struct cursor *payload) {
    if (kind == STACK_FRAMES)
        add_addresses(reader, payload);
    else if (kind == STACK_LINES)
        add_lines(reader, payload);
    else if (kind == STACK_COPY)
        add_copy(reader, payload);
    else if (kind == STACK_BYTES)
        add_bytes(reader, payload);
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
        uint64_t clock_ns = session->walker.clock_ns;
        struct process *process = tasks_process_at(&session->tasks, pid, clock_ns);
        if (process && !range_table_find(&process->code, offset))
            tasks_catch_up(&session->tasks, process, clock_ns);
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

struct copy_owner {
    struct session *session;
    struct process *process;
};

static bool find_more_code(void *context) {
    const struct copy_owner *owner = context;
    return tasks_catch_up(&owner->session->tasks, owner->process, owner->session->walker.clock_ns);
}

/* 0 if the copy shows no more than the `count` frames of the thread's own walk. */
static uint32_t unwind_copy(const struct frame_reader *reader, struct session *session, pid_t pid,
                            size_t count) {
    const struct stack_copy *copy = &reader->copy;
    struct process *process =
        copy->known ? tasks_process_at(&session->tasks, pid, session->walker.clock_ns) : NULL;
    if (!process)
        return 0;
    struct snapshot snapshot = {
        .registers.known = copy->known & UNWIND_ALL_REGISTERS,
        .stack = bytes_of(reader->copied_bytes.data, reader->copied_bytes.size),
        .is_at_call = copy->is_at_call,
        .known_frame_count = copy->met_generated_code ? 0 : count,
        .find_more_code = find_more_code,
        .context = &(struct copy_owner){session, process},
    };
    memcpy(snapshot.registers.values, copy->registers, sizeof copy->registers);
    return walker_unwind_user(&session->walker, process, &snapshot);
}

uint32_t frames_unwind(const struct frame_reader *reader, struct session *session, pid_t pid,
                       const uint64_t *frames, size_t count, bool is_complete) {
    return unwind_copy(reader, session, pid, count)
               ?: frames_intern(reader, session, pid, frames, count, is_complete);
}
