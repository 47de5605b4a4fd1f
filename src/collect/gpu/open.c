#include "collect/gpu/open.h"

#include "base/macros.h"
#include "collect/agent/obstacle.h"
#include "collect/frames/source.h"
#include "collect/gpu/cuda.h"
#include "collect/gpu/opencl.h"
#include "collect/meters/drm.h"
#include "collect/meters/vendors.h"

static const struct {
    const char *name;
    /* For a launched target. It may leave `out` NULL where it has nothing to do. */
    struct error *(*open)(struct session *session, struct target *target, struct source **out);
} apis[] = {
    {"OpenCL", opencl_source_open},
    {"CUDA", cuda_source_open},
    {"graphics", frames_source_open},
};

static struct error *find_obstacle(const struct target *target, bool allows_agent) {
    if (target->kind != TARGET_LAUNCHED)
        return error_hint(error_new(ERROR_FAILED, "it was running already"),
                          "launch it with `attune collect gpu-offload -- PROGRAM`");
    if (!allows_agent)
        return error_hint(error_new(ERROR_FAILED, "-no-agent forbids them"),
                          "leave that option out");
    return NULL;
}

void gpu_open_sources(struct collection *collection, bool allows_agent) {
    struct session *session = &collection->session;
    struct target *target = &collection->target;
    struct error *refusal = find_obstacle(target, allows_agent);
    struct error *obstacle = refusal ?: obstacle_to_preloading(target->program, target->directory);
    if (obstacle)
        session_warn(session,
                     error_wrap(obstacle, "the target has no hooks to record its GPU work with"));
    for (size_t i = 0; !refusal && i < COUNT_OF(apis); i++) {
        struct source *source = NULL;
        struct error *error = apis[i].open(session, target, &source);
        if (error)
            session_warn(session, error_wrap(error, "%s is not recorded", apis[i].name));
        else if (source)
            vector_push(&collection->sources, source);
    }
}

void gpu_open_meters(struct collection *collection) {
    vector_push(&collection->sources, drm_source_new(&collection->session));
    vector_push(&collection->sources, vendors_source_open(&collection->session));
}
