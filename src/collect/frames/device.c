#include "collect/frames/device.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/vector.h"

void device_deinit(struct frame_device *device) {
    map_deinit(&device->queues);
    free(device->works);
}

uint64_t device_add_work(struct frame_device *device, const struct frames_work *work) {
    /* Longer than it can have been, as when the device's clock was reset in the middle. */
    uint64_t room_ns = work->latest_ns - MIN(work->earliest_ns, work->latest_ns);
    if (work->duration_ns > room_ns + room_ns / 100 + NS_PER_MS)
        return 0;
    uint64_t end_ns = work->device_begin_ns + work->duration_ns;
    device->works = device->works ?: NEW_ARRAY(struct device_work, DEVICE_WORK_LIMIT);
    device->works[work->number % DEVICE_WORK_LIMIT] =
        (struct device_work){work->number, work->device_begin_ns, end_ns};
    return gpu_clock_convert(&device->clock, &(struct gpu_times){.launch_ns = work->earliest_ns,
                                                                 .seen_ns = work->latest_ns,
                                                                 .begin_ns = work->device_begin_ns,
                                                                 .end_ns = end_ns});
}

static int compare_works(const void *left, const void *right) {
    const struct device_work *a = left, *b = right;
    return COMPARE(a->begin_ns, b->begin_ns);
}

bool device_busy_ns(const struct frame_device *device, uint64_t after, uint64_t last,
                    uint64_t *out) {
    if (last - after > DEVICE_WORK_LIMIT || (last != after && !device->works))
        return false;
    AUTO(vector) VECTOR(struct device_work) works = {0};
    for (uint64_t number = last; number != after; number--) {
        if (device->works[number % DEVICE_WORK_LIMIT].number != number)
            return false;
        vector_push(&works, device->works[number % DEVICE_WORK_LIMIT]);
    }
    vector_sort(&works, compare_works);
    uint64_t covered_ns = *out = 0;
    vector_each (work, &works) {
        uint64_t from_ns = MAX(work->begin_ns, covered_ns);
        covered_ns = MAX(work->end_ns, from_ns);
        *out += covered_ns - from_ns;
    }
    return true;
}
