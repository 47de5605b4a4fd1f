/* The layer's entry, and the calls that it only times. */
#include "opencl/layer.h"

#include "opencl/pending.h"
#include "opencl/ranges.h"
#include "system.h"

#include <pthread.h>
#include <stdlib.h>

const struct preloaded_library preloaded_library = {OPENCL_LIBRARY, OPENCL_VARIABLE, hook_retire};
const size_t hook_thread_size = sizeof(struct gpu_thread);

const cl_icd_dispatch *below;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *separator; /* in OPENCL_LAYERS, between this layer and the user's */

void layer_lock(void) { pthread_mutex_lock(&lock); }
void layer_unlock(void) { pthread_mutex_unlock(&lock); }

bool hook_prepare(void) {
    const char *layers = getenv("OPENCL_LAYERS") ?: "", *name = OPENCL_LIBRARY ":";
    char *ours = memmem(layers, strlen(layers), name, strlen(name));
    separator = ours ? ours + strlen(OPENCL_LIBRARY) : NULL;
    return true;
}

typedef void(CL_CALLBACK *context_notice)(const char *, const void *, size_t, void *);
typedef void(CL_CALLBACK *program_notice)(cl_program, void *);

static cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                          cl_device_id *devices, cl_uint *count) {
    return TIMED(CALLEE_SETUP, clGetDeviceIDs, platform, type, room, devices, count);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices, context_notice notify, void *data,
                                 cl_int *error) {
    return TIMED(CALLEE_SETUP, clCreateContext, properties, count, devices, notify, data, error);
}

static cl_context create_context_of_type(const cl_context_properties *properties,
                                         cl_device_type type, context_notice notify, void *data,
                                         cl_int *error) {
    return TIMED(CALLEE_SETUP, clCreateContextFromType, properties, type, notify, data, error);
}

static cl_int release_context(cl_context context) {
    return TIMED(CALLEE_SETUP, clReleaseContext, context);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *error) {
    return TIMED(CALLEE_SETUP, clCreateBuffer, context, flags, size, host, error);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *shape, void *host, cl_int *error) {
    return TIMED(CALLEE_SETUP, clCreateImage, context, flags, format, shape, host, error);
}

static cl_int release_memory(cl_mem memory) {
    return TIMED(CALLEE_SETUP, clReleaseMemObject, memory);
}

static void *allocate_shared(cl_context context, cl_svm_mem_flags flags, size_t size,
                             cl_uint alignment) {
    void *block = TIMED(CALLEE_SETUP, clSVMAlloc, context, flags, size, alignment);
    if (block)
        ranges_add_shared(block, size);
    return block;
}

static void free_shared(cl_context context, void *block) {
    ranges_remove_shared(block);
    struct gpu_call call = gpu_call_begin("clSVMFree", CALLEE_SETUP, HOOK_CALLER);
    below->clSVMFree(context, block);
    gpu_call_end(&call);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, program_notice notify, void *data) {
    return TIMED(CALLEE_BUILD, clBuildProgram, program, count, devices, options, notify, data);
}

static cl_int compile(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, cl_uint header_count, const cl_program *headers,
                      const char **names, program_notice notify, void *data) {
    return TIMED(CALLEE_BUILD, clCompileProgram, program, count, devices, options, header_count,
                 headers, names, notify, data);
}

static cl_program link_programs(cl_context context, cl_uint count, const cl_device_id *devices,
                                const char *options, cl_uint part_count, const cl_program *parts,
                                program_notice notify, void *data, cl_int *error) {
    return TIMED(CALLEE_BUILD, clLinkProgram, context, count, devices, options, part_count, parts,
                 notify, data, error);
}

static cl_int flush(cl_command_queue queue) { return TIMED(CALLEE_LAUNCH, clFlush, queue); }

/* The loader's interface for layers, whose header older systems lack. */
enum { LAYER_API_VERSION = 0x4240, LAYER_API_VERSION_100 = 100 };
EXPORTED cl_int clGetLayerInfo(cl_uint name, size_t room, void *value, size_t *size);
EXPORTED cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                            const cl_icd_dispatch **own);

cl_int clGetLayerInfo(cl_uint name, size_t room, void *value, size_t *size) {
    cl_uint version = LAYER_API_VERSION_100;
    if (name != LAYER_API_VERSION || (value && room < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (size)
        *size = sizeof version;
    return CL_SUCCESS;
}

static void restart_in_child(void) {
    pending_forget();
    layer_unlock();
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                   const cl_icd_dispatch **own) {
    static cl_icd_dispatch hooks = {
        .clGetDeviceIDs = get_devices,
        .clCreateContext = create_context,
        .clCreateContextFromType = create_context_of_type,
        .clReleaseContext = release_context,
        .clCreateBuffer = create_buffer,
        .clCreateImage = create_image,
        .clReleaseMemObject = release_memory,
        .clSVMAlloc = allocate_shared,
        .clSVMFree = free_shared,
        .clBuildProgram = build,
        .clCompileProgram = compile,
        .clLinkProgram = link_programs,
        .clFlush = flush,
    };
    hook_start();
    if (separator) /* ocl-icd cuts the variable there, and children would lose the user's layer */
        *separator = ':';
    /* A second loader in the process would have other drivers below. */
    if (below || !channel_is_open() ||
        count <= offsetof(cl_icd_dispatch, clEnqueueSVMMigrateMem) / sizeof(void *))
        return CL_INVALID_VALUE;
    below = target;
    queues_hook(&hooks);
    commands_hook(&hooks);
    pending_hook(&hooks);
    pthread_atfork(layer_lock, layer_unlock, restart_in_child);
    *own_count = sizeof hooks / sizeof(void *);
    *own = &hooks;
    return CL_SUCCESS;
}
