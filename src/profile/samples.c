/* The columns of samples. */
#include "base/memory.h"
#include "profile/profile.h"

#define RESIZE(column)                                                                             \
    ((column) = memory_resize_sparse(column, samples->capacity * sizeof *(column),                 \
                                     capacity * sizeof *(column)))

static void set_capacity(struct profile_samples *samples, size_t capacity) {
    for (size_t i = 0; i < DIMENSION_COUNT; i++)
        RESIZE(samples->ids[i]);
    RESIZE(samples->wait);
    RESIZE(samples->time_ns);
    RESIZE(samples->weight_ns);
    RESIZE(samples->off_cpu_ns);
    RESIZE(samples->span_ns);
    RESIZE(samples->event_count);
    RESIZE(samples->critical_ns);
    samples->capacity = capacity;
}

size_t profile_samples_add(struct profile_samples *samples) {
    if (samples->count == samples->capacity)
        set_capacity(samples, MAX(2 * samples->capacity, 1024));
    return samples->count++;
}

size_t profile_samples_copy(struct profile_samples *samples, const struct profile_samples *from,
                            size_t sample) {
    size_t copy = profile_samples_add(samples);
    for (size_t i = 0; i < DIMENSION_COUNT; i++)
        if (from->ids[i][sample])
            samples->ids[i][copy] = from->ids[i][sample];
    if (from->wait[sample])
        samples->wait[copy] = from->wait[sample];
    samples->time_ns[copy] = from->time_ns[sample];
    samples->weight_ns[copy] = from->weight_ns[sample];
    if (from->off_cpu_ns[sample])
        samples->off_cpu_ns[copy] = from->off_cpu_ns[sample];
    if (from->span_ns[sample])
        samples->span_ns[copy] = from->span_ns[sample];
    samples->event_count[copy] = from->event_count[sample];
    if (from->critical_ns[sample])
        samples->critical_ns[copy] = from->critical_ns[sample];
    return copy;
}

void profile_samples_cut_wait(struct profile_samples *samples, size_t sample,
                              struct time_range range) {
    struct time_range span = sample_wait_span(samples, sample);
    samples->time_ns[sample] = MIN(span.end_ns, range.end_ns);
    samples->off_cpu_ns[sample] = span_weight_in(span, samples->off_cpu_ns[sample], range);
    if (samples->span_ns[sample]) {
        samples->span_ns[sample] = samples->time_ns[sample] - MAX(span.begin_ns, range.begin_ns);
        samples->event_count[sample] = span_weight_in(span, samples->event_count[sample], range);
    } else if (!span_ends_in(span, range)) {
        samples->event_count[sample] = 0;
    }
}

void profile_samples_deinit(struct profile_samples *samples) { set_capacity(samples, 0); }
