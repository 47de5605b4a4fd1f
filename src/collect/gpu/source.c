#include "collect/gpu/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/annotate.h"
#include "collect/gpu/clock.h"
#include "collect/gpu/tracks.h"
#include "collect/merger.h"
#include "trace/property.h"

#include <inttypes.h>

/* A command waits so long for its origin, for news of a pause, and for those around it. */
#define HOLD_NS (2 * SESSION_LATENESS_NS)

struct callee {
    uint32_t id, topic;
    enum callee_kind kind;
};

struct device {
    struct gpu_clock clock;
    bool has_host_clock;
    uint32_t name, flags; /* the first is in the source's `device_names` */
    struct map queues;    /* their ids in the trace, by their number plus 1 */
};

struct queue {
    struct device *device;
    uint32_t number;
};

struct origin {
    uint32_t number, thread, stack;
};

struct command {
    struct callee callee;
    struct queue queue;
    uint64_t launch_ns, seen_ns, begin_ns, duration_ns, queued_ns, bytes;
    uint32_t origin;
};

struct gpu_process {
    struct hooked_process *hooked;
    struct map devices;            /* by name */
    VECTOR(struct origin) origins; /* by number, modulo GPU_ORIGINS_KEPT */
    VECTOR(struct command) held;
};

struct gpu_caller {
    struct gpu_process *process;
    struct callee callees[GPU_CALLEE_SLOTS + 1]; /* the last of each stays unknown */
    struct queue queues[GPU_QUEUE_SLOTS + 1];
    struct record_operation unfinished; /* with its beginning for a time, which is 0 for none */
};

struct gpu_source {
    struct session *session;
    struct gpu_library library;
    struct map processes, callers; /* by the address of their hooked counterpart */
    struct interner device_names;
    struct merger merger;
    struct gpu_tracks tracks;
    uint64_t flushed_ns, pending_count, untimed_count;
    bool has_work;
};

#define TELL_OTHERS(gpu, function, ...)                                                            \
    if ((gpu)->library.others.function)                                                            \
    (gpu)->library.others.function((gpu)->library.others.context, ##__VA_ARGS__)

static struct gpu_caller *caller_of(struct gpu_source *gpu, struct hooked_thread *thread) {
    struct gpu_caller *caller = map_get_pointer(&gpu->callers, (uintptr_t)thread);
    if (caller)
        return caller;
    map_put_pointer(&gpu->callers, (uintptr_t)thread, caller = NEW(struct gpu_caller));
    caller->process = map_get_pointer(&gpu->processes, (uintptr_t)thread->process);
    if (!caller->process) {
        caller->process = NEW(struct gpu_process);
        caller->process->hooked = thread->process;
        map_put_pointer(&gpu->processes, (uintptr_t)thread->process, caller->process);
    }
    return caller;
}

static void describe_callee(struct gpu_source *gpu, struct gpu_caller *caller,
                            struct cursor *payload) {
    static const char *const directions[CALLEE_KIND_COUNT] = {
        [CALLEE_TO_DEVICE] = "Host to Device",
        [CALLEE_FROM_DEVICE] = "Device to Host",
        [CALLEE_WITHIN_DEVICE] = "Device to Device",
        [CALLEE_FILL] = "Fill",
        [CALLEE_OTHER_TRANSFER] = "Transfer"};
    struct gpu_callee in;
    cursor_copy(payload, &in, sizeof in);
    const char *name = cursor_string(payload);
    if (payload->failed || in.slot >= GPU_CALLEE_SLOTS || in.kind >= CALLEE_KIND_COUNT)
        return;
    const char *direction = directions[in.kind], *api = gpu->library.api;
    AUTO(free) char *full = !direction ? string_copy(name)
                            : *name    ? string_format("[%s: %s]", name, direction)
                                       : string_format("[%s]", direction);
    struct recorder *recorder = &gpu->session->recorder;
    struct callee *callee = &caller->callees[in.slot];
    *callee = (struct callee){recorder_callee(recorder, api, full, in.kind), .kind = in.kind};
    if (direction || in.kind == CALLEE_KERNEL)
        callee->topic =
            annotate_topic(recorder, direction ? TOPIC_GPU_TRANSFER : TOPIC_GPU_KERNEL, api, full);
}

static void describe_queue(struct gpu_source *gpu, struct gpu_caller *caller,
                           struct cursor *payload) {
    struct gpu_queue_message in;
    cursor_copy(payload, &in, sizeof in);
    uint32_t name = interner_add_string(&gpu->device_names, cursor_string(payload));
    if (payload->failed || in.slot >= GPU_QUEUE_SLOTS)
        return;
    struct device *device = map_get_pointer(&caller->process->devices, name);
    if (!device) {
        map_put_pointer(&caller->process->devices, name, device = NEW(struct device));
        *device = (struct device){.has_host_clock = in.has_host_clock, name, in.flags};
    }
    caller->queues[in.slot] = (struct queue){device, in.number};
}

static void add_origin(struct gpu_process *process, struct hooked_thread *thread,
                       struct cursor *payload) {
    struct gpu_origin in;
    cursor_copy(payload, &in, sizeof in);
    size_t index = in.number % GPU_ORIGINS_KEPT;
    if (index >= process->origins.count)
        vector_resize(&process->origins, index + 1);
    process->origins.items[index] = (struct origin){
        in.number, hooked_thread_id(thread, in.clock_ns), hooked_stack(thread, in.stack)};
}

static bool is_left_out(const struct gpu_source *gpu, const struct gpu_process *process) {
    return !process->hooked->seen.id && gpu->session->tasks.strategy.rules.count > 0;
}

static void end_call(struct gpu_source *gpu, struct gpu_caller *caller,
                     struct record_operation call, uint64_t end_ns) {
    caller->unfinished.time_ns = 0;
    if (end_ns < call.time_ns || is_left_out(gpu, caller->process) ||
        session_was_paused_at(gpu->session, end_ns))
        return;
    call.duration_ns = pauses_unpaused_ns(&gpu->session->recorder.pauses, call.time_ns, end_ns);
    call.time_ns = end_ns;
    merger_add(&gpu->merger, call);
}

static void add_call(struct gpu_source *gpu, struct gpu_caller *caller,
                     struct hooked_thread *thread, bool has_ended, struct cursor *payload) {
    struct gpu_call_message in;
    cursor_copy(payload, &in, sizeof in);
    if (payload->failed || in.end_ns > clock_now_ns())
        return;
    caller->unfinished = (struct record_operation){
        .time_ns = in.begin_ns,
        .thread = hooked_thread_id(thread, in.begin_ns),
        .stack = hooked_stack(thread, in.stack),
        .kind = OPERATION_GPU_CALL,
        .count = 1,
        .callee = caller->callees[MIN(in.callee, GPU_CALLEE_SLOTS)].id,
    };
    if (has_ended)
        end_call(gpu, caller, caller->unfinished, in.end_ns);
}

static void hold_command(struct gpu_source *gpu, struct gpu_caller *caller,
                         struct hooked_thread *thread, struct cursor *payload) {
    struct gpu_command_message in;
    cursor_copy(payload, &in, sizeof in);
    struct gpu_times times = in.times;
    struct command command = {caller->callees[MIN(in.callee, GPU_CALLEE_SLOTS)],
                              caller->queues[MIN(in.queue, GPU_QUEUE_SLOTS)],
                              .seen_ns = MIN(times.seen_ns, clock_now_ns()),
                              .duration_ns = times.end_ns - times.begin_ns,
                              .bytes = in.bytes,
                              .origin = in.origin};
    struct device *device = command.queue.device;
    if (!device || !command.callee.topic || times.end_ns < times.begin_ns ||
        command.duration_ns > recorder_time_ns(&gpu->session->recorder, command.seen_ns)) {
        gpu->untimed_count++;
        return;
    }
    if (!caller->process->hooked->seen.id) /* which is found through a thread */
        hooked_thread_id(thread, command.seen_ns);
    if (times.queued_ns > times.begin_ns)
        times.queued_ns = 0;
    command.begin_ns =
        MIN(device->has_host_clock ? times.begin_ns : gpu_clock_convert(&device->clock, &times),
            command.seen_ns);
    command.launch_ns = MIN(times.launch_ns ?: UINT64_MAX, command.begin_ns);
    command.queued_ns =
        times.queued_ns ? times.begin_ns - times.queued_ns : command.begin_ns - command.launch_ns;
    vector_push(&caller->process->held, command);
}

static void on_message(void *context, struct hooked_thread *thread, uint32_t kind,
                       struct cursor *payload) {
    struct gpu_source *gpu = context;
    struct gpu_caller *caller = caller_of(gpu, thread);
    if (kind == GPU_COMMAND)
        hold_command(gpu, caller, thread, payload);
    else if (kind == GPU_CALL || kind == GPU_CALL_BEGIN)
        add_call(gpu, caller, thread, kind == GPU_CALL, payload);
    else if (kind == GPU_ORIGIN)
        add_origin(caller->process, thread, payload);
    else if (kind == GPU_CALLEE)
        describe_callee(gpu, caller, payload);
    else if (kind == GPU_QUEUE)
        describe_queue(gpu, caller, payload);
    else
        TELL_OTHERS(gpu, message, thread, kind, payload);
    if (kind < GPU_MESSAGE_END && !gpu->has_work) {
        recorder_add_property(&gpu->session->recorder, PROPERTY_GPU, "%s", gpu->library.api);
        gpu->has_work = true;
    }
}

static uint32_t queue_id(struct gpu_source *gpu, uint32_t process, struct device *device,
                         uint64_t key) {
    uint32_t id = map_get(&device->queues, key);
    if (id)
        return id;
    struct recorder *recorder = &gpu->session->recorder;
    map_put(&device->queues, key, id = ++recorder->gpu_queue_count);
    AUTO(free) char *name = string_format("%s %" PRIu64, gpu->library.queue_word, key - 1);
    TRACE_ADD(recorder->writer, RECORD_GPU_QUEUE, gpu_queue, id,
              interner_string(&gpu->device_names, device->name), name, process, device->flags);
    return id;
}

static struct gpu_stretch add_command(struct gpu_source *gpu, const struct gpu_process *process,
                                      const struct command *command) {
    size_t index = command->origin % GPU_ORIGINS_KEPT;
    bool has_origin =
        index < process->origins.count && process->origins.items[index].number == command->origin;
    struct origin origin = has_origin ? process->origins.items[index] : (struct origin){0};
    uint32_t id = process->hooked->seen.id;
    struct gpu_stretch stretch = {
        .begin_ns = command->begin_ns,
        .end_ns = command->begin_ns + command->duration_ns,
        .topic = command->callee.topic,
        .queue = queue_id(gpu, id, command->queue.device, (uint64_t)command->queue.number + 1),
        .process = id,
        .device = command->queue.device->name,
    };
    bool is_kernel = command->callee.kind == CALLEE_KERNEL;
    merger_add(&gpu->merger, (struct record_operation){
                                 stretch.end_ns, origin.thread, origin.stack,
                                 is_kernel ? OPERATION_GPU_KERNEL : OPERATION_GPU_TRANSFER,
                                 .count = 1, .bytes = command->bytes,
                                 .duration_ns = command->duration_ns, .callee = command->callee.id,
                                 .gpu_queue = stretch.queue, .queued_ns = command->queued_ns});
    return stretch;
}

/* A command belongs to the recording if its launch does. */
static void flush_commands(struct gpu_source *gpu, struct gpu_process *process, uint64_t until_ns) {
    AUTO(vector) VECTOR(struct gpu_stretch) stretches = {0};
    size_t kept = 0;
    vector_each (command, &process->held)
        if (command->seen_ns > until_ns)
            process->held.items[kept++] = *command;
        else if (!is_left_out(gpu, process) &&
                 !session_was_paused_at(gpu->session, command->launch_ns))
            vector_push(&stretches, add_command(gpu, process, command));
    process->held.count = kept;
    gpu_tracks_add(&gpu->tracks, stretches.items, stretches.count);
}

static void on_drained(void *context) {
    struct gpu_source *gpu = context;
    uint64_t until_ns = gpu->session->steered_ns - MIN(HOLD_NS, gpu->session->steered_ns);
    if (until_ns >= gpu->flushed_ns + HOLD_NS) {
        map_each (entry, &gpu->processes)
            flush_commands(gpu, entry->pointer, until_ns);
        merger_flush(&gpu->merger);
        gpu->flushed_ns = until_ns;
    }
    TELL_OTHERS(gpu, drained);
}

/* A call that was still blocked lasted as long as its thread was recorded. */
static void on_thread_ended(void *context, struct hooked_thread *thread, uint64_t clock_ns) {
    struct gpu_source *gpu = context;
    struct session *session = gpu->session;
    AUTO(free) struct gpu_caller *caller = caller_of(gpu, thread);
    map_remove(&gpu->callers, (uintptr_t)thread);
    if (caller->unfinished.time_ns && caller->unfinished.thread) {
        uint64_t life_ns = tasks_life(&session->tasks, caller->unfinished.thread)->end_ns;
        uint64_t end_ns = life_ns ? session->recorder.origin_ns + life_ns : UINT64_MAX;
        end_call(gpu, caller, caller->unfinished, clock_ns ?: MIN(end_ns, session->steered_ns));
    }
    TELL_OTHERS(gpu, thread_ended, thread, clock_ns);
}

static void on_process_ended(void *context, struct hooked_process *hooked) {
    struct gpu_source *gpu = context;
    TELL_OTHERS(gpu, process_ended, hooked);
    AUTO(free) struct gpu_process *process = map_get_pointer(&gpu->processes, (uintptr_t)hooked);
    if (!process)
        return;
    map_remove(&gpu->processes, (uintptr_t)hooked);
    flush_commands(gpu, process, UINT64_MAX);
    const struct gpu_counters *counters = hooked->counters;
    if (!is_left_out(gpu, process)) {
        gpu->pending_count += counters->pending_count;
        gpu->untimed_count += counters->untimed_count;
    }
    map_each (entry, &process->devices) {
        map_deinit(&((struct device *)entry->pointer)->queues);
        free(entry->pointer);
    }
    map_deinit(&process->devices);
    vector_deinit(&process->origins);
    vector_deinit(&process->held);
}

static void warn_of_missing(struct gpu_source *gpu, uint64_t count, const char *which,
                            const char *hint) {
    if (count > 0)
        session_warn(gpu->session,
                     error_hint(error_new(ERROR_FAILED, "the result lacks %" PRIu64 " of the %s %s",
                                          count, gpu->library.api, which),
                                "%s", hint));
}

static void on_stopped(void *context, uint64_t dropped_count) {
    struct gpu_source *gpu = context;
    merger_flush(&gpu->merger);
    warn_of_missing(gpu, dropped_count, "calls and commands, as there was no room to report them",
                    "leave Attune a CPU of its own");
    warn_of_missing(gpu, gpu->pending_count,
                    "commands: they were queued or running when their process or the recording "
                    "ended",
                    "a program that waits for the device before it exits has them all");
    warn_of_missing(gpu, gpu->untimed_count,
                    "commands: they failed, or the driver had no times for them",
                    "check the status of the program's commands");
    TELL_OTHERS(gpu, stopped, dropped_count);
}

static void on_process_began(void *context) {
    struct gpu_source *gpu = context;
    TELL_OTHERS(gpu, process_began);
}

static void free_source(void *context) {
    struct gpu_source *gpu = context;
    TELL_OTHERS(gpu, free);
    map_deinit(&gpu->processes);
    map_deinit(&gpu->callers);
    interner_deinit(&gpu->device_names);
    merger_deinit(&gpu->merger);
    free(gpu);
}

struct error *gpu_source_open(struct session *session, struct target *target,
                              struct gpu_library library, struct source **out) {
    struct gpu_source *gpu = NEW(struct gpu_source);
    *gpu = (struct gpu_source){session, library, .merger = {&session->recorder},
                               .tracks = {&session->recorder}};
    struct error *error = hooked_source_open(
        session, target, library.hooks,
        (struct hooked_listener){gpu, on_message, on_thread_ended, on_process_ended, on_stopped,
                                 free_source, on_process_began, on_drained},
        out);
    if (error)
        free(gpu);
    return error;
}
