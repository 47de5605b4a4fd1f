#include "collect/io/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/hooked.h"
#include "collect/agent/obstacle.h"
#include "collect/io/audit.h"
#include "collect/merger.h"
#include "trace/property.h"

#include <inttypes.h>

extern const struct bytes embedded_io;

#define LARGEST_CALL_BYTES (UINT64_C(1) << 41) /* 1,024 messages of 2 GB */

static const struct {
    enum operation_kind kind; /* at `file` */
    enum io_call call;
    bool is_counted_by_kernel, has_source;
} actions[IO_ACTION_COUNT] = {
    [IO_READ] = {OPERATION_READ, IO_CALL_READ, true},
    [IO_WRITE] = {OPERATION_WRITE, IO_CALL_WRITE, true},
    [IO_STREAM_READ] = {OPERATION_READ, IO_CALL_STREAM_READ, true},
    [IO_STREAM_WRITE] = {OPERATION_WRITE, IO_CALL_STREAM_WRITE, true},
    [IO_RECEIVE] = {OPERATION_READ, IO_CALL_RECEIVE},
    [IO_SEND] = {OPERATION_WRITE, IO_CALL_SEND},
    [IO_COPY] = {OPERATION_WRITE, IO_CALL_COPY, true, true},
    [IO_SPLICE] = {OPERATION_WRITE, IO_CALL_COPY, false, true},
    [IO_SYNC] = {OPERATION_OTHER_IO, IO_CALL_SYNC},
    [IO_RESIZE] = {OPERATION_OTHER_IO, IO_CALL_RESIZE},
    [IO_OPEN] = {OPERATION_OTHER_IO, IO_CALL_OPEN},
    [IO_CLOSE] = {OPERATION_OTHER_IO, IO_CALL_CLOSE},
    [IO_ACCEPT] = {OPERATION_OTHER_IO, IO_CALL_ACCEPT},
    [IO_CONNECT] = {OPERATION_OTHER_IO, IO_CALL_CONNECT},
    [IO_MAP] = {OPERATION_OTHER_IO, IO_CALL_MAP},
};

struct io_source {
    struct source source;
    struct session *session;
    const struct target *target;
    struct source *hooks; /* or NULL */
    bool has_hooked_process, has_warned;
    struct io_files files;
    struct merger merger;
    struct io_audit *audit;
};

struct caller {
    VECTOR(uint32_t) files;     /* by slot */
    struct io_begin unfinished; /* its clock is 0 if there is none */
};

static struct caller *caller_of(struct hooked_thread *thread) {
    return thread->state = thread->state ?: NEW(struct caller);
}

static void describe_file(struct io_source *io, struct caller *caller, struct cursor *payload) {
    struct io_file file;
    cursor_copy(payload, &file, sizeof file);
    if (payload->failed || file.slot >= IO_DESCRIPTOR_SLOTS)
        return;
    if (file.slot >= caller->files.count)
        vector_resize(&caller->files, file.slot + 1);
    caller->files.items[file.slot] = io_files_add_described(&io->files, file, payload);
}

static uint32_t file_in(struct io_source *io, const struct caller *caller, uint32_t slot) {
    const char *name = slot == IO_SLOT_FAILED_OPEN    ? "[Failed Opens]"
                       : slot == IO_SLOT_MAPPINGS     ? "[Mapped Files]"
                       : slot == IO_SLOT_FILE_SYSTEMS ? "[All File Systems]"
                                                      : NULL;
    if (name)
        return io_files_add(&io->files, name, OPEN_FILE_REGULAR, 0);
    return slot < caller->files.count ? caller->files.items[slot] : 0;
}

/* A copy is one call. It belongs to the end that can keep it waiting, or else to the one that it
 * writes; the other end has only the bytes. */
static void add_copy(struct io_source *io, struct record_operation to, uint32_t source) {
    struct record_operation from = to;
    from.kind = OPERATION_READ;
    from.open_file = source;
    bool is_fed = open_file_is_stored(io_files_kind(&io->files, to.open_file)) &&
                  !open_file_is_stored(io_files_kind(&io->files, source));
    struct record_operation *other = is_fed ? &to : &from;
    other->count = other->duration_ns = 0;
    merger_add(&io->merger, is_fed ? from : to);
    if (other->bytes > 0)
        merger_add(&io->merger, *other);
}

static void add_call(struct io_source *io, struct hooked_thread *thread, struct io_end end) {
    struct session *session = io->session;
    struct io_begin begin = end.begin;
    uint32_t id = hooked_thread_id(thread, begin.clock_ns);
    caller_of(thread)->unfinished.clock_ns = 0;
    io_audit_note_call(io->audit, id, 0);
    if (begin.action >= IO_ACTION_COUNT || end.clock_ns < begin.clock_ns ||
        end.bytes > LARGEST_CALL_BYTES)
        return;
    __auto_type action = &actions[begin.action];
    if (action->is_counted_by_kernel)
        io_audit_credit(io->audit, id, action->kind == OPERATION_READ ? IO_IN : IO_OUT, end.bytes);
    if (action->is_counted_by_kernel && action->has_source)
        io_audit_credit(io->audit, id, IO_IN, end.bytes);
    bool is_left_out = !id && session->tasks.strategy.rules.count > 0;
    if (is_left_out || session_was_paused_at(session, end.clock_ns))
        return;
    struct record_operation call = {
        .time_ns = end.clock_ns,
        .thread = id,
        .stack = hooked_stack(thread, begin.stack),
        .kind = action->kind,
        .open_file = file_in(io, thread->state, begin.file),
        .count = 1,
        .bytes = end.bytes,
        .duration_ns = pauses_unpaused_ns(&session->recorder.pauses, begin.clock_ns, end.clock_ns),
        .io_call = action->call,
    };
    if (action->has_source)
        add_copy(io, call, file_in(io, thread->state, begin.source));
    else
        merger_add(&io->merger, call);
}

static void on_message(void *context, struct hooked_thread *thread, uint32_t kind,
                       struct cursor *payload) {
    struct io_source *io = context;
    struct caller *caller = caller_of(thread);
    if (kind == IO_BEGIN) {
        cursor_copy(payload, &caller->unfinished, sizeof caller->unfinished);
        uint64_t begin_ns = caller->unfinished.clock_ns;
        io_audit_note_call(io->audit, hooked_thread_id(thread, begin_ns), begin_ns);
    } else if (kind == IO_END) {
        struct io_end end;
        cursor_copy(payload, &end, sizeof end);
        if (!payload->failed)
            add_call(io, thread, end);
    } else if (kind == IO_FILE) {
        describe_file(io, caller, payload);
    } else if (kind == IO_RING) {
        io_audit_note_ring(io->audit);
    }
}

/* A call that was cancelled, killed or still blocked lasted as long as its thread was recorded. */
static void on_thread_ended(void *context, struct hooked_thread *thread, uint64_t clock_ns) {
    struct io_source *io = context;
    struct caller *caller = caller_of(thread);
    struct io_begin begin = caller->unfinished;
    uint32_t id = begin.clock_ns ? hooked_thread_id(thread, begin.clock_ns) : 0;
    if (id) {
        uint64_t life_ns = tasks_life(&io->session->tasks, id)->end_ns;
        uint64_t end_ns = life_ns ? io->session->recorder.origin_ns + life_ns : UINT64_MAX;
        add_call(io, thread,
                 (struct io_end){begin, clock_ns ?: MIN(end_ns, io->session->steered_ns)});
    }
    vector_deinit(&caller->files);
    free(caller);
}

static void on_process_began(void *context) {
    struct io_source *io = context;
    if (!io->has_hooked_process)
        recorder_add_property(&io->session->recorder, PROPERTY_IO, "hooks");
    io->has_hooked_process = true;
}

static void on_process_ended(void *context, struct hooked_process *process) {
    (void)context, (void)process;
}

static void on_stopped(void *context, uint64_t dropped_count) {
    struct io_source *io = context;
    if (dropped_count > 0)
        session_warn(io->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%" PRIu64 " reports of I/O calls were dropped, so their "
                                          "time is missing, and their bytes are [Unhooked] or, on "
                                          "sockets, missing too",
                                          dropped_count),
                                "leave Attune a CPU of its own"));
}

static void keep_context(void *context) { (void)context; }

static void warn_of_no_hooks(struct io_source *io, struct error *why, const char *hint) {
    io->has_warned = true;
    why = error_wrap(why, "I/O has no files, stacks or times, and of its bytes only those that the "
                          "kernel counts, as the target has no hooks");
    session_warn(io->session, hint ? error_hint(why, "%s", hint) : why);
}

static void gather(struct source *source) {
    struct source *hooks = ((struct io_source *)source)->hooks;
    if (hooks)
        hooks->gather(hooks);
}

static void drain(struct source *source) {
    struct io_source *io = (struct io_source *)source;
    if (io->hooks)
        io->hooks->drain(io->hooks);
    io_audit_poll(io->audit);
}

static void settle(struct source *source) {
    struct io_source *io = (struct io_source *)source;
    if (io->hooks)
        io->hooks->settle(io->hooks);
    merger_flush(&io->merger);
}

static void stop(struct source *source) {
    struct io_source *io = (struct io_source *)source;
    if (io->hooks)
        io->hooks->stop(io->hooks);
    merger_flush(&io->merger);
    io_audit_finish(io->audit, io->has_hooked_process);
    if (io->has_hooked_process || io->has_warned)
        return;
    const struct target *target = io->target;
    warn_of_no_hooks(io,
                     obstacle_to_preloading(target->program, target->directory)
                         ?: error_new(ERROR_FAILED, "it did not load their library"),
                     "`attune collect threading` shows where it was blocked, and on which file");
}

static void free_source(struct source *source) {
    struct io_source *io = (struct io_source *)source;
    if (io->hooks)
        io->hooks->free(io->hooks);
    io_audit_free(io->audit);
    merger_deinit(&io->merger);
    io_files_deinit(&io->files);
    free(io);
}

static struct error *open_hooks(struct io_source *io, struct target *target) {
    return hooked_source_open(
        io->session, target, (struct hooked_library){IO_LIBRARY, IO_VARIABLE, embedded_io},
        (struct hooked_listener){io, on_message, on_thread_ended, on_process_ended, on_stopped,
                                 keep_context, on_process_began},
        &io->hooks);
}

struct source *io_source_open(struct session *session, struct target *target, bool allows_agent) {
    struct io_source *io = NEW(struct io_source);
    *io = (struct io_source){{drain, settle, stop, free_source, .gather = gather},
                             session,
                             target,
                             .merger = {&session->recorder}};
    io_files_init(&io->files, &session->recorder);
    io->audit = io_audit_new(session, target, &io->files);
    recorder_add_property(&session->recorder, PROPERTY_IO, PROPERTY_IO_UNTIMED);
    if (target->kind != TARGET_LAUNCHED) {
        warn_of_no_hooks(io, error_new(ERROR_FAILED, "it was running already"),
                         "launch it with `attune collect io -- PROGRAM`");
    } else if (!allows_agent) {
        warn_of_no_hooks(io, error_new(ERROR_FAILED, "-no-agent forbids them"),
                         "leave that option out");
    } else {
        struct error *error = open_hooks(io, target);
        if (error)
            warn_of_no_hooks(io, error, NULL);
    }
    return &io->source;
}
