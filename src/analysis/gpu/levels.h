/* What the gauges of GPUs say of a run: engines, memory, and counters by device and by kernel. */
#pragma once

#include "query/query.h"

enum gpu_figure {
    GPU_ACTIVE,
    GPU_STALLED,
    GPU_IDLE,
    GPU_READS,
    GPU_WRITES,
    GPU_MISSES,
    GPU_FIGURE_COUNT,
};

/* An engine or a region of memory. */
struct gpu_part {
    const char *device, *name;
    double mean, peak;
    bool is_targets; /* rather than of all programs */
};

struct gpu_figures {
    const char *device, *kernel;    /* the latter is NULL for the whole device */
    double means[GPU_FIGURE_COUNT]; /* NAN where there is no counter */
    double seconds;                 /* that were measured */
    uint64_t total_ns;              /* of the kernel */
};

struct gpu_levels {
    VECTOR(struct gpu_part) engines, regions;
    VECTOR(struct gpu_figures) devices, kernels; /* the longest kernel first */
};

/* Names are made in `arena`. */
struct gpu_levels gpu_levels_of(const struct profile *profile, const struct query *query,
                                struct arena *arena);
void gpu_levels_deinit(struct gpu_levels *levels);
DEFINE_AUTO_DEINIT(gpu_levels)
