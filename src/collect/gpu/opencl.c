#include "collect/gpu/opencl.h"

#include "base/memory.h"
#include "collect/agent/library.h"
#include "collect/gpu/source.h"
#include "wire/gpu.h"

#define LAYERS_VARIABLE "OPENCL_LAYERS"

extern const struct bytes embedded_opencl;

/* A loader with layers holds the name of their variable. */
static void warn_of_old_loaders(void *context, uint64_t dropped_count) {
    (void)dropped_count;
    struct session *session = context;
    vector_each (module, &session->modules.all) {
        const char *path = (*module)->record.path;
        struct bytes file = (*module)->file.image.file;
        if (file.size == 0 ||
            strncmp(basename(path), "libOpenCL.so", strlen("libOpenCL.so")) != 0 ||
            memmem(file.data, file.size, LAYERS_VARIABLE, strlen(LAYERS_VARIABLE)))
            continue;
        session_warn(session,
                     error_hint(error_new(ERROR_FAILED,
                                          "no OpenCL work was recorded through %s, as that loader "
                                          "has no layers",
                                          path),
                                "put ocl-icd 2.3 or later, or a Khronos loader of 2021 or later, "
                                "first in LD_LIBRARY_PATH; the drivers stay the same"));
    }
}

/* The library is preloaded too, as stacks need it to be there from the start. As the first layer it
 * lies next to the drivers, so the user's layers see only what the program does. */
struct error *opencl_source_open(struct session *session, struct target *target,
                                 struct source **out) {
    AUTO(free) char *path = NULL;
    TRY(library_place_for_each_platform(OPENCL_LIBRARY, embedded_opencl, &path));
    TRY(gpu_source_open(session, target,
                        (struct gpu_library){"OpenCL",
                                             "Queue",
                                             {OPENCL_LIBRARY, OPENCL_VARIABLE, embedded_opencl},
                                             {session, .stopped = warn_of_old_loaders}},
                        out));
    const char *others = getenv(LAYERS_VARIABLE) ?: "";
    AUTO(free) char *layers = string_format("%s%s%s", path, *others ? ":" : "", others);
    target_set_variable(target, LAYERS_VARIABLE, layers);
    return NULL;
}
