#include "collect/gpu/clock.h"

#include "base/clock.h"
#include "base/macros.h"

#include <math.h>

#define CLOSE_NS (NS_PER_MS / 10)
#define DRIFT_BASE_NS NS_PER_S
#define LARGEST_DRIFT 0.01 /* more than this is a clock that was set, or stood still */

static int64_t difference(uint64_t a, uint64_t b) { return (int64_t)(a - b); }

static uint64_t offset_at(const struct gpu_clock *clock, uint64_t device_ns) {
    double since_ns = (double)difference(device_ns, clock->latest.device_ns);
    return clock->latest.offset_ns + (uint64_t)(int64_t)(clock->drift * since_ns);
}

static void learn_drift(struct gpu_clock *clock) {
    struct gpu_clock_point latest = clock->latest;
    int64_t base_ns = difference(latest.device_ns, clock->anchor.device_ns);
    if (clock->has_anchor && base_ns >= 0 && base_ns < (int64_t)DRIFT_BASE_NS)
        return;
    double drift = (double)difference(latest.offset_ns, clock->anchor.offset_ns) / (double)base_ns;
    if (clock->has_anchor && fabs(drift) <= LARGEST_DRIFT)
        clock->drift = drift;
    else
        *clock = (struct gpu_clock){true, true, latest, latest};
}

static void observe(struct gpu_clock *clock, const struct gpu_times *times) {
    uint64_t device_ns = times->queued_ns ?: times->begin_ns;
    uint64_t least = times->launch_ns - device_ns;
    uint64_t most =
        times->queued_ns ? times->return_ns - device_ns : times->seen_ns - times->end_ns;
    uint64_t offset = clock->is_set ? offset_at(clock, device_ns) : least;
    offset = difference(offset, most) > 0 ? most : offset;
    offset = difference(offset, least) < 0 ? least : offset;
    clock->is_set = true;
    clock->latest = (struct gpu_clock_point){device_ns, offset};
    if (most - least <= CLOSE_NS)
        learn_drift(clock);
}

uint64_t gpu_clock_convert(struct gpu_clock *clock, const struct gpu_times *times) {
    if (times->launch_ns)
        observe(clock, times);
    uint64_t begin_ns = times->begin_ns + offset_at(clock, times->begin_ns);
    uint64_t last_ns = times->seen_ns - MIN(times->end_ns - times->begin_ns, times->seen_ns);
    return clock->is_set ? MIN(MAX(begin_ns, times->launch_ns), last_ns) : last_ns;
}
