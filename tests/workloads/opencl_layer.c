/* A layer of the user's own, which prints the properties that queues are made with. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdio.h>

static const cl_icd_dispatch *below;

static cl_command_queue create(cl_context context, cl_device_id device,
                               cl_command_queue_properties properties, cl_int *error) {
    printf("the user's layer saw properties %lu\n", properties);
    return below->clCreateCommandQueue(context, device, properties, error);
}

/* The loader asks only for the version of its interface. */
cl_int clGetLayerInfo(cl_uint name, size_t room, void *value, size_t *size) {
    (void)name, (void)room;
    if (size)
        *size = sizeof(cl_uint);
    *(cl_uint *)value = 100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                   const cl_icd_dispatch **own) {
    static const cl_icd_dispatch hooks = {.clCreateCommandQueue = create};
    below = target;
    *own_count = count < sizeof hooks / sizeof(void *) ? count : sizeof hooks / sizeof(void *);
    *own = &hooks;
    return CL_SUCCESS;
}
