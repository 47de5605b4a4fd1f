/* One sequence of packets: defaults, descriptors, interned definitions, and then the samples, which
 * Perfetto sorts as it loads. They are StackSample packets, the only kind with a weight of its own.
 *
 * An interning id is the profile's id plus 1, as Perfetto's count from 1 and ours have an entry 0.
 * Frames and stacks keep those of the extract. */
#include "base/memory.h"
#include "output/export/perfetto_timed.h"

enum { SEQUENCE_ID = 1, STATE_CLEARED = 1, NEEDS_STATE = 2 };

/* For time that belongs to no known thread. Perfetto takes 0 for the idle task, and Linux gives
 * out no id this high. */
enum { UNKNOWN_TASK_ID = 1 << 22 };

struct perfetto {
    const struct export *export;
    const struct extract *extract;
    FILE *file;
    struct buffer packed;
    VECTOR(struct metric) metrics; /* the primary, and then its followers */
};

static void perfetto_deinit(struct perfetto *perfetto) {
    buffer_deinit(&perfetto->packed);
    vector_deinit(&perfetto->metrics);
}
DEFINE_AUTO_DEINIT(perfetto)

void perfetto_emit(struct perfetto *perfetto, Perfetto__TracePacket *packet) {
    packet->trusted_packet_sequence_id = SEQUENCE_ID;
    packet->sequence_flags = packet->trace_packet_defaults ? STATE_CLEARED : NEEDS_STATE;
    Perfetto__Trace trace = PERFETTO__TRACE__INIT;
    trace.packet = &packet;
    trace.n_packet = 1;
    uint8_t *data = buffer_reserve(&perfetto->packed, perfetto__trace__get_packed_size(&trace));
    fwrite(data, 1, perfetto__trace__pack(&trace, data), perfetto->file);
}

#define EMIT(perfetto, field, message)                                                             \
    ({                                                                                             \
        Perfetto__TracePacket packet_ = PERFETTO__TRACE_PACKET__INIT;                              \
        packet_.field = (message);                                                                 \
        perfetto_emit(perfetto, &packet_);                                                         \
    })

#define INTERN(perfetto, list, entry)                                                              \
    ({                                                                                             \
        Perfetto__InternedData data_ = PERFETTO__INTERNED_DATA__INIT;                              \
        __typeof__(*data_.list) entry_ = (entry);                                                  \
        data_.list = &entry_;                                                                      \
        data_.n_##list = 1;                                                                        \
        EMIT(perfetto, interned_data, &data_);                                                     \
    })

static Perfetto__InternedString interned_string(uint32_t id, struct bytes bytes) {
    Perfetto__InternedString string = PERFETTO__INTERNED_STRING__INIT;
    string.iid = id + 1;
    string.str = (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
    return string;
}

static uint32_t task_id(uint32_t id) { return id == PROFILE_UNKNOWN_NUMBER ? UNKNOWN_TASK_ID : id; }

uint64_t perfetto_owner_track(const struct profile *profile, uint32_t thread, uint32_t process) {
    if (!thread && !process)
        return 0;
    return map_pair(task_id(profile->processes.items[process].job_pid),
                    thread ? task_id(profile->threads.items[thread].job_tid) + 1 : UINT32_MAX);
}

static void write_defaults(struct perfetto *perfetto) {
    Perfetto__CounterDescriptor counters[METRIC_LIMIT], *pointers[METRIC_LIMIT];
    for (size_t i = 0; i < perfetto->metrics.count; i++) {
        struct metric metric = perfetto->metrics.items[i];
        pointers[i] = &counters[i];
        perfetto__counter_descriptor__init(&counters[i]);
        counters[i].name = export_metric_name(perfetto->export, metric);
        counters[i].unit = metric.unit == UNIT_NANOSECONDS
                               ? PERFETTO__COUNTER_DESCRIPTOR__UNIT__NANOSECONDS
                           : metric.unit == UNIT_BYTES ? PERFETTO__COUNTER_DESCRIPTOR__UNIT__BYTES
                                                       : PERFETTO__COUNTER_DESCRIPTOR__UNIT__COUNT;
    }
    Perfetto__StackSampleDefaults samples = PERFETTO__STACK_SAMPLE_DEFAULTS__INIT;
    samples.source = "attune";
    samples.primary_descriptor = &counters[0];
    samples.follower_descriptors = pointers + 1;
    samples.n_follower_descriptors = perfetto->metrics.count - 1;
    Perfetto__TracePacketDefaults defaults = PERFETTO__TRACE_PACKET_DEFAULTS__INIT;
    defaults.stack_sample_defaults = &samples;
    EMIT(perfetto, trace_packet_defaults, &defaults);
}

/* Perfetto knows a task by its id alone, so of the programs that one process ran in turn, the last
 * gives it its name. */
static void write_processes(struct perfetto *perfetto) {
    const struct profile *profile = perfetto->export->profile;
    AUTO(map) struct map written = {0};
    for (uint32_t id = profile->processes.count; id-- > 0;) {
        const struct profile_process *process = &profile->processes.items[id];
        if (!perfetto->extract->uses.processes[id] || map_get(&written, process->job_pid))
            continue;
        map_put(&written, process->job_pid, true);
        Perfetto__ProcessDescriptor descriptor = PERFETTO__PROCESS_DESCRIPTOR__INIT;
        descriptor.pid = task_id(process->job_pid);
        descriptor.process_name = export_name(perfetto->export, process->name);
        char *command = export_command(perfetto->export);
        descriptor.cmdline = &command;
        descriptor.n_cmdline = id > 0 && process->job_pid == profile->processes.items[1].job_pid;
        Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
        track.uuid = map_pair(descriptor.pid, UINT32_MAX);
        track.process = &descriptor;
        EMIT(perfetto, track_descriptor, &track);
    }
}

static void write_threads(struct perfetto *perfetto) {
    const struct profile *profile = perfetto->export->profile;
    AUTO(map) struct map written = {0};
    for (uint32_t id = profile->threads.count; id-- > 0;) {
        const struct profile_thread *thread = &profile->threads.items[id];
        Perfetto__ThreadDescriptor descriptor = PERFETTO__THREAD_DESCRIPTOR__INIT;
        descriptor.pid = task_id(profile->processes.items[thread->process].job_pid);
        descriptor.tid = task_id(thread->job_tid);
        Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
        track.uuid = map_pair(descriptor.pid, descriptor.tid + 1);
        if (!perfetto->extract->uses.threads[id] || map_get(&written, track.uuid))
            continue;
        map_put(&written, track.uuid, true);
        descriptor.thread_name = export_name(perfetto->export, thread->name);
        track.thread = &descriptor;
        EMIT(perfetto, track_descriptor, &track);
    }
}

static void intern_module(struct perfetto *perfetto, uint32_t id) {
    const struct export *export = perfetto->export;
    /* Perfetto puts a slash before each part of a path. */
    const char *path = export_name(export, export->profile->modules.items[id].path);
    Perfetto__InternedString part = interned_string(id, bytes_of_string(path + (*path == '/')));
    INTERN(perfetto, mapping_paths, &part);
    Perfetto__Mapping mapping = PERFETTO__MAPPING__INIT;
    mapping.iid = id + 1;
    mapping.path_string_ids = &part.iid;
    mapping.n_path_string_ids = 1;
    Perfetto__InternedString build_id = interned_string(id, export_build_id(export, id));
    if (build_id.str.len > 0) {
        INTERN(perfetto, build_ids, &build_id);
        mapping.build_id = build_id.iid;
    }
    INTERN(perfetto, mappings, &mapping);
}

static void intern_file(struct perfetto *perfetto, uint32_t id) {
    const struct export *export = perfetto->export;
    Perfetto__SourceFile source = PERFETTO__SOURCE_FILE__INIT;
    source.path = export_name(export, export->profile->files.items[id].path);
    Perfetto__InternedString path = interned_string(id, bytes_of_string(source.path));
    INTERN(perfetto, source_paths, &path);
    struct bytes text = export_source(export, id);
    source.contents = (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
    if (text.size > 0)
        EMIT(perfetto, source_file, &source);
}

static void intern_names(struct perfetto *perfetto) {
    const struct profile *profile = perfetto->export->profile;
    const struct extract_uses *uses = &perfetto->extract->uses;
    for (uint32_t id = 0; id < profile->modules.count; id++)
        if (uses->modules[id])
            intern_module(perfetto, id);
    for (uint32_t id = 1; id < profile->files.count; id++)
        if (uses->files[id])
            intern_file(perfetto, id);
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        if (!uses->functions[id])
            continue;
        const char *text = export_name(perfetto->export, profile->functions.items[id].name);
        Perfetto__InternedString name = interned_string(id, bytes_of_string(text));
        INTERN(perfetto, function_names, &name);
    }
}

static void intern_frames(struct perfetto *perfetto) {
    for (uint32_t id = 1; id < perfetto->extract->frames.count; id++) {
        const struct extract_frame *own = &perfetto->extract->frames.items[id];
        Perfetto__Frame frame = PERFETTO__FRAME__INIT;
        frame.iid = id;
        frame.function_name_id = own->function + 1;
        frame.mapping_id = own->module + 1;
        frame.address_case = PERFETTO__FRAME__ADDRESS_REL_PC;
        frame.rel_pc = own->address;
        frame.source_path_iid = own->file ? own->file + 1 : 0;
        frame.line_number = own->line;
        INTERN(perfetto, frames, &frame);
    }
}

static void intern_stacks(struct perfetto *perfetto) {
    const struct extract *extract = perfetto->extract;
    AUTO(free) bool *is_written = NEW_ARRAY(bool, extract->stacks.count);
    AUTO(vector) frame_list frames = {0};
    for (size_t i = 0; i < extract->profile->stacks.count; i++) {
        Perfetto__Callstack stack = PERFETTO__CALLSTACK__INIT;
        stack.iid = extract->of_stack[i];
        if (!stack.iid || is_written[stack.iid])
            continue;
        is_written[stack.iid] = true;
        extract_list_frames(extract, stack.iid, &frames);
        stack.frame_ids = frames.items;
        stack.n_frame_ids = frames.count;
        INTERN(perfetto, callstacks, &stack);
    }
}

static void write_sample(struct perfetto *perfetto, size_t index) {
    const struct profile *profile = perfetto->export->profile;
    const struct profile_samples *samples = &profile->samples;
    const struct profile_thread *thread =
        &profile->threads.items[sample_id(samples, index, DIMENSION_THREAD)];
    Perfetto__TaskContext task = PERFETTO__TASK_CONTEXT__INIT;
    task.pid = task_id(profile->processes.items[thread->process].job_pid);
    task.tid = task_id(thread->job_tid);
    Perfetto__ExecutionContext execution = PERFETTO__EXECUTION_CONTEXT__INIT;
    execution.processor_case = PERFETTO__EXECUTION_CONTEXT__PROCESSOR_CPU;
    execution.cpu = profile->cpus.items[sample_id(samples, index, DIMENSION_CPU)].number;
    uint64_t weights[METRIC_LIMIT];
    for (size_t i = 1; i < perfetto->metrics.count; i++)
        weights[i] = metric_amount(profile, &perfetto->metrics.items[i], index);

    Perfetto__StackSample sample = PERFETTO__STACK_SAMPLE__INIT;
    sample.task_context = &task;
    sample.execution_context = execution.cpu == PROFILE_UNKNOWN_NUMBER ? NULL : &execution;
    sample.callstack_iid = extract_stack_of(perfetto->extract, index);
    sample.weight_case = PERFETTO__STACK_SAMPLE__WEIGHT_PRIMARY_WEIGHT;
    sample.primary_weight = metric_amount(profile, &perfetto->metrics.items[0], index);
    sample.follower_weights = weights + 1;
    sample.n_follower_weights = perfetto->metrics.count - 1;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.time_case = PERFETTO__TRACE_PACKET__TIME_TIMESTAMP;
    packet.timestamp = sample_time_ns(samples, index);
    packet.stack_sample = &sample;
    perfetto_emit(perfetto, &packet);
}

struct error *perfetto_write(FILE *file, const struct export *export) {
    AUTO(extract) struct extract extract;
    extract_init(&extract, export->profile, export->query);
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, export->profile, &export->query->filter);
    extract_use_owners(&extract, &sieve);
    AUTO(perfetto) struct perfetto perfetto = {export, &extract, file};
    /* Perfetto counts samples itself. */
    for (size_t i = 0; i < extract.query.metric_count; i++)
        if (i == 0 || extract.query.metrics[i].id == METRIC_EVENT_COUNT)
            vector_push(&perfetto.metrics, extract.query.metrics[i]);
    write_defaults(&perfetto);
    write_processes(&perfetto);
    write_threads(&perfetto);
    intern_names(&perfetto);
    intern_frames(&perfetto);
    intern_stacks(&perfetto);
    for (size_t i = 0; i < export->profile->samples.count && !ferror(file); i++)
        if (sample_is_among(&export->profile->samples, i,
                            metric_activities(extract.query.metrics[0])))
            write_sample(&perfetto, i);
    perfetto_write_timed(&perfetto, export, &extract, &sieve);
    return NULL;
}
