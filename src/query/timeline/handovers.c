#include "query/timeline/handovers.h"

#include "base/memory.h"

enum { LONGEST_GAP_NS = 100000, OUTLINE_BIN_COUNT = 8 };

static uint64_t begin_ns(const struct record_wait *wait) {
    return wait->end_ns - MIN(wait->duration_ns, wait->end_ns);
}

bool wait_goes_on(const struct profile *profile, size_t wait) {
    if (wait == 0 || wait >= profile->waits.count)
        return false;
    const struct record_wait *part = &profile->waits.items[wait], *before = part - 1;
    return part->count == 0 && !part->span_ns && !before->span_ns &&
           part->thread == before->thread && part->state == before->state &&
           part->sync_object == before->sync_object &&
           begin_ns(part) <= before->end_ns + LONGEST_GAP_NS;
}

struct whole_wait wait_join_parts(const struct profile *profile, size_t wait) {
    size_t first = wait, last = wait;
    while (wait_goes_on(profile, first))
        first--;
    while (wait_goes_on(profile, last + 1))
        last++;
    const struct record_wait *waits = profile->waits.items;
    return (struct whole_wait){{begin_ns(&waits[first]), waits[last].end_ns}, &waits[last]};
}

static uint64_t length_ns(const struct critical_segment *segment) {
    return segment->end_ns - segment->begin_ns;
}

/* `times_ns` is by thread, and all 0 before and after. */
static uint32_t busiest_thread(const struct critical_segment *first,
                               const struct critical_segment *end, uint64_t *times_ns) {
    uint32_t busiest = first->thread;
    for (const struct critical_segment *segment = first; segment < end; segment++) {
        times_ns[segment->thread] += length_ns(segment);
        if (times_ns[segment->thread] > times_ns[busiest])
            busiest = segment->thread;
    }
    for (const struct critical_segment *segment = first; segment < end; segment++)
        times_ns[segment->thread] = 0;
    return busiest;
}

void critical_path_outline(const struct profile *profile, struct bins bins, segment_vector *out) {
    const struct critical_segment *segments = profile->critical_path.segments.items;
    size_t count = profile->critical_path.segments.count;
    uint64_t reach_ns = OUTLINE_BIN_COUNT * (bins_length_ns(bins) / bins.count);
    AUTO(free) uint64_t *times_ns = NEW_ARRAY(uint64_t, profile->threads.count);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        if (segments[first].begin_ns >= bins.range.end_ns)
            break;
        if (segments[first].end_ns <= bins.range.begin_ns)
            continue;
        while (end < count && segments[end].end_ns - segments[first].begin_ns <= reach_ns)
            end++;
        uint32_t thread = busiest_thread(&segments[first], &segments[end], times_ns);
        if (out->count == 0 || vector_last(out)->thread != thread)
            vector_push(out, (struct critical_segment){thread, segments[first].begin_ns});
        vector_last(out)->end_ns = segments[end - 1].end_ns;
    }
}
