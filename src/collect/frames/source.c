#include "collect/frames/source.h"

#include "base/memory.h"
#include "collect/agent/hooked.h"
#include "collect/annotate.h"
#include "collect/frames/device.h"
#include "collect/frames/layer.h"
#include "collect/gpu/tracks.h"

#include <inttypes.h>

extern const struct bytes embedded_frames;

enum {
    HELD_LIMIT = 64,     /* of a process's frames that wait for their GPU time */
    DEVICE_LIMIT = 1024, /* of a process */
};

static const char *const api_names[FRAMES_API_COUNT] = {"Vulkan", "OpenGL"};

struct present {
    struct frames_present message;
    uint32_t thread;
};

struct surface {
    uint32_t topic;
    struct present last;
};

struct frames_process {
    uint32_t id;
    struct map devices, surfaces;
    VECTOR(struct present) presents; /* that are not yet frames */
    VECTOR(struct frames_work) works;
};

struct frames_source {
    struct session *session;
    VECTOR(struct frames_process *) processes;
    struct gpu_tracks tracks;
    uint32_t surface_counts[FRAMES_API_COUNT];
};

/* NULL for an id that no device can have. */
static struct frame_device *find_device(struct frames_process *process, uint32_t id) {
    if (id == 0 || id > DEVICE_LIMIT)
        return NULL;
    if (!map_get_pointer(&process->devices, id))
        map_put_pointer(&process->devices, id, NEW(struct frame_device));
    return map_get_pointer(&process->devices, id);
}

static void describe_device(struct frames_process *process, struct cursor *payload) {
    struct frames_device description;
    cursor_copy(payload, &description, sizeof description);
    description.name[sizeof description.name - 1] = '\0';
    struct frame_device *device = find_device(process, description.id);
    if (device && description.api < FRAMES_API_COUNT)
        device->description = description;
}

static void on_message(void *context, struct hooked_thread *thread, uint32_t kind,
                       struct cursor *payload) {
    struct frames_source *frames = context;
    struct frames_process *process = thread->process->state;
    if (!process) {
        process = thread->process->state = NEW(struct frames_process);
        vector_push(&frames->processes, process);
    }
    if (kind == FRAMES_DEVICE) {
        describe_device(process, payload);
    } else if (kind == FRAMES_WORK) {
        struct frames_work work;
        cursor_copy(payload, &work, sizeof work);
        if (hooked_thread_id(thread, work.latest_ns))
            vector_push(&process->works, work);
    } else if (kind == FRAMES_PRESENT) {
        struct present present;
        cursor_copy(payload, &present.message, sizeof present.message);
        present.thread = hooked_thread_id(thread, present.message.returned_ns);
        if (present.thread && present.message.api < FRAMES_API_COUNT &&
            present.message.timing < FRAME_TIMING_COUNT)
            vector_push(&process->presents, present);
    }
    process->id = thread->process->seen.id;
}

static uint32_t find_queue(struct recorder *recorder, uint32_t process, struct frame_device *device,
                           uint32_t number) {
    uint32_t id = map_get(&device->queues, number + UINT64_C(1));
    if (id)
        return id;
    map_put(&device->queues, number + UINT64_C(1), id = ++recorder->gpu_queue_count);
    const struct frames_device *description = &device->description;
    AUTO(free) char *name = description->api == FRAMES_VULKAN
                                ? string_format("Vulkan Queue %u", number + 1)
                                : string_format("OpenGL Context %u", description->id);
    TRACE_ADD(recorder->writer, RECORD_GPU_QUEUE, gpu_queue, id, description->name, name, process,
              description->is_on_cpu ? GPU_QUEUE_IS_ON_CPU : 0);
    return id;
}

static void write_works(struct frames_source *frames, struct frames_process *process) {
    struct recorder *recorder = &frames->session->recorder;
    AUTO(vector) VECTOR(struct gpu_stretch) stretches = {0};
    vector_each (work, &process->works) {
        struct frame_device *device = find_device(process, work->device);
        uint64_t begin_ns = device ? device_add_work(device, work) : 0;
        if (!begin_ns || session_was_paused_at(frames->session, begin_ns))
            continue;
        enum frames_api api = device->description.api;
        uint32_t queue = find_queue(recorder, process->id, device, work->queue);
        uint32_t topic = annotate_topic(recorder, TOPIC_GPU_KERNEL, api_names[api],
                                        api == FRAMES_VULKAN ? "[Batch]" : "[Frame]");
        vector_push(&stretches, (struct gpu_stretch){begin_ns, begin_ns + work->duration_ns, topic,
                                                     queue, process->id, work->device});
    }
    gpu_tracks_add(&frames->tracks, stretches.items, stretches.count);
    process->works.count = 0;
}

static struct surface *find_surface(struct frames_source *frames, struct frames_process *process,
                                    const struct frames_present *present) {
    uint64_t key = present->surface * FRAMES_API_COUNT + present->api;
    struct surface *surface = map_get_pointer(&process->surfaces, key);
    if (surface)
        return surface;
    uint32_t number = ++frames->surface_counts[present->api];
    AUTO(free) char *domain =
        string_format(number > 1 ? "%s %u" : "%s", api_names[present->api], number);
    map_put_pointer(&process->surfaces, key, surface = NEW(struct surface));
    surface->topic = annotate_topic(&frames->session->recorder, TOPIC_FRAME, domain, NULL);
    return surface;
}

/* False if its GPU time may still come. */
static bool find_gpu_time(struct frames_process *process, const struct frames_present *last,
                          const struct frames_present *present, struct record_frame *frame) {
    const struct frame_device *device = find_device(process, present->device);
    frame->timing = present->timing;
    if (present->timing != FRAME_BUSY && present->timing != FRAME_SPAN)
        return true;
    bool can_come = device && last->device == present->device;
    if (can_come && device_busy_ns(device, last->work_count, present->work_count, &frame->gpu_ns))
        return true;
    frame->timing = FRAME_UNREAD;
    return !can_come;
}

/* False if it is to wait. */
static bool write_frame(struct frames_source *frames, struct frames_process *process,
                        const struct present *present, bool may_wait) {
    struct recorder *recorder = &frames->session->recorder;
    struct surface *surface = find_surface(frames, process, &present->message);
    const struct frames_present *last = &surface->last.message, *now = &present->message;
    uint64_t begin_ns = MIN(last->returned_ns ?: now->called_ns, now->returned_ns);
    struct record_frame frame = {recorder_time_ns(recorder, now->returned_ns),
                                 .topic = surface->topic, .process = process->id,
                                 .flags = last->returned_ns ? 0 : INTERVAL_LACKS_BEGIN};
    frame.duration_ns = frame.end_ns - recorder_time_ns(recorder, begin_ns);
    if (!find_gpu_time(process, last, now, &frame) && may_wait)
        return false;
    if (present->thread == surface->last.thread) {
        frame.thread = present->thread;
        frame.cpu_ns = now->totals.cpu_ns - last->totals.cpu_ns;
        frame.present_ns = now->totals.present_ns - last->totals.present_ns;
        frame.gpu_wait_ns = now->totals.gpu_wait_ns - last->totals.gpu_wait_ns;
    }
    if (!session_was_paused_at(frames->session, begin_ns) &&
        !session_was_paused_at(frames->session, now->returned_ns))
        trace_writer_add(recorder->writer, &(struct record){RECORD_FRAME, .frame = frame});
    surface->last = *present;
    return true;
}

static int compare_presents(const void *left, const void *right) {
    const struct present *a = left, *b = right;
    return COMPARE(a->message.returned_ns, b->message.returned_ns)
               ?: COMPARE(a->message.surface, b->message.surface);
}

/* Threads are read one after the other, so only earlier presents are sure to be all there. */
static void write_frames(struct frames_source *frames, struct frames_process *process,
                         bool has_ended) {
    write_works(frames, process);
    vector_sort(&process->presents, compare_presents);
    size_t done = 0, count = process->presents.count;
    for (; done < count; done++) {
        const struct present *present = &process->presents.items[done];
        bool may_wait = !has_ended && count - done <= HELD_LIMIT;
        if ((may_wait && present->message.returned_ns >= frames->session->steered_ns) ||
            !write_frame(frames, process, present, may_wait))
            break;
    }
    for (size_t i = done; i < count; i++)
        process->presents.items[i - done] = process->presents.items[i];
    process->presents.count -= done;
}

static void on_drained(void *context) {
    struct frames_source *frames = context;
    vector_each (process, &frames->processes)
        write_frames(frames, *process, false);
}

static void on_process_end(void *context, struct hooked_process *hooked) {
    struct frames_source *frames = context;
    struct frames_process *process = hooked->state;
    if (!process)
        return;
    write_frames(frames, process, true);
    size_t kept = 0;
    vector_each (other, &frames->processes)
        if (*other != process)
            frames->processes.items[kept++] = *other;
    frames->processes.count = kept;
    map_each (entry, &process->devices) {
        device_deinit(entry->pointer);
        free(entry->pointer);
    }
    map_each (entry, &process->surfaces)
        free(entry->pointer);
    map_deinit(&process->devices);
    map_deinit(&process->surfaces);
    vector_deinit(&process->presents);
    vector_deinit(&process->works);
    free(process);
}

static void on_stop(void *context, uint64_t dropped_count) {
    if (dropped_count > 0)
        session_warn(((struct frames_source *)context)->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%" PRIu64 " messages about frames were lost, so some "
                                          "frames are too long and others lack their GPU time",
                                          dropped_count),
                                "leave a CPU free for Attune"));
}

static void on_free(void *context) {
    vector_deinit(&((struct frames_source *)context)->processes);
    free(context);
}

struct error *frames_source_open(struct session *session, struct target *target,
                                 struct source **out) {
    AUTO(free) struct frames_source *frames = NEW(struct frames_source);
    frames->session = session;
    frames->tracks = (struct gpu_tracks){&session->recorder};
    TRY(hooked_source_open(
        session, target, (struct hooked_library){FRAMES_LIBRARY, FRAMES_VARIABLE, embedded_frames},
        (struct hooked_listener){frames, on_message, NULL, on_process_end, on_stop, on_free,
                                 .drained = on_drained},
        out));
    frames = NULL;
    struct error *error = layer_install(target, embedded_frames);
    if (error)
        session_warn(session, error_wrap(error, "Vulkan's frames are not recorded"));
    return NULL;
}
