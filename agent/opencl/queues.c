#include "opencl/queues.h"

#include "base/macros.h"

#include <stdio.h>
#include <stdlib.h>

enum { BUCKET_COUNT = 251, NAME_SIZE = 256, DEVICE_LIMIT = 64 };

struct device {
    struct device *next;
    uint32_t queue_count;
    char name[NAME_SIZE + 16];
};

static struct queue *_Atomic buckets[BUCKET_COUNT]; /* which only grow, so reading needs no lock */
static struct device *devices;

static struct queue *find(cl_command_queue handle) {
    struct queue *queue = buckets[(uintptr_t)handle % BUCKET_COUNT];
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

void queues_visit(void (*visit)(struct queue *queue)) {
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        for (struct queue *queue = buckets[i]; queue; queue = queue->next)
            visit(queue);
}

#define DEVICE_INFO(device, name, out)                                                             \
    below->clGetDeviceInfo(device, name, sizeof *(out), out, NULL)

/* Of several with one name, each gets its place in the platform's list. A part goes by its whole.
 */
static void name_device(cl_device_id device, struct device *out) {
    for (cl_device_id whole = NULL;
         DEVICE_INFO(device, CL_DEVICE_PARENT_DEVICE, &whole) == CL_SUCCESS && whole;)
        device = whole;
    char name[NAME_SIZE] = "";
    DEVICE_INFO(device, CL_DEVICE_NAME, &name);
    cl_platform_id platform = NULL;
    cl_device_id all[DEVICE_LIMIT];
    cl_uint count = 0, place = 0, namesake_count = 0;
    DEVICE_INFO(device, CL_DEVICE_PLATFORM, &platform);
    below->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, DEVICE_LIMIT, all, &count);
    for (cl_uint i = 0; i < MIN(count, DEVICE_LIMIT); i++) {
        char other[NAME_SIZE] = "";
        DEVICE_INFO(all[i], CL_DEVICE_NAME, &other);
        namesake_count += strcmp(other, name) == 0;
        place = all[i] == device ? i : place;
    }
    if (namesake_count > 1)
        snprintf(out->name, sizeof out->name, "%s #%u", name, place);
    else
        snprintf(out->name, sizeof out->name, "%s", name);
}

/* With the lock. */
static struct device *intern_device(const struct device *named) {
    struct device *device = devices;
    while (device && strcmp(device->name, named->name) != 0)
        device = device->next;
    if (!device && (device = malloc(sizeof *device))) {
        *device = *named;
        device->next = devices;
        devices = device;
    }
    return device;
}

static struct queue *add(cl_command_queue handle, bool hides_profiling) {
    cl_device_id id = NULL;
    cl_device_type type = 0;
    struct device named = {0};
    below->clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL);
    DEVICE_INFO(id, CL_DEVICE_TYPE, &type);
    name_device(id, &named);
    layer_lock();
    struct device *device = intern_device(&named);
    struct queue *queue = find(handle);
    if (!queue && device && (queue = calloc(1, sizeof *queue))) {
        queue->handle = handle;
        queue->next = buckets[(uintptr_t)handle % BUCKET_COUNT];
        buckets[(uintptr_t)handle % BUCKET_COUNT] = queue;
    }
    if (queue && device && queue->told.device != device->name)
        queue->told = (struct gpu_queue){device->name, ++device->queue_count,
                                         type & CL_DEVICE_TYPE_CPU ? GPU_QUEUE_IS_ON_CPU : 0};
    if (queue) {
        queue->hides_profiling = hides_profiling;
        queue->hides_list = false;
    }
    layer_unlock();
    return queue;
}

struct queue *queue_of(cl_command_queue handle) {
    return find(handle) ?: add(handle, false);
}

struct queue *queue_of_event(cl_event event) {
    cl_command_queue handle = NULL;
    if (event)
        below->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle,
                              NULL);
    return find(handle);
}

/* If a queue cannot be had with profiling, the program gets what it asked for, or that error. */
static cl_command_queue create(cl_context context, cl_device_id device,
                               cl_command_queue_properties properties, cl_int *error) {
    struct gpu_call call = gpu_call_begin("clCreateCommandQueue", CALLEE_SETUP, HOOK_CALLER);
    cl_command_queue_properties profiled = properties | CL_QUEUE_PROFILING_ENABLE;
    cl_command_queue changed = call.name && profiled != properties
                                   ? below->clCreateCommandQueue(context, device, profiled, error)
                                   : NULL;
    cl_command_queue handle =
        changed ?: below->clCreateCommandQueue(context, device, properties, error);
    if (handle)
        add(handle, changed);
    gpu_call_end(&call);
    return handle;
}

/* False if the list is to stay as it is. `size` is that of the program's, with its last 0. */
static bool add_profiling(const cl_queue_properties *list, size_t *size,
                          cl_queue_properties out[QUEUE_PROPERTY_LIMIT + 2]) {
    size_t count = 0;
    while (list && list[count] && count < QUEUE_PROPERTY_LIMIT)
        count += 2;
    if (count >= QUEUE_PROPERTY_LIMIT)
        return false;
    *size = list ? (count + 1) * sizeof *list : 0;
    if (list)
        memcpy(out, list, *size);
    size_t place = 0;
    while (place < count && out[place] != CL_QUEUE_PROPERTIES)
        place += 2;
    bool stays = out[place + 1] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE);
    out[place] = CL_QUEUE_PROPERTIES;
    out[place + 1] |= CL_QUEUE_PROFILING_ENABLE;
    return !stays;
}

static cl_command_queue create_with_list(cl_context context, cl_device_id device,
                                         const cl_queue_properties *list, cl_int *error) {
    struct gpu_call call =
        gpu_call_begin("clCreateCommandQueueWithProperties", CALLEE_SETUP, HOOK_CALLER);
    cl_queue_properties profiled[QUEUE_PROPERTY_LIMIT + 2] = {0};
    size_t size = 0;
    cl_command_queue changed =
        call.name && add_profiling(list, &size, profiled)
            ? below->clCreateCommandQueueWithProperties(context, device, profiled, error)
            : NULL;
    cl_command_queue handle =
        changed ?: below->clCreateCommandQueueWithProperties(context, device, list, error);
    struct queue *queue = handle ? add(handle, changed) : NULL;
    if (queue && changed) {
        queue->hides_list = true;
        queue->list_size = size;
        if (list)
            memcpy(queue->list, list, size);
    }
    gpu_call_end(&call);
    return handle;
}

static cl_int get_list(const struct queue *queue, size_t room, void *value, size_t *size) {
    size_t real_size;
    cl_int error =
        below->clGetCommandQueueInfo(queue->handle, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &real_size);
    if (error || (value && room < queue->list_size))
        return error ?: CL_INVALID_VALUE;
    if (value)
        memcpy(value, queue->list, queue->list_size);
    if (size)
        *size = queue->list_size;
    return CL_SUCCESS;
}

static cl_int get_info(cl_command_queue handle, cl_command_queue_info name, size_t room,
                       void *value, size_t *size) {
    const struct queue *queue = find(handle);
    if (queue && queue->hides_list && name == CL_QUEUE_PROPERTIES_ARRAY)
        return get_list(queue, room, value, size);
    cl_int error = below->clGetCommandQueueInfo(handle, name, room, value, size);
    if (!error && value && name == CL_QUEUE_PROPERTIES && queue && queue->hides_profiling)
        *(cl_command_queue_properties *)value &= ~CL_QUEUE_PROFILING_ENABLE;
    return error;
}

static cl_int set_property(cl_command_queue handle, cl_command_queue_properties properties,
                           cl_bool enables, cl_command_queue_properties *old) {
    struct queue *queue = find(handle);
    cl_command_queue_properties kept = queue && !enables ? CL_QUEUE_PROFILING_ENABLE : 0;
    cl_int error = below->clSetCommandQueueProperty(handle, properties & ~kept, enables, old);
    if (!error && old && queue && queue->hides_profiling)
        *old &= ~CL_QUEUE_PROFILING_ENABLE;
    if (!error && queue && properties & CL_QUEUE_PROFILING_ENABLE)
        queue->hides_profiling = !enables;
    return error;
}

static cl_int get_times(cl_event event, cl_profiling_info name, size_t room, void *value,
                        size_t *size) {
    const struct queue *queue = queue_of_event(event);
    return queue && queue->hides_profiling
               ? CL_PROFILING_INFO_NOT_AVAILABLE
               : below->clGetEventProfilingInfo(event, name, room, value, size);
}

void queues_hook(cl_icd_dispatch *hooks) {
    hooks->clCreateCommandQueue = create;
    hooks->clCreateCommandQueueWithProperties = create_with_list;
    hooks->clGetCommandQueueInfo = get_info;
    hooks->clSetCommandQueueProperty = set_property;
    hooks->clGetEventProfilingInfo = get_times;
}
