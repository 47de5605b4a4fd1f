/* Yields the samples that a filter keeps: as a copy, cut to its ranges of time, or as a mask. */
#include "base/memory.h"
#include "base/parallel.h"
#include "query/filter/spans.h"
#include "query/query.h"

static bool reaches_into(const struct profile_samples *samples, size_t sample,
                         struct time_range span, struct time_range range) {
    return span.begin_ns < range.end_ns && span.end_ns > range.begin_ns &&
           (span_ends_in(span, range) || !sample_is_on_cpu(samples, sample) ||
            span_weight_in(span, sample_weight_ns(samples, sample), range) > 0);
}

/* A part that lacks the sample's own moment is time alone, so that counts add up over ranges. */
static void cut_part(struct profile_samples *parts, size_t part, struct time_range span,
                     struct time_range range) {
    if (sample_is_wait(parts, part)) {
        profile_samples_cut_wait(parts, part, range);
        return;
    }
    if (sample_is_operation(parts, part)) {
        profile_samples_cut_operation(parts, part, range);
        return;
    }
    if (sample_time_ns(parts, part) != MIN(span.end_ns, range.end_ns))
        sample_set_time_ns(parts, part, MIN(span.end_ns, range.end_ns));
    if (span.begin_ns >= range.begin_ns && span.end_ns <= range.end_ns)
        return;
    sample_set_weight_ns(parts, part, span_weight_in(span, sample_weight_ns(parts, part), range));
    if (!span_ends_in(span, range)) {
        sample_set_event_count(parts, part, 0);
        sample_set_id(parts, part, DIMENSION_EVENT, 0);
    }
}

struct cutter {
    const struct profile_samples *samples;
    const struct time_range *spans; /* by sample */
    const struct filter *filter;
};

/* A sample comes once for each range that it reaches into. */
static void find_origins(void *context, size_t first, size_t end, id_vector *out) {
    const struct cutter cutter = *(const struct cutter *)context;
    const struct time_range *ranges = cutter.filter->ranges;
    size_t range_count = cutter.filter->range_count;
    for (size_t i = first; i < end; i++)
        for (size_t range = 0; range < range_count; range++)
            if (reaches_into(cutter.samples, i, cutter.spans[i], ranges[range]))
                vector_push(out, i);
}

/* The parts of all samples that lie in the ranges. `origins` gets the sample of each. */
static struct profile_samples cut_to_ranges(const struct profile *profile,
                                            const struct filter *filter, id_vector *origins) {
    const struct time_range *spans = spans_of_run(profile), *range = NULL;
    const struct profile_samples *samples = &profile->samples;
    *origins =
        profile_samples_find(samples, find_origins, &(struct cutter){samples, spans, filter});
    struct profile view = *profile;
    view.samples = profile_samples_select(samples, origins);
    for (size_t i = 0; i < origins->count; i++) {
        uint32_t origin = origins->items[i];
        range = i > 0 && origin == origins->items[i - 1] ? range + 1 : filter->ranges;
        while (filter->range_count > 1 && !reaches_into(samples, origin, spans[origin], *range))
            range++;
        cut_part(&view.samples, i, spans[origin], *range);
    }
    /* A wait may lie on the path with one end alone. */
    if (profile->critical_path.segments.count > 0)
        critical_path_charge(&view);
    return view.samples;
}

struct sifting {
    const bool *passes;
    const uint32_t *origins; /* or NULL, where each sample is its own */
};

static void find_passing(void *context, size_t first, size_t end, id_vector *out) {
    const struct sifting sifting = *(const struct sifting *)context;
    vector_reserve(out, end - first);
    uint32_t *next = out->items;
    for (size_t i = first; i < end; i++) {
        *next = i; /* without a branch, which could not be predicted */
        next += sifting.passes[sifting.origins ? sifting.origins[i] : i];
    }
    out->count = next - out->items;
}

id_vector filter_list(const struct profile_samples *samples, const bool *passes) {
    return profile_samples_find(samples, find_passing, &(struct sifting){passes});
}

struct profile_samples filter_select_among(const struct profile *profile, const struct query *query,
                                           const bool *passes) {
    const struct filter *filter = &query->filter;
    AUTO(vector) id_vector origins = {0};
    struct profile_samples parts = {0};
    if (filter->range_count > 0) {
        parts = cut_to_ranges(profile, filter, &origins);
        if (filter->condition_count == 0)
            return parts;
    }
    const struct profile_samples *from = filter->range_count > 0 ? &parts : &profile->samples;
    AUTO(vector) id_vector indexes =
        profile_samples_find(from, find_passing, &(struct sifting){passes, origins.items});
    struct profile_samples kept = profile_samples_select(from, &indexes);
    profile_samples_deinit(&parts);
    return kept;
}

struct profile_samples filter_select(const struct profile *profile, const struct query *query) {
    AUTO(free) bool *passes = filter_judge(profile, query);
    return filter_select_among(profile, query, passes);
}

struct masking {
    struct packed activities, mask;
    const bool *passes;
    _Atomic size_t kept_count;
};

static void mask_stretch(void *context, size_t first, size_t end) {
    struct masking *masking = context;
    const struct packed activities = masking->activities;
    const bool *passes = masking->passes;
    uint8_t *mask = masking->mask.bytes;
    size_t kept_count = 0;
    for (size_t i = first; i < end; i++) { /* that is the highest, which spares a branch */
        mask[i] = MAX(packed_get(&activities, i), !passes[i] * (uint64_t)ACTIVITY_MASKED);
        kept_count += passes[i];
    }
    masking->kept_count += kept_count;
}

size_t filter_mask(const struct profile_samples *samples, const bool *passes, struct packed *out) {
    struct masking masking = {samples->ids[DIMENSION_ACTIVITY], .passes = passes};
    packed_reserve(&masking.mask, samples->count);
    packed_admit(&masking.mask, ACTIVITY_MASKED);
    parallel_stretches(samples->count, mask_stretch, &masking);
    *out = masking.mask;
    return masking.kept_count;
}
