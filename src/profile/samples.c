/* The columns of samples. */
#include "base/memory.h"
#include "profile/profile.h"

size_t profile_samples_add(struct profile_samples *samples) {
    if (samples->count < samples->capacity)
        return samples->count++;
    size_t capacity = samples->capacity = MAX(2 * samples->capacity, 1024);
    for (size_t i = 0; i < DIMENSION_COUNT; i++)
        samples->ids[i] = memory_resize(samples->ids[i], capacity, sizeof(uint32_t));
    samples->time_ns = memory_resize(samples->time_ns, capacity, sizeof(uint64_t));
    samples->weight_ns = memory_resize(samples->weight_ns, capacity, sizeof(uint64_t));
    samples->event_count = memory_resize(samples->event_count, capacity, sizeof(uint64_t));
    return samples->count++;
}

size_t profile_samples_copy(struct profile_samples *samples, const struct profile_samples *from,
                            size_t sample) {
    size_t copy = profile_samples_add(samples);
    for (size_t i = 0; i < DIMENSION_COUNT; i++)
        samples->ids[i][copy] = from->ids[i][sample];
    samples->time_ns[copy] = from->time_ns[sample];
    samples->weight_ns[copy] = from->weight_ns[sample];
    samples->event_count[copy] = from->event_count[sample];
    return copy;
}

void profile_samples_deinit(struct profile_samples *samples) {
    for (size_t i = 0; i < DIMENSION_COUNT; i++)
        free(samples->ids[i]);
    free(samples->time_ns);
    free(samples->weight_ns);
    free(samples->event_count);
}
