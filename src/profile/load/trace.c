/* Reads a trace: what ran and its samples here, and other records through their own steps. */
#include "base/memory.h"
#include "profile/load/tables.h"
#include "profile/spin/rules.h"
#include "trace/property.h"

static void read_process(struct loader *loader, const struct record_process *record) {
    uint32_t index = loader_mention_process(loader, record->id);
    if (!index)
        return;
    struct profile_process *process = &loader->profile->processes.items[index];
    process->name = name_id(loader, record->name);
    process->pid = record->pid;
}

static void read_affinity(struct loader *loader, const struct record_affinity *record) {
    struct profile_affinity affinity = {record->time_ns,
                                        loader_mention_thread(loader, record->thread),
                                        name_id(loader, record->cpus)};
    vector_push(&loader->profile->affinities, affinity);
}

static void read_rank(struct loader *loader, const struct record_rank *record) {
    uint32_t index = loader_mention_process(loader, record->process);
    if (!index || record->rank >= RECORD_RANK_LIMIT)
        return;
    struct profile_process *process = &loader->profile->processes.items[index];
    process->rank = record->rank;
    process->job_size = record->size <= RECORD_RANK_LIMIT ? record->size : 0;
    process->host = name_id(loader, record->host);
}

/* Those that name no host of their own ran on the trace's. */
static void house_processes(struct loader *loader) {
    struct profile *profile = loader->profile;
    uint32_t host = map_get(&profile->properties, name_id(loader, PROPERTY_HOST));
    for (size_t i = 1; host && i < profile->processes.count; i++)
        if (profile->processes.items[i].host == profile->processes.items[0].host)
            profile->processes.items[i].host = host;
}

static void read_thread(struct loader *loader, const struct record_thread *record) {
    AUTO(free) char *label = string_format("%s (TID: %u)", record->name, record->tid);
    struct profile_thread thread = {
        .label = name_id(loader, label),
        .name = name_id(loader, record->name),
        .process = MENTION(loader, RECORD_PROCESS, processes, record->process),
        .tid = record->tid,
        .continues = MENTION(loader, RECORD_THREAD, threads, record->continues),
        .creator = MENTION(loader, RECORD_THREAD, threads, record->creator),
        .begin_ns = record->begin_ns,
        .end_ns = record->end_ns,
        .is_new = !record->continues,
    };
    DEFINE(loader, RECORD_THREAD, threads, record->id, thread);
}

static void read_module(struct loader *loader, const struct record_module *record) {
    bool is_system = record->kind == MODULE_KERNEL || record->kind == MODULE_VDSO;
    struct profile_module module = {
        .name = base_name_id(loader, record->path),
        .path = name_id(loader, record->path),
        .role = is_system ? ROLE_SYSTEM : ROLE_USER,
        .kind = record->kind,
        .build_id = arena_bytes(&loader->profile->strings.arena, record->build_id),
        .text_bias = record->text_bias,
        .runtime = runtime_of_module(basename(record->path)),
    };
    DEFINE(loader, RECORD_MODULE, modules, record->id, module);
}

static void read_location(struct loader *loader, const struct record_location *record) {
    struct profile_location location = {0};
    if (record->module)
        location.module = MENTION(loader, RECORD_MODULE, modules, record->module);
    else if (record->offset < MARKER_COUNT)
        location.module = location.scope = record->offset;
    DEFINE(loader, RECORD_LOCATION, locations, record->id, location);
}

static void read_stack(struct loader *loader, const struct record_stack *record) {
    struct profile_stack stack = {
        .parent = loader_mention_stack(loader, record->parent),
        .location = MENTION(loader, RECORD_LOCATION, locations, record->location),
    };
    uint32_t index = DEFINE(loader, RECORD_STACK, stacks, record->id, stack);
    if (record->id == loader->orderly_stack_count + 1 && index == UNKNOWN_STACK + record->id)
        loader->orderly_stack_count++;
    if (index && stack.parent >= index)
        loader->profile->stacks.items[index].parent = UNKNOWN_STACK;
}

static void read_event(struct loader *loader, const struct record_event *record) {
    struct profile_event event = {
        .name = name_id(loader, record->name),
        .flags = record->flags,
        .interval_ns = record->interval_ns,
        .stack_size = record->stack_size,
        .group = record->group,
        .core = text_id(loader, record->core),
        .problem = text_id(loader, record->problem),
    };
    DEFINE(loader, RECORD_EVENT, events, record->id, event);
}

static void read_sample(struct loader *loader, const struct record_sample *sample) {
    struct profile *profile = loader->profile;
    uint32_t stack = sample->stack ? loader_mention_stack(loader, sample->stack) : UNKNOWN_STACK;
    uint32_t thread = loader_mention_thread(loader, sample->thread)
                          ?: loader_stand_in(loader, loader->job.parts.count - 1);
    uint32_t cpu = loader_mention_cpu(loader, sample->cpu);
    uint32_t event = loader_mention_event(loader, sample->event);
    profile->elapsed_ns = MAX(profile->elapsed_ns, sample->time_ns);
    if (profile->events.items[event].flags & EVENT_IS_COUNTER) {
        vector_push(&loader->event_samples,
                    (struct record_sample){sample->time_ns, thread, stack, sample->weight_ns, cpu,
                                           event, sample->count});
        return;
    }
    struct profile_samples *samples = &profile->samples;
    size_t i = profile_samples_add(samples);
    packed_set_last(&samples->ids[DIMENSION_STACK], i, stack);
    packed_set_last(&samples->ids[DIMENSION_THREAD], i, thread);
    packed_set_last(&samples->ids[DIMENSION_CPU], i, cpu);
    packed_set_last(&samples->ids[DIMENSION_EVENT], i, event);
    packed_set_last(&samples->time_ns, i, sample->time_ns);
    packed_set_last(&samples->weight_ns, i, sample->weight_ns);
    packed_set_last(&samples->event_count, i, sample->count);
}

static void read_counted(struct loader *loader, struct record_counted record) {
    record.stack = MENTION(loader, RECORD_STACK, stacks, record.stack);
    DEFINE(loader, RECORD_COUNTED, counted, record.id, record);
}

static void read_calls(struct loader *loader, struct record_calls calls) {
    calls.counted = MENTION(loader, RECORD_COUNTED, counted, calls.counted);
    calls.thread = loader_mention_thread(loader, calls.thread);
    vector_push(&loader->profile->calls, calls);
}

static void read_pause(struct profile *profile, struct record_pause pause) {
    uint64_t begin_ns = pause.end_ns - MIN(pause.length_ns, pause.end_ns);
    vector_push(&profile->pauses, (struct profile_pause){pause.end_ns, begin_ns});
}

/* What is about the run as a whole, and what is timed. */
static void read_run_record(struct loader *loader, const struct record *record) {
    struct profile *profile = loader->profile;
    struct arena *arena = &profile->strings.arena;
    switch (record->kind) {
    case RECORD_PROPERTY:
        if (*record->property.value)
            map_put(&profile->properties, name_id(loader, record->property.key),
                    name_id(loader, record->property.value));
        break;
    case RECORD_NOTICE:
        vector_push(&profile->notices,
                    (struct record_notice){arena_string(arena, record->notice.message),
                                           arena_string(arena, record->notice.hint)});
        break;
    case RECORD_END:
        profile->has_end = true;
        profile->end = record->end;
        break;
    case RECORD_PROGRESS:
        profile->elapsed_ns = MAX(profile->elapsed_ns, record->progress.time_ns);
        break;
    case RECORD_PAUSE:
        read_pause(profile, record->pause);
        break;
    case RECORD_HINDRANCE:
        vector_push(&profile->hindrances, record->hindrance);
        break;
    default:
        loader_read_timed(loader, record);
        break;
    }
}

static void read_trace_record(void *context, const struct record *record) {
    struct loader *loader = context;
    switch (record->kind) {
    case RECORD_AFFINITY:
        read_affinity(loader, &record->affinity);
        break;
    case RECORD_EVENT:
        read_event(loader, &record->event);
        break;
    case RECORD_COUNT:
        loader_read_count(loader, record->count);
        break;
    case RECORD_PROCESS:
        read_process(loader, &record->process);
        break;
    case RECORD_RANK:
        read_rank(loader, &record->rank);
        break;
    case RECORD_THREAD:
        read_thread(loader, &record->thread);
        break;
    case RECORD_MODULE:
        read_module(loader, &record->module);
        break;
    case RECORD_LOCATION:
        read_location(loader, &record->location);
        break;
    case RECORD_STACK:
        read_stack(loader, &record->stack);
        break;
    case RECORD_REGION:
        loader_read_region(loader, &record->region);
        break;
    case RECORD_REGION_PART:
        loader_read_region_part(loader, &record->region_part);
        break;
    case RECORD_COUNTED:
        read_counted(loader, record->counted);
        break;
    case RECORD_CALLS:
        read_calls(loader, record->calls);
        break;
    case RECORD_SAMPLE:
        read_sample(loader, &record->sample);
        break;
    case RECORD_SYNC_OBJECT:
        loader_read_sync_object(loader, &record->sync_object);
        break;
    case RECORD_WAIT:
        loader_read_wait(loader, &record->wait);
        break;
    case RECORD_OPEN_FILE:
        loader_read_open_file(loader, &record->open_file);
        break;
    case RECORD_CALLEE:
        loader_read_callee(loader, &record->callee);
        break;
    case RECORD_GPU_QUEUE:
        loader_read_gpu_queue(loader, &record->gpu_queue);
        break;
    case RECORD_OPERATION:
        loader_read_operation(loader, record->operation);
        break;
    case RECORD_MPI_TRAFFIC:
        loader_read_mpi_traffic(loader, record->mpi_traffic);
        break;
    case RECORD_MPI_PART:
        loader_read_mpi_part(loader, record->mpi_part);
        break;
    case RECORD_HEAP:
        loader_read_heap(loader, record->heap);
        break;
    case RECORD_MEMORY_OBJECT:
        loader_read_memory_object(loader, record->memory_object);
        break;
    case RECORD_ACCESS:
        loader_read_access(loader, record->access);
        break;
    default:
        read_run_record(loader, record);
        break;
    }
}

struct error *loader_read_trace(struct loader *loader, const struct job_part *part,
                                struct trace_damage *damage) {
    struct job_reading reading = {loader->job.merger, loader->selection, read_trace_record, loader,
                                  &loader->profile->begin_ns};
    TRY(job_read_part(part, &reading));
    if (!loader->job.merger)
        house_processes(loader);
    if (loader->profile->has_end)
        loader->profile->elapsed_ns = loader->profile->end.time_ns;
    *damage = reading.damage;
    return NULL;
}
