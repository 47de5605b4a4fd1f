#include "gpu/report.h"

#include "base/macros.h"

static _Atomic uint32_t origin_count;

/* A forked child has another channel, whose reader knows none of the slots. */
static struct gpu_thread *state_of(struct hook_thread *thread) {
    struct gpu_thread *state = hook_thread_state(thread);
    if (state->channel_id != channel_id())
        *state = (struct gpu_thread){channel_id()};
    return state;
}

static uint64_t hash_of(uint64_t seed, const char *text, size_t length) {
    uint64_t hash = (seed + 1) * 0x9e3779b97f4a7c15;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)text[i]) * 0x100000001b3;
    return hash | 1;
}

static bool send_named(struct hook_thread *thread, enum gpu_message kind, const void *head,
                       size_t size, const char *name, size_t length) {
    char *room = channel_reserve(&thread->writer, kind, size + length + 1);
    if (!room)
        return false;
    memcpy(room, head, size);
    memcpy(room + size, name, length);
    room[size + length] = '\0';
    channel_commit(&thread->writer);
    return true;
}

/* Each of these two gives a slot past the last if there was no room to describe it. */
static uint32_t callee_slot(struct hook_thread *thread, const char *name, enum callee_kind kind) {
    size_t length = strnlen(name, GPU_NAME_LIMIT);
    uint64_t hash = hash_of(kind, name, length), *known = state_of(thread)->callees;
    struct gpu_callee message = {(hash >> 24) % GPU_CALLEE_SLOTS, kind};
    if (known[message.slot] != hash &&
        !send_named(thread, GPU_CALLEE, &message, sizeof message, name, length))
        return GPU_CALLEE_SLOTS;
    known[message.slot] = hash;
    return message.slot;
}

static uint32_t queue_slot(struct hook_thread *thread, const struct gpu_queue *queue) {
    size_t length = strnlen(queue->device, GPU_NAME_LIMIT);
    uint64_t hash = hash_of(queue->number, queue->device, length);
    uint64_t *known = state_of(thread)->queues;
    struct gpu_queue_message message = {(hash >> 24) % GPU_QUEUE_SLOTS, queue->number, queue->flags,
                                        queue->has_host_clock};
    if (known[message.slot] != hash &&
        !send_named(thread, GPU_QUEUE, &message, sizeof message, queue->device, length))
        return GPU_QUEUE_SLOTS;
    known[message.slot] = hash;
    return message.slot;
}

static uint32_t origin_of(struct hook_thread *thread, struct hook_caller caller, uint32_t *slot) {
    uint32_t *origins = state_of(thread)->origins, walk_count = hook_walk_count(thread);
    *slot = hook_stack(thread, caller);
    if (origins[*slot] && walk_count == hook_walk_count(thread))
        return origins[*slot];
    struct gpu_origin origin = {hook_clock_ns(), ++origin_count, *slot};
    bool is_sent = channel_send(&thread->writer, GPU_ORIGIN, &origin, sizeof origin);
    return origins[*slot] = is_sent ? origin.number : 0;
}

struct gpu_call gpu_call_begin(const char *name, enum callee_kind kind, struct hook_caller caller) {
    struct hook_thread *thread = channel_is_open() ? hook_enter() : NULL;
    if (!thread)
        return (struct gpu_call){0};
    struct gpu_call call = {name, kind, caller};
    call.origin = origin_of(thread, caller, &call.stack);
    state_of(thread)->has_called = true;
    call.walk_count = hook_walk_count(thread);
    call.begin_ns = hook_clock_ns();
    if (kind == CALLEE_WAIT || kind == CALLEE_BUILD) {
        struct gpu_call_message message = {call.begin_ns, 0, call.stack,
                                           callee_slot(thread, name, kind)};
        channel_send(&thread->writer, GPU_CALL_BEGIN, &message, sizeof message);
    }
    hook_leave(thread);
    return call;
}

struct gpu_launch gpu_call_end(const struct gpu_call *call) {
    struct hook_thread *thread = call->name ? hook_enter() : NULL;
    if (!thread)
        return (struct gpu_launch){0};
    struct gpu_call_message message = {call->begin_ns, hook_clock_ns(), call->stack};
    if (call->walk_count != hook_walk_count(thread)) /* a callback's stack may have its slot */
        origin_of(thread, call->caller, &message.stack);
    message.callee = callee_slot(thread, call->name, call->kind);
    channel_send(&thread->writer, GPU_CALL, &message, sizeof message);
    hook_leave(thread);
    return (struct gpu_launch){message.begin_ns, message.end_ns, call->origin};
}

bool gpu_thread_has_called(void) {
    struct hook_thread *thread = hook_peek();
    return thread && state_of(thread)->has_called;
}

void gpu_report_command(const struct gpu_queue *queue, const struct gpu_command *command) {
    struct hook_thread *thread = hook_enter();
    if (!thread) {
        channel_count_dropped();
        return;
    }
    struct gpu_command_message message = {
        .times = {command->launch.begin_ns, command->launch.end_ns, hook_clock_ns(),
                  command->queued_ns, command->begin_ns, command->end_ns},
        .bytes = command->bytes,
        .origin = command->launch.origin,
        .callee = callee_slot(thread, command->name ?: "", command->kind),
        .queue = queue_slot(thread, queue),
    };
    channel_send(&thread->writer, GPU_COMMAND, &message, sizeof message);
    hook_leave(thread);
}

void gpu_count_pending(int change) {
    struct gpu_counters *counters = channel_counters();
    if (counters)
        counters->pending_count += (uint64_t)change;
}

void gpu_count_untimed(void) {
    struct gpu_counters *counters = channel_counters();
    if (counters)
        counters->untimed_count++;
}
