#include "io/report.h"

#include "hook/jumps.h"

#include <unistd.h>

const struct preloaded_library preloaded_library = {IO_LIBRARY, IO_VARIABLE, hook_retire};
const size_t hook_thread_size = sizeof(struct io_thread);

bool hook_prepare(void) {
    descriptors_prepare();
    streams_prepare();
    return true;
}

static bool is_loaded;

__attribute__((constructor(101))) static void note_load(void) { is_loaded = true; }

void start_early(void) {
    if (!is_loaded && environ && !sandbox_is_entered() &&
        SYSTEM_CALL(gettid) == SYSTEM_CALL(getpid))
        hook_start();
}

__attribute__((always_inline)) static inline struct hook_thread *enter(void) {
    struct hook_thread *thread = hook_enter();
    if (!thread || channel_is_open())
        return thread;
    hook_retire();
    hook_leave(thread);
    return NULL;
}

/* The clock is read last, so that the hook's own work is no part of the call's time. */
static struct io_begin announce(struct hook_thread *thread, struct io_begin call,
                                struct hook_caller caller) {
    if (call.file != IO_SLOT_NONE) {
        call.stack = hook_stack(thread, caller);
        struct io_begin *room = channel_try_reserve(&thread->writer, IO_BEGIN, sizeof call);
        call.clock_ns = hook_clock_ns();
        io_of(thread)->unfinished_frame = caller.sp - 1;
        io_of(thread)->unfinished = call;
        if (room) {
            *room = call;
            channel_commit(&thread->writer);
        }
    }
    hook_leave(thread);
    return call;
}

struct io_begin call_begin_copy(enum io_action action, int from_fd, int to_fd,
                                struct hook_caller caller) {
    struct hook_thread *thread = enter();
    if (!thread)
        return (struct io_begin){0};
    uint64_t now_ns = hook_clock_ns();
    struct io_begin call = {.action = action};
    call.file = descriptor_slot(thread, to_fd, NULL, now_ns);
    call.source =
        from_fd < 0 ? IO_SLOT_NONE : descriptor_slot_beside(thread, from_fd, to_fd, now_ns);
    return announce(thread, call, caller);
}

struct io_begin call_begin(enum io_action action, int fd, struct hook_caller caller) {
    return call_begin_copy(action, -1, fd, caller);
}

struct io_begin call_begin_in(enum io_action action, enum io_slot slot, struct hook_caller caller) {
    struct hook_thread *thread = enter();
    return thread ? announce(thread, (struct io_begin){.file = slot, .action = action}, caller)
                  : (struct io_begin){0};
}

static void finish(struct hook_thread *thread, struct io_begin call, uint64_t end_ns, long result) {
    io_of(thread)->unfinished.clock_ns = 0;
    struct io_end *room = channel_reserve(&thread->writer, IO_END, sizeof *room);
    if (room) {
        *room = (struct io_end){call, end_ns, call.action < IO_SYNC && result > 0 ? result : 0};
        channel_commit(&thread->writer);
    }
    hook_leave(thread);
}

void call_end(struct io_begin call, long result) {
    struct hook_thread *thread = call.clock_ns ? enter() : NULL;
    if (thread)
        finish(thread, call, hook_clock_ns(), result);
}

void call_end_open(struct io_begin call, int fd, const char *path) {
    descriptor_forget(fd);
    struct hook_thread *thread = call.clock_ns ? enter() : NULL;
    if (!thread)
        return;
    uint64_t end_ns = hook_clock_ns();
    call.file = fd < 0 ? IO_SLOT_FAILED_OPEN : descriptor_slot(thread, fd, path, end_ns);
    finish(thread, call, end_ns, 0);
}

void call_end_with_peer(struct io_begin call, long result, int fd, struct peer peer) {
    struct hook_thread *thread = call.clock_ns ? enter() : NULL;
    if (!thread)
        return;
    uint64_t end_ns = hook_clock_ns();
    if (peer.address && call.action == IO_CONNECT)
        descriptor_connected(thread, fd, peer, end_ns);
    else if (peer.address)
        descriptor_sent_to(thread, fd, peer, end_ns);
    finish(thread, call, end_ns, result);
}

void hook_jumping(struct hook_jump jump) {
    struct hook_thread *thread = hook_peek();
    if (!thread)
        return;
    struct io_thread *io = io_of(thread);
    if (io->unfinished.clock_ns && hook_jump_leaves(jump, io->unfinished_frame) && enter())
        finish(thread, io->unfinished, hook_clock_ns(), 0);
}

void report_ring(void) {
    struct hook_thread *thread = enter();
    if (thread) {
        channel_send(&thread->writer, IO_RING, "", 0);
        hook_leave(thread);
    }
}
