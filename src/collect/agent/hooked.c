#include "collect/agent/hooked.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/hub.h"
#include "collect/agent/library.h"
#include "wire/hook.h"

enum { PROCESS_END = 0 }; /* the kind of no message */

/* Followed by its payload. */
struct held_message {
    void *owner; /* a thread, or for PROCESS_END a process */
    uint32_t kind, size;
};

struct hooked_source {
    struct source source;
    struct session *session;
    struct hooked_listener listener;
    struct hub *hub;
    struct buffer held;
};

uint32_t hooked_thread_id(struct hooked_thread *thread, uint64_t clock_ns) {
    struct tasks *tasks = &thread->session->tasks;
    pid_t pid = thread->process->pid;
    if (thread->id)
        return thread->id;
    thread->id = thread->gone_ns
                     ? tasks_gone_thread_at(tasks, pid, thread->tid, clock_ns, thread->gone_ns)
                     : tasks_thread_at(tasks, pid, thread->tid, clock_ns);
    if (thread->id)
        thread->process->seen.id = tasks_life(tasks, thread->id)->process;
    return thread->id;
}

uint64_t hooked_dropped_count(const struct hooked_process *process) {
    return process->link ? link_dropped_count(process->link) : process->dropped_count;
}

static void hold(struct hooked_source *hooked, void *owner, uint32_t kind, struct bytes payload) {
    struct held_message message = {owner, kind, payload.size};
    buffer_append(&hooked->held, &message, sizeof message);
    if (payload.size > 0)
        buffer_append(&hooked->held, payload.data, payload.size);
}

static void on_opened(void *context, struct link *link, struct link *previous) {
    (void)previous;
    const struct hooked_listener *listener = &((struct hooked_source *)context)->listener;
    if (listener->process_began)
        listener->process_began(listener->context);
    struct hooked_process *process = link->state = NEW(struct hooked_process);
    process->pid = link->pid;
    process->link = link;
    process->counters = link_counters(link);
}

static struct hooked_thread *find_thread(struct hooked_source *hooked, struct link *link,
                                         pid_t tid) {
    struct hooked_process *process = link->state;
    struct hooked_thread *thread = map_get_pointer(&process->threads, tid);
    if (thread)
        return thread;
    pid_t outer_tid = link_outer_tid(link, tid);
    thread = NEW(struct hooked_thread);
    *thread = (struct hooked_thread){process, outer_tid ?: tid, .session = hooked->session,
                                     .gone_ns = outer_tid ? 0 : clock_now_ns(),
                                     .frames = {.uid = link->uid, .gid = link->gid}};
    map_put_pointer(&process->threads, tid, thread);
    return thread;
}

static void on_message(void *context, struct link *link, pid_t tid, uint32_t kind,
                       struct bytes payload) {
    if (kind == PROCESS_END)
        return;
    hold(context, find_thread(context, link, tid), kind, payload);
    if (kind == HOOK_THREAD_END)
        map_remove(&((struct hooked_process *)link->state)->threads, tid);
}

static void on_closed(void *context, struct link *link) {
    struct hooked_process *process = link->state;
    map_each (entry, &process->threads)
        hold(context, entry->pointer, HOOK_THREAD_END, (struct bytes){0});
    map_deinit(&process->threads);
    process->last_counters = aligned_alloc(_Alignof(struct wire_header), WIRE_COUNTERS_SIZE);
    process->counters = memcpy(process->last_counters, process->counters, WIRE_COUNTERS_SIZE);
    process->dropped_count = link_dropped_count(link);
    process->link = NULL;
    hold(context, process, PROCESS_END, (struct bytes){0});
}

static void add_stack(struct hooked_thread *thread, struct cursor *payload) {
    struct session *session = thread->session;
    struct hook_stack in;
    cursor_copy(payload, &in, sizeof in);
    const uint64_t *frames = frames_take(&thread->frames, in.frame_count);
    if (in.slot == 0 || in.slot > HOOK_STACK_SLOTS)
        return;
    if (in.slot >= thread->stacks.count)
        vector_resize(&thread->stacks, in.slot + 1);
    pid_t pid = thread->process->pid;
    session->walker.clock_ns = in.clock_ns;
    thread->stacks.items[in.slot] =
        frames && hooked_thread_id(thread, in.clock_ns)
            ? frames_unwind(&thread->frames, session, pid, frames, in.frame_count, in.is_complete)
            : 0;
}

static void end_process(const struct hooked_listener *listener, struct hooked_process *process) {
    listener->process_ended(listener->context, process);
    range_table_deinit(&process->seen.code);
    free(process->last_counters);
    free(process);
}

static void hand_on(struct hooked_source *hooked, struct held_message message,
                    struct cursor *payload) {
    const struct hooked_listener *listener = &hooked->listener;
    struct hooked_thread *thread = message.owner;
    switch (message.kind) {
    case PROCESS_END:
        end_process(listener, message.owner);
        break;
    case STACK_MODULE:
        free(frames_add_module(&thread->frames, hooked->session, thread->process->pid, payload,
                               &thread->process->seen.code));
        break;
    case STACK_FRAMES:
    case STACK_LINES:
    case STACK_CODE:
    case STACK_COPY:
    case STACK_BYTES:
        frames_add(&thread->frames, message.kind, payload);
        break;
    case HOOK_STACK:
        add_stack(thread, payload);
        break;
    case HOOK_THREAD_END:
        if (listener->thread_ended)
            listener->thread_ended(listener->context, thread, cursor_u64(payload));
        frames_deinit(&thread->frames);
        vector_deinit(&thread->stacks);
        free(thread);
        break;
    default:
        listener->message(listener->context, thread, message.kind, payload);
    }
}

static void gather(struct source *source) { hub_drain(((struct hooked_source *)source)->hub); }

static void drain(struct source *source) {
    struct hooked_source *hooked = (struct hooked_source *)source;
    struct cursor held = cursor_over(bytes_of(hooked->held.data, hooked->held.size));
    while (cursor_left(&held) > 0) {
        struct held_message message;
        cursor_copy(&held, &message, sizeof message);
        struct cursor payload = cursor_over(cursor_bytes(&held, message.size));
        if (message.owner)
            hand_on(hooked, message, &payload);
    }
    hooked->held.size = 0;
    if (hooked->listener.drained)
        hooked->listener.drained(hooked->listener.context);
}

static void settle(struct source *source) {
    hub_close_ended(((struct hooked_source *)source)->hub);
}

static void stop(struct source *source) {
    struct hooked_source *hooked = (struct hooked_source *)source;
    hub_drain(hooked->hub);
    uint64_t dropped_count = hub_dropped_count(hooked->hub);
    hub_free(MOVE(hooked->hub));
    drain(source);
    hooked->listener.stopped(hooked->listener.context, dropped_count);
}

static void free_source(struct source *source) {
    struct hooked_source *hooked = (struct hooked_source *)source;
    if (hooked->hub)
        stop(source);
    hooked->listener.free(hooked->listener.context);
    buffer_deinit(&hooked->held);
    free(hooked);
}

struct error *hooked_source_open(struct session *session, struct target *target,
                                 struct hooked_library library, struct hooked_listener listener,
                                 struct source **out) {
    AUTO(free) char *entry = NULL;
    TRY(library_place_for_preload(library.file_name, library.contents, &entry));
    AUTO(free) struct hooked_source *hooked = NEW(struct hooked_source);
    *hooked = (struct hooked_source){
        {drain, settle, stop, free_source, .gather = gather}, session, listener};
    TRY(hub_new(
        session,
        (struct hub_listener){hooked, on_opened, on_message, on_closed, listener.series_kind},
        &hooked->hub));
    AUTO(free) char *address = hub_address(hooked->hub, library.setting);
    target_set_variable(target, library.variable, address);
    target_preload(target, entry, library.goes_first);
    *out = &MOVE(hooked)->source;
    return NULL;
}
