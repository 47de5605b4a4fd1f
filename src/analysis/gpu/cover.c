#include "analysis/gpu/cover.h"

void cover_deinit(struct cover *cover) { vector_deinit(&cover->ranges); }

void cover_add(struct cover *cover, uint64_t begin_ns, uint64_t end_ns) {
    if (begin_ns < end_ns)
        vector_push(&cover->ranges, (struct time_range){begin_ns, end_ns});
}

void cover_join(struct cover *cover) {
    vector_sort(&cover->ranges, time_range_compare);
    struct time_range *ranges = cover->ranges.items;
    size_t count = 0;
    vector_each (range, &cover->ranges)
        if (count > 0 && range->begin_ns <= ranges[count - 1].end_ns)
            ranges[count - 1].end_ns = MAX(ranges[count - 1].end_ns, range->end_ns);
        else
            ranges[count++] = *range;
    cover->ranges.count = count;
}

uint64_t cover_length_ns(const struct cover *cover, const struct filter *filter,
                         const struct profile *profile) {
    uint64_t total_ns = 0;
    vector_each (range, &cover->ranges)
        total_ns += filter_unpaused_ns(filter, profile, MAX(range->begin_ns, profile->begin_ns),
                                       MIN(range->end_ns, profile->elapsed_ns));
    return total_ns;
}

uint64_t cover_overlap_ns(const struct cover *cover, struct time_range range) {
    const struct time_range *ranges = cover->ranges.items;
    size_t first = 0;
    for (size_t end = cover->ranges.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (ranges[middle].end_ns <= range.begin_ns)
            first = middle + 1;
        else
            end = middle;
    }
    uint64_t total_ns = 0;
    for (size_t i = first; i < cover->ranges.count && ranges[i].begin_ns < range.end_ns; i++)
        total_ns += MIN(ranges[i].end_ns, range.end_ns) - MAX(ranges[i].begin_ns, range.begin_ns);
    return total_ns;
}
