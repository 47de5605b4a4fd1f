/* Loads allocations, I/O calls and other operations, and makes samples of them. */
#include "binary/demangle.h"
#include "profile/load/tables.h"

static const char *const io_call_names[IO_CALL_COUNT] = {
    [IO_CALL_UNKNOWN] = PROFILE_UNKNOWN_NAME,
    [IO_CALL_READ] = "read",
    [IO_CALL_WRITE] = "write",
    [IO_CALL_STREAM_READ] = "stdio read",
    [IO_CALL_STREAM_WRITE] = "stdio write",
    [IO_CALL_RECEIVE] = "recv",
    [IO_CALL_SEND] = "send",
    [IO_CALL_COPY] = "copy",
    [IO_CALL_SYNC] = "sync",
    [IO_CALL_RESIZE] = "resize",
    [IO_CALL_OPEN] = "open",
    [IO_CALL_CLOSE] = "close",
    [IO_CALL_ACCEPT] = "accept",
    [IO_CALL_CONNECT] = "connect",
    [IO_CALL_MAP] = "mmap",
    [IO_CALL_UNHOOKED] = "[Unhooked]",
};

void loader_init_operations(struct loader *loader) {
    struct profile *profile = loader->profile;
    for (enum io_call call = 0; call < IO_CALL_COUNT; call++)
        profile->io_call_names[call] = interner_add_string(&profile->strings, io_call_names[call]);
    uint32_t unknown = name_id(loader, "");
    vector_push(&profile->open_files, (struct profile_open_file){unknown});
    vector_push(&profile->callees, (struct profile_callee){unknown, unknown});
    vector_push(&profile->gpu_queues, (struct profile_gpu_queue){unknown, unknown});
}

uint32_t loader_mention_callee(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_CALLEE, callees, id);
}

uint32_t loader_mention_gpu_queue(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_GPU_QUEUE, gpu_queues, id);
}

void loader_read_callee(struct loader *loader, const struct record_callee *record) {
    AUTO(arena) struct arena arena = {0};
    const char *name =
        record->kind == CALLEE_KERNEL ? demangle(record->name, &arena).name : record->name;
    struct profile_callee callee = {name_id(loader, name), name_id(loader, record->api),
                                    record->kind < CALLEE_KIND_COUNT ? record->kind : CALLEE_OTHER};
    DEFINE(loader, RECORD_CALLEE, callees, record->id, callee);
}

void loader_read_gpu_queue(struct loader *loader, const struct record_gpu_queue *record) {
    struct profile_gpu_queue queue = {
        name_id(loader, record->device), name_id(loader, record->name),
        loader_mention_process(loader, record->process), record->flags};
    DEFINE(loader, RECORD_GPU_QUEUE, gpu_queues, record->id, queue);
}

void loader_read_open_file(struct loader *loader, const struct record_open_file *record) {
    struct profile *profile = loader->profile;
    uint32_t index = loader_mention_open_file(loader, record->id);
    if (index && *record->name)
        profile->open_files.items[index] = (struct profile_open_file){
            interner_add_string(&profile->strings, record->name), record->kind, record->size};
}

void loader_read_operation(struct loader *loader, struct record_operation operation) {
    if (operation.kind >= OPERATION_KIND_COUNT)
        return;
    operation.thread = loader_mention_thread(loader, operation.thread)
                           ?: loader_stand_in(loader, loader->job.parts.count - 1);
    operation.stack = loader_mention_stack(loader, operation.stack) ?: UNKNOWN_STACK;
    operation.open_file = loader_mention_open_file(loader, operation.open_file);
    operation.callee = loader_mention_callee(loader, operation.callee);
    operation.gpu_queue = loader_mention_gpu_queue(loader, operation.gpu_queue);
    operation.cpu = loader_mention_cpu(loader, operation.cpu - 1);
    vector_push(&loader->operations, operation);
    loader->profile->elapsed_ns = MAX(loader->profile->elapsed_ns, operation.time_ns);
}

void loader_sample_operations(struct loader *loader) {
    struct profile_samples *samples = &loader->profile->samples;
    vector_each (operation, &loader->operations) {
        size_t i = profile_samples_add(samples);
        sample_set_id(samples, i, DIMENSION_STACK, operation->stack);
        sample_set_id(samples, i, DIMENSION_THREAD, operation->thread);
        sample_set_id(samples, i, DIMENSION_CPU, operation->cpu);
        sample_set_id(samples, i, DIMENSION_ACTIVITY, ACTIVITY_ALLOCATE + operation->kind);
        sample_set_id(samples, i, DIMENSION_OPEN_FILE, operation->open_file);
        sample_set_id(samples, i, DIMENSION_IO_CALL,
                      operation->io_call < IO_CALL_COUNT ? operation->io_call : 0);
        sample_set_time_ns(samples, i, MIN(operation->time_ns, loader->profile->elapsed_ns));
        sample_set_event_count(samples, i, operation->count);
        sample_set_bytes(samples, i, operation->bytes);
        sample_set_duration_ns(samples, i, operation->duration_ns);
        sample_set_longest_ns(samples, i, operation->longest_ns);
        if (operation->callee) /* a page that is not written takes no memory */
            sample_set_id(samples, i, DIMENSION_CALLEE, operation->callee);
        if (operation->gpu_queue)
            sample_set_id(samples, i, DIMENSION_GPU_QUEUE, operation->gpu_queue);
        if (operation->queued_ns)
            sample_set_queued_ns(samples, i, operation->queued_ns);
        if (sample_is_among(samples, i, ACTIVITIES_OF_IO | ACTIVITIES_WITH_CALLEE))
            loader->profile->stacks.items[operation->stack].operates = true;
    }
}
