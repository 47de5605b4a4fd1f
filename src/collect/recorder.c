#include "collect/recorder.h"

#include "base/file.h"
#include "base/memory.h"

#include <sys/statvfs.h>

/* Left free for finalizing and for the target, or a twentieth of a disk that is tiny. */
enum { DISK_RESERVE_BYTES = 16 << 20 };

void recorder_init(struct recorder *recorder, int fd, const char *name) {
    *recorder = (struct recorder){.writer = trace_writer_new(), .fd = fd, .name = name};
}

void recorder_deinit(struct recorder *recorder) {
    if (recorder->writer)
        trace_writer_free(recorder->writer);
    buffer_deinit(&recorder->packed);
    pauses_deinit(&recorder->pauses);
    vector_deinit(&recorder->held);
    vector_each (locations, &recorder->locations)
        map_deinit(locations);
    vector_deinit(&recorder->locations);
    map_deinit(&recorder->stacks);
    vector_deinit(&recorder->location_records);
    vector_deinit(&recorder->stack_records);
    map_deinit(&recorder->ignored_threads);
    interner_deinit(&recorder->topics);
    interner_deinit(&recorder->callees);
}

uint32_t recorder_callee(struct recorder *recorder, const char *api, const char *name,
                         enum callee_kind kind) {
    AUTO(buffer) struct buffer key = {0};
    buffer_append_uleb128(&key, kind);
    buffer_append(&key, api, strlen(api) + 1);
    buffer_append(&key, name, strlen(name));
    bool is_new;
    uint32_t id = interner_add(&recorder->callees, buffer_bytes(&key), &is_new);
    if (is_new)
        TRACE_ADD(recorder->writer, RECORD_CALLEE, callee, id, name, api, kind);
    return id;
}

uint32_t recorder_location(struct recorder *recorder, uint32_t module, uint64_t offset) {
    if (module >= recorder->locations.count)
        vector_resize(&recorder->locations, module + 1);
    struct map *locations = &recorder->locations.items[module];
    uint32_t id = map_get(locations, offset);
    if (!id) {
        id = recorder->location_records.count + 1;
        vector_push(&recorder->location_records, (struct record_location){id, module, offset});
        map_put(locations, offset, id);
        TRACE_ADD(recorder->writer, RECORD_LOCATION, location, id, module, offset);
    }
    return id;
}

uint32_t recorder_push_frame(struct recorder *recorder, uint32_t parent, uint32_t module,
                             uint64_t offset) {
    uint32_t location = recorder_location(recorder, module, offset);
    uint32_t id = map_get(&recorder->stacks, map_pair(parent, location));
    if (!id) {
        id = recorder->stacks.count + 1;
        map_put(&recorder->stacks, map_pair(parent, location), id);
        vector_push(&recorder->stack_records, (struct record_stack){id, parent, location});
        TRACE_ADD(recorder->writer, RECORD_STACK, stack, id, parent, location);
    }
    return id;
}

uint32_t recorder_find_frame(const struct recorder *recorder, uint32_t parent, uint32_t module,
                             uint64_t offset) {
    uint32_t location = module < recorder->locations.count
                            ? map_get(&recorder->locations.items[module], offset)
                            : 0;
    return map_get(&recorder->stacks, map_pair(parent, location));
}

struct recorded_frame recorder_innermost_frame(const struct recorder *recorder, uint32_t stack) {
    struct record_stack record = recorder->stack_records.items[stack - 1];
    struct record_location location = recorder->location_records.items[record.location - 1];
    return (struct recorded_frame){record.parent, location.module, location.offset};
}

uint32_t recorder_add_event(struct recorder *recorder, struct record_event event) {
    event.id = ++recorder->event_count;
    trace_writer_add(recorder->writer, &(struct record){RECORD_EVENT, .event = event});
    return event.id;
}

static void write_sample(struct recorder *recorder, struct record_sample sample) {
    recorder->kept_time_ns += sample.weight_ns;
    if (map_get(&recorder->ignored_threads, sample.thread))
        return;
    sample.time_ns = recorder_time_ns(recorder, sample.time_ns);
    if (sample.event)
        recorder->sample_count++;
    else if (sample.count > 0 && sample.stack == recorder_marker_stack(recorder, MARKER_LOST))
        recorder->lost_count += sample.count;
    trace_writer_add(recorder->writer, &(struct record){RECORD_SAMPLE, .sample = sample});
}

void recorder_add_sample(struct recorder *recorder, struct record_sample sample) {
    recorder->cpu_time_ns += sample.weight_ns;
    if (recorder->on_sample)
        recorder->on_sample(recorder->sample_context, &sample);
    if (recorder->holds_samples)
        vector_push(&recorder->held, sample);
    else
        write_sample(recorder, sample);
}

static void write_pause(void *context, uint64_t begin_ns, uint64_t end_ns) {
    struct recorder *recorder = context;
    end_ns = recorder_time_ns(recorder, end_ns);
    TRACE_ADD(recorder->writer, RECORD_PAUSE, pause, end_ns,
              end_ns - recorder_time_ns(recorder, begin_ns));
}

void recorder_seal(struct recorder *recorder, uint64_t clock_ns) {
    pauses_seal(&recorder->pauses, clock_ns, write_pause, recorder);
    size_t kept = 0;
    vector_each (sample, &recorder->held) {
        if (sample->time_ns > clock_ns)
            recorder->held.items[kept++] = *sample;
        else if (!pauses_cover(&recorder->pauses, sample->time_ns))
            write_sample(recorder, *sample);
    }
    recorder->held.count = kept;
}

void recorder_drop_held(struct recorder *recorder,
                        bool (*is_paused)(void *context, const struct record_sample *sample),
                        void *context) {
    size_t kept = 0;
    vector_each (sample, &recorder->held)
        if (!is_paused(context, sample))
            recorder->held.items[kept++] = *sample;
    recorder->held.count = kept;
}

void recorder_add_property(struct recorder *recorder, const char *key, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *value = string_vformat(format, arguments);
    va_end(arguments);
    TRACE_ADD(recorder->writer, RECORD_PROPERTY, property, key, value);
}

struct error *recorder_flush(struct recorder *recorder) {
    recorder->packed.size = 0;
    trace_writer_flush(recorder->writer, &recorder->packed);
    struct error *error =
        file_write_all(recorder->fd, buffer_bytes(&recorder->packed), recorder->name);
    if (error)
        return error_hint(error, "make room, or put the result on another disk with -r DIR");
    recorder->stored_bytes += recorder->packed.size;
    return NULL;
}

struct error *recorder_check_room(const struct recorder *recorder) {
    if (recorder->stacks.count > RECORD_ID_LIMIT / 2)
        return error_hint(error_new(ERROR_FAILED, "a result holds at most %d distinct stacks",
                                    RECORD_ID_LIMIT / 2),
                          "sample less often, with -knob sampling-interval=10");
    struct statvfs disk;
    if (fstatvfs(recorder->fd, &disk) != 0)
        return NULL;
    uint64_t free_bytes = (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
    if (free_bytes >= MIN(DISK_RESERVE_BYTES, disk.f_blocks * disk.f_frsize / 20))
        return NULL;
    return error_hint(
        error_new(ERROR_FAILED, "the disk that holds %s is almost full", recorder->name),
        "make room, or put the result on another disk with -r DIR");
}
