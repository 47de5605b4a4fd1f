/* The hooks of the calls that queue kernels and transfers. */
#include "opencl/pending.h"
#include "opencl/ranges.h"

/* The parameters that all of them end in. */
#define EVENTS cl_uint wait_count, const cl_event *waits, cl_event *event

struct enqueuing {
    struct gpu_call call;
    cl_event *event; /* to pass on */
    struct launched launched;
};

static void begin(struct enqueuing *out, struct gpu_call call, cl_command_queue queue,
                  cl_event *event) {
    *out = (struct enqueuing){call, event, {queue, .is_shared = event}};
    if (!event && call.name)
        out->event = &out->launched.event;
}

static bool is_to_report(struct enqueuing *enqueuing, cl_int error) {
    enqueuing->launched.command.launch = gpu_call_end(&enqueuing->call);
    return !error && enqueuing->call.name;
}

static void report(struct enqueuing *enqueuing, struct launched what) {
    struct launched *launched = &enqueuing->launched;
    what.command.launch = launched->command.launch;
    pending_add(&(struct launched){launched->queue, *enqueuing->event, launched->is_shared,
                                   what.kernel, what.command});
    if (enqueuing->call.kind == CALLEE_WAIT)
        pending_sweep(launched->queue);
}

#define BEGIN(function, blocks)                                                                    \
    SPARE_DRIVERS_LOCKS(!(blocks));                                                                \
    struct enqueuing enqueuing;                                                                    \
    begin(&enqueuing,                                                                              \
          gpu_call_begin((blocks) ? #function " (blocking)" : #function,                           \
                         (blocks) ? CALLEE_WAIT : CALLEE_LAUNCH, HOOK_CALLER),                     \
          queue, event)

/* `what` is worked out only once the driver has found the arguments to be valid. */
#define ENQUEUE(function, blocks, what, ...)                                                       \
    ({                                                                                             \
        BEGIN(function, blocks);                                                                   \
        cl_int error_ = below->function(queue, __VA_ARGS__, wait_count, waits, enqueuing.event);   \
        if (is_to_report(&enqueuing, error_))                                                      \
            report(&enqueuing, what);                                                              \
        error_;                                                                                    \
    })

static struct launched kernel_of(cl_kernel kernel) {
    return (struct launched){.kernel = kernel, .command = {"[Native Kernel]", CALLEE_KERNEL}};
}

static struct launched transfer(const char *name, enum callee_kind kind, uint64_t bytes) {
    return (struct launched){.command = {name, kind, bytes}};
}

static uint64_t volume(const size_t *region) { return (uint64_t)region[0] * region[1] * region[2]; }

static uint64_t image_bytes(cl_mem image, const size_t *region) {
    size_t pixel_size = 0;
    below->clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel_size, &pixel_size, NULL);
    return pixel_size * volume(region);
}

static struct launched pixels(enum callee_kind kind, cl_mem image, const size_t *region) {
    return transfer("Image", kind, image_bytes(image, region));
}

static struct launched mapping(const void *address, cl_map_flags flags, uint64_t bytes) {
    ranges_add_mapping(address, flags == CL_MAP_READ ? 0 : bytes);
    return transfer("Map", CALLEE_FROM_DEVICE, flags & CL_MAP_WRITE_INVALIDATE_REGION ? 0 : bytes);
}

static struct launched unmapping(const void *address) {
    return transfer("Unmap", CALLEE_TO_DEVICE, ranges_remove_mapping(address));
}

static struct launched shared_copy(const void *to, const void *from, size_t size) {
    static const enum callee_kind kinds[2][2] = {{CALLEE_OTHER_TRANSFER, CALLEE_TO_DEVICE},
                                                 {CALLEE_FROM_DEVICE, CALLEE_WITHIN_DEVICE}};
    return transfer("SVM", kinds[ranges_is_shared(from)][ranges_is_shared(to)], size);
}

/* What lies in the right place already is not moved, so the bytes are not known. */
static struct launched migration(cl_mem_migration_flags flags) {
    return transfer("Migration",
                    flags & CL_MIGRATE_MEM_OBJECT_HOST ? CALLEE_FROM_DEVICE : CALLEE_TO_DEVICE, 0);
}

static cl_int run_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                        const size_t *offset, const size_t *global, const size_t *local, EVENTS) {
    return ENQUEUE(clEnqueueNDRangeKernel, false, kernel_of(kernel), kernel, dimensions, offset,
                   global, local);
}

static cl_int run_task(cl_command_queue queue, cl_kernel kernel, EVENTS) {
    return ENQUEUE(clEnqueueTask, false, kernel_of(kernel), kernel);
}

static cl_int run_native(cl_command_queue queue, void(CL_CALLBACK *function)(void *),
                         void *arguments, size_t size, cl_uint count, const cl_mem *buffers,
                         const void **places, EVENTS) {
    return ENQUEUE(clEnqueueNativeKernel, false, kernel_of(NULL), function, arguments, size, count,
                   buffers, places);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                          size_t size, void *host, EVENTS) {
    return ENQUEUE(clEnqueueReadBuffer, blocks, transfer(NULL, CALLEE_FROM_DEVICE, size), buffer,
                   blocks, offset, size, host);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, const void *host, EVENTS) {
    return ENQUEUE(clEnqueueWriteBuffer, blocks, transfer(NULL, CALLEE_TO_DEVICE, size), buffer,
                   blocks, offset, size, host);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, EVENTS) {
    return ENQUEUE(clEnqueueCopyBuffer, false, transfer(NULL, CALLEE_WITHIN_DEVICE, size), from, to,
                   from_offset, to_offset, size);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, EVENTS) {
    return ENQUEUE(clEnqueueFillBuffer, false, transfer(NULL, CALLEE_FILL, size), buffer, pattern,
                   pattern_size, offset, size);
}

#define BOX_PARAMETERS                                                                             \
    const size_t *first_origin, const size_t *second_origin, const size_t *region,                 \
        size_t first_row, size_t first_slice, size_t second_row, size_t second_slice
#define BOX first_origin, second_origin, region, first_row, first_slice, second_row, second_slice

static cl_int read_box(cl_command_queue queue, cl_mem buffer, cl_bool blocks, BOX_PARAMETERS,
                       void *host, EVENTS) {
    return ENQUEUE(clEnqueueReadBufferRect, blocks,
                   transfer(NULL, CALLEE_FROM_DEVICE, volume(region)), buffer, blocks, BOX, host);
}

static cl_int write_box(cl_command_queue queue, cl_mem buffer, cl_bool blocks, BOX_PARAMETERS,
                        const void *host, EVENTS) {
    return ENQUEUE(clEnqueueWriteBufferRect, blocks,
                   transfer(NULL, CALLEE_TO_DEVICE, volume(region)), buffer, blocks, BOX, host);
}

static cl_int copy_box(cl_command_queue queue, cl_mem from, cl_mem to, BOX_PARAMETERS, EVENTS) {
    return ENQUEUE(clEnqueueCopyBufferRect, false,
                   transfer(NULL, CALLEE_WITHIN_DEVICE, volume(region)), from, to, BOX);
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                         const size_t *region, size_t row, size_t slice, void *host, EVENTS) {
    return ENQUEUE(clEnqueueReadImage, blocks, pixels(CALLEE_FROM_DEVICE, image, region), image,
                   blocks, origin, region, row, slice, host);
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocks,
                          const size_t *origin, const size_t *region, size_t row, size_t slice,
                          const void *host, EVENTS) {
    return ENQUEUE(clEnqueueWriteImage, blocks, pixels(CALLEE_TO_DEVICE, image, region), image,
                   blocks, origin, region, row, slice, host);
}

static cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                         const size_t *to_origin, const size_t *region, EVENTS) {
    return ENQUEUE(clEnqueueCopyImage, false, pixels(CALLEE_WITHIN_DEVICE, from, region), from, to,
                   from_origin, to_origin, region);
}

static cl_int copy_from_image(cl_command_queue queue, cl_mem image, cl_mem buffer,
                              const size_t *origin, const size_t *region, size_t offset, EVENTS) {
    return ENQUEUE(clEnqueueCopyImageToBuffer, false, pixels(CALLEE_WITHIN_DEVICE, image, region),
                   image, buffer, origin, region, offset);
}

static cl_int copy_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                            const size_t *origin, const size_t *region, EVENTS) {
    return ENQUEUE(clEnqueueCopyBufferToImage, false, pixels(CALLEE_WITHIN_DEVICE, image, region),
                   buffer, image, offset, origin, region);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *color,
                         const size_t *origin, const size_t *region, EVENTS) {
    return ENQUEUE(clEnqueueFillImage, false, pixels(CALLEE_FILL, image, region), image, color,
                   origin, region);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                        size_t offset, size_t size, EVENTS, cl_int *error) {
    BEGIN(clEnqueueMapBuffer, blocks);
    void *address = below->clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size,
                                              wait_count, waits, enqueuing.event, error);
    if (is_to_report(&enqueuing, !address))
        report(&enqueuing, mapping(address, flags, size));
    return address;
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
                       const size_t *origin, const size_t *region, size_t *row, size_t *slice,
                       EVENTS, cl_int *error) {
    BEGIN(clEnqueueMapImage, blocks);
    void *address = below->clEnqueueMapImage(queue, image, blocks, flags, origin, region, row,
                                             slice, wait_count, waits, enqueuing.event, error);
    if (is_to_report(&enqueuing, !address))
        report(&enqueuing, mapping(address, flags, image_bytes(image, region)));
    return address;
}

static cl_int unmap(cl_command_queue queue, cl_mem memory, void *address, EVENTS) {
    return ENQUEUE(clEnqueueUnmapMemObject, false, unmapping(address), memory, address);
}

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *memories,
                      cl_mem_migration_flags flags, EVENTS) {
    return ENQUEUE(clEnqueueMigrateMemObjects, false, migration(flags), count, memories, flags);
}

static cl_int copy_shared(cl_command_queue queue, cl_bool blocks, void *to, const void *from,
                          size_t size, EVENTS) {
    return ENQUEUE(clEnqueueSVMMemcpy, blocks, shared_copy(to, from, size), blocks, to, from, size);
}

static cl_int fill_shared(cl_command_queue queue, void *address, const void *pattern,
                          size_t pattern_size, size_t size, EVENTS) {
    return ENQUEUE(clEnqueueSVMMemFill, false, transfer("SVM", CALLEE_FILL, size), address, pattern,
                   pattern_size, size);
}

static cl_int map_shared(cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void *address,
                         size_t size, EVENTS) {
    return ENQUEUE(clEnqueueSVMMap, blocks, mapping(address, flags, size), blocks, flags, address,
                   size);
}

static cl_int unmap_shared(cl_command_queue queue, void *address, EVENTS) {
    return ENQUEUE(clEnqueueSVMUnmap, false, unmapping(address), address);
}

static cl_int migrate_shared(cl_command_queue queue, cl_uint count, const void **addresses,
                             const size_t *sizes, cl_mem_migration_flags flags, EVENTS) {
    return ENQUEUE(clEnqueueSVMMigrateMem, false, migration(flags), count, addresses, sizes, flags);
}

void commands_hook(cl_icd_dispatch *hooks) {
    hooks->clEnqueueNDRangeKernel = run_range;
    hooks->clEnqueueTask = run_task;
    hooks->clEnqueueNativeKernel = run_native;
    hooks->clEnqueueReadBuffer = read_buffer;
    hooks->clEnqueueWriteBuffer = write_buffer;
    hooks->clEnqueueCopyBuffer = copy_buffer;
    hooks->clEnqueueFillBuffer = fill_buffer;
    hooks->clEnqueueReadBufferRect = read_box;
    hooks->clEnqueueWriteBufferRect = write_box;
    hooks->clEnqueueCopyBufferRect = copy_box;
    hooks->clEnqueueReadImage = read_image;
    hooks->clEnqueueWriteImage = write_image;
    hooks->clEnqueueCopyImage = copy_image;
    hooks->clEnqueueCopyImageToBuffer = copy_from_image;
    hooks->clEnqueueCopyBufferToImage = copy_to_image;
    hooks->clEnqueueFillImage = fill_image;
    hooks->clEnqueueMapBuffer = map_buffer;
    hooks->clEnqueueMapImage = map_image;
    hooks->clEnqueueUnmapMemObject = unmap;
    hooks->clEnqueueMigrateMemObjects = migrate;
    hooks->clEnqueueSVMMemcpy = copy_shared;
    hooks->clEnqueueSVMMemFill = fill_shared;
    hooks->clEnqueueSVMMap = map_shared;
    hooks->clEnqueueSVMUnmap = unmap_shared;
    hooks->clEnqueueSVMMigrateMem = migrate_shared;
}
