/* An OpenCL program that knows what it did. It loads the API with dlopen, as many do.
 *
 *     offload kernels|host|transfers [ROUNDS]   is bound by that, and prints its own timings
 *     offload tiny COUNT    launches so many empty kernels
 *     offload mixed ROUNDS  in each, runs a kernel in each of three queues, one of them out of
 * order offload all           makes each kind of transfer, and prints what it can see of the API
 *     offload fork          launches in a child that leaves by _exit, and in the parent
 *     offload flight        exits with a kernel that cannot start */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CL(function) ((__typeof__(function) *)find(#function))
#define NOINLINE __attribute__((noipa))

enum { SIZE = 32 << 20 };

static const char *source =
    "kernel void burn(global uint *out, uint steps) {"
    "    uint x = out[0];"
    "    for (uint i = 0; i < steps; i++) x = (x ^ x >> 7) * 2654435761u + i;"
    "    out[0] = x;"
    "}"
    "kernel void idle(void) {}";

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel burn, idle;
static cl_mem buffer;
static char host[SIZE];
static cl_ulong kernel_ns, transfer_ns, queued_ns;

static void *find(const char *name) {
    static void *library;
    library = library ?: dlopen("libOpenCL.so.1", RTLD_NOW);
    return dlsym(library, name);
}

static cl_ulong now_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ul + now.tv_nsec;
}

static void set_up(cl_command_queue_properties properties) {
    cl_platform_id platforms[8];
    cl_uint count = 0;
    CL(clGetPlatformIDs)(8, platforms, &count);
    for (cl_uint i = 0; i < count && !device; i++)
        CL(clGetDeviceIDs)(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
    if (!device)
        exit(77);
    context = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    queue = CL(clCreateCommandQueue)(context, device, properties, NULL);
    cl_program program = CL(clCreateProgramWithSource)(context, 1, &source, NULL, NULL);
    CL(clBuildProgram)(program, 0, NULL, NULL, NULL, NULL);
    burn = CL(clCreateKernel)(program, "burn", NULL);
    idle = CL(clCreateKernel)(program, "idle", NULL);
    buffer = CL(clCreateBuffer)(context, CL_MEM_READ_WRITE, SIZE, NULL, NULL);
    CL(clSetKernelArg)(burn, 0, sizeof buffer, &buffer);
}

static cl_ulong time_of(cl_event event, cl_profiling_info name) {
    cl_ulong time_ns = 0;
    CL(clGetEventProfilingInfo)(event, name, sizeof time_ns, &time_ns, NULL);
    return time_ns;
}

static void await(cl_event event, cl_ulong *total_ns) {
    CL(clWaitForEvents)(1, &event);
    cl_ulong start_ns = time_of(event, CL_PROFILING_COMMAND_START);
    *total_ns += time_of(event, CL_PROFILING_COMMAND_END) - start_ns;
    if (total_ns == &kernel_ns)
        queued_ns += start_ns - time_of(event, CL_PROFILING_COMMAND_QUEUED);
    CL(clReleaseEvent)(event);
}

static NOINLINE void launch(cl_uint steps, long count, cl_event gate, cl_event *event) {
    __auto_type enqueue = CL(clEnqueueNDRangeKernel);
    CL(clSetKernelArg)(burn, 1, sizeof steps, &steps);
    for (long i = 0; i < count; i++)
        if (enqueue(queue, burn, 1, NULL, &(size_t){1}, &(size_t){1}, !!gate, gate ? &gate : NULL,
                    event))
            exit(1);
}

static NOINLINE void prepare(cl_ulong time_ns) {
    for (time_ns += now_ns(CLOCK_THREAD_CPUTIME_ID); now_ns(CLOCK_THREAD_CPUTIME_ID) < time_ns;)
        for (volatile int i = 0; i < 100000; i++) {
        }
}

static NOINLINE void upload(size_t size) {
    cl_event event;
    CL(clEnqueueWriteBuffer)(queue, buffer, CL_FALSE, 0, size, host, 0, NULL, &event);
    await(event, &transfer_ns);
}

static NOINLINE void solve(const char *mode, int rounds) {
    for (int round = 0; round < rounds; round++) {
        if (strcmp(mode, "host") == 0)
            prepare(30000000);
        for (int i = 0; i < (strcmp(mode, "transfers") == 0 ? 6 : 1); i++)
            upload(strcmp(mode, "transfers") == 0 ? SIZE : 4096);
        cl_event event;
        launch(strcmp(mode, "kernels") == 0 ? 20000000 : 200000, 1, NULL, &event);
        await(event, &kernel_ns);
    }
    printf("truth kernels %.9f\ntruth transfers %.9f\ntruth queued %.9f\n", kernel_ns / 1e9,
           transfer_ns / 1e9, queued_ns / 1e9);
}

static NOINLINE void mix(long rounds) {
    __auto_type enqueue = CL(clEnqueueNDRangeKernel);
    cl_command_queue others[] = {
        CL(clCreateCommandQueue)(context, device, 0, NULL),
        CL(clCreateCommandQueue)(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL)};
    for (long round = 1; round <= rounds; round++) {
        launch(2000, 1, NULL, NULL);
        for (int i = 0; i < 2; i++)
            enqueue(others[i], idle, 1, NULL, &(size_t){1}, &(size_t){1}, 0, NULL, NULL);
        for (int i = 0; i < 3 && (round % 200 == 0 || round == rounds); i++)
            CL(clFinish)(i < 2 ? others[i] : queue);
    }
}

static void show_queue(cl_command_queue shown) {
    cl_command_queue_properties properties, list[8] = {0};
    size_t size = 0;
    CL(clGetCommandQueueInfo)(shown, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    cl_int error =
        CL(clGetCommandQueueInfo)(shown, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    cl_event event;
    CL(clEnqueueFillBuffer)(shown, buffer, "x", 1, 0, 100, 0, NULL, &event);
    CL(clFinish)(shown);
    CL(clReleaseCommandQueue)(shown);
    printf("properties %lu, list %d %zu %lu %lu, times %d\n", properties, error, size, list[0],
           list[1], time_of(event, CL_PROFILING_COMMAND_END) > 0);
    CL(clReleaseEvent)(event);
}

static void show_api(void) {
    static const cl_queue_properties lists[][3] = {
        {0},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE}};
    show_queue(CL(clCreateCommandQueue)(context, device, 0, NULL));
    for (int i = -1; i < 3; i++)
        show_queue(
            CL(clCreateCommandQueueWithProperties)(context, device, i < 0 ? NULL : lists[i], NULL));
    cl_int error;
    CL(clCreateCommandQueue)(context, NULL, 0, &error);
    printf("errors %d %d %d\n", error,
           CL(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, SIZE, 1, host, 0, NULL, NULL),
           CL(clEnqueueReadImage)(queue, NULL, CL_TRUE, NULL, NULL, 0, 0, host, 0, NULL, NULL));

    /* Nothing can run before the gate opens, so whoever waited for the kernel would hang. */
    cl_event gate = CL(clCreateUserEvent)(context, NULL), event;
    cl_uint references;
    launch(1, 1, gate, &event);
    CL(clGetEventInfo)(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL);
    CL(clSetUserEventStatus)(gate, CL_COMPLETE);
    CL(clFinish)(queue);
    printf("references %u, layers %s\n", references, strrchr(getenv("OPENCL_LAYERS") ?: "/", '/'));
}

static void transfer_all(void) {
    const size_t origin[3] = {0}, box[3] = {10, 20, 1};
    CL(clEnqueueWriteBuffer)(queue, buffer, CL_TRUE, 0, 1000, host, 0, NULL, NULL);
    CL(clEnqueueWriteBufferRect)
    (queue, buffer, CL_TRUE, origin, origin, box, 0, 0, 0, 0, host, 0, NULL, NULL);
    CL(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, 2000, host, 0, NULL, NULL);
    CL(clEnqueueCopyBuffer)(queue, buffer, buffer, 0, 4096, 3000, 0, NULL, NULL);
    void *mapped =
        CL(clEnqueueMapBuffer)(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 4000, 0, NULL, NULL, NULL);
    CL(clEnqueueUnmapMemObject)(queue, buffer, mapped, 0, NULL, NULL);
    cl_mem image = CL(clCreateImage)(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT},
                                     &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 64, 64}, NULL, NULL);
    CL(clEnqueueWriteImage)(queue, image, CL_FALSE, origin, box, 0, 0, host, 0, NULL, NULL);
    void *shared = CL(clSVMAlloc)(context, CL_MEM_READ_WRITE, 8192, 0);
    CL(clEnqueueSVMMemcpy)(queue, CL_FALSE, (char *)shared + 8, host, 5000, 0, NULL, NULL);
    CL(clEnqueueSVMMemcpy)(queue, CL_TRUE, host, shared, 6000, 0, NULL, NULL);
}

int main(int argc, char **argv) {
    const char *mode = argv[1];
    long count = argc > 2 ? atol(argv[2]) : 10;
    if (strcmp(mode, "fork") == 0) {
        CL(clGetPlatformIDs)(0, NULL, &(cl_uint){0}); /* the layer is there before the fork */
        pid_t child = fork();
        waitpid(child, NULL, child ? 0 : WNOHANG);
        set_up(0);
        launch(1, child ? 30 : 70, NULL, NULL);
        CL(clFinish)(queue);
        if (child && fork() == 0)
            exit(0);
        wait(NULL);
        _exit(0);
    }
    set_up(strcmp(mode, "all") == 0 || strcmp(mode, "tiny") == 0 ? 0 : CL_QUEUE_PROFILING_ENABLE);
    if (strcmp(mode, "all") == 0) {
        show_api();
        transfer_all();
    } else if (strcmp(mode, "tiny") == 0) {
        for (long left = count; left > 0; left -= 2000) {
            launch(1, left < 2000 ? left : 2000, NULL, NULL);
            CL(clFinish)(queue);
        }
    } else if (strcmp(mode, "mixed") == 0) {
        mix(count);
    } else if (strcmp(mode, "flight") == 0) {
        launch(1, 2, NULL, NULL);
        CL(clFinish)(queue);
        launch(1, 1, CL(clCreateUserEvent)(context, NULL), NULL);
        return 3;
    } else {
        solve(mode, count);
    }
    return 0;
}
