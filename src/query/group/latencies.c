#include "query/group/latencies.h"

void latency_add(struct latency *latency, const struct profile_samples *samples, size_t sample) {
    uint64_t count = sample_event_count(samples, sample);
    if (count == 0 || sample_id(samples, sample, DIMENSION_IO_CALL) == IO_CALL_UNHOOKED)
        return;
    latency->count += count;
    latency->total_ns += MAX(sample_span_ns(samples, sample), sample_duration_ns(samples, sample));
    latency->longest_ns = MAX(latency->longest_ns, sample_longest_ns(samples, sample));
}

void latency_add_columns(struct table *table, enum column_role role) {
    static const char *const titles[][2] = {{"Mean Latency", "Mean"},
                                            {"Longest Latency", "Longest"}};
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        struct column *column = table_add_column(table, role, UNIT_LATENCY, titles[i][0]);
        column->short_title = titles[i][1];
        column->is_minor = true;
    }
}

struct value *latency_fill(const struct latency *latency, struct value *cells) {
    if (latency->count > 0) {
        cells[0] = value_integer(UNIT_LATENCY, latency->total_ns / latency->count);
        cells[1] = value_integer(UNIT_LATENCY, latency->longest_ns);
    }
    return cells + 2;
}

void latencies_init(struct latencies *latencies, struct groups *groups, const struct paths *paths,
                    const struct query *query) {
    const struct profile_samples *samples = &groups->profile->samples;
    *latencies = (struct latencies){0};
    if (groups->dimensions &
        (DIMENSION_BIT(DIMENSION_OPEN_FILE) | DIMENSION_BIT(DIMENSION_IO_CALL)))
        for (size_t i = 0; i < query->metric_count; i++)
            latencies->is_shown |=
                query->metrics[i].id == METRIC_IO_TIME && query->metrics[i].unit != UNIT_NONE;
    for (size_t i = 0; latencies->is_shown && i < samples->count; i++) {
        if (!sample_is_among(samples, i, ACTIVITIES_OF_IO) || sample_event_count(samples, i) == 0)
            continue;
        const uint32_t *ids = sample_ids(samples, i);
        uint32_t group =
            groups_add(groups, paths, paths_innermost_frame(paths, ids[DIMENSION_STACK]), ids);
        if (group >= latencies->of_group.count)
            vector_resize(&latencies->of_group, group + 1);
        latency_add(&latencies->of_group.items[group], samples, i);
        latencies->has_unhooked |= ids[DIMENSION_IO_CALL] == IO_CALL_UNHOOKED;
    }
}

void latencies_deinit(struct latencies *latencies) { vector_deinit(&latencies->of_group); }

void latencies_add_columns(const struct latencies *latencies, struct table *table) {
    if (latencies->is_shown)
        latency_add_columns(table, COLUMN_METRIC);
    if (latencies->has_unhooked)
        table->note = "Unhooked calls, such as the loader's, were counted but not timed.";
}

struct value *latencies_fill(const struct latencies *latencies, uint32_t group,
                             struct value *cells) {
    if (!latencies->is_shown)
        return cells;
    return latency_fill(group < latencies->of_group.count ? &latencies->of_group.items[group]
                                                          : &(struct latency){0},
                        cells);
}
