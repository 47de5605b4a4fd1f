/* The summary's account of the machine's memory and network, from their gauges. */
#include "analysis/summary/section.h"
#include "trace/property.h"

struct error *section_system_memory(struct findings *findings, struct summary *summary) {
    static const struct {
        const char *gauge, *title;
        enum unit unit;
        enum { MEAN, PEAK, TOTAL } aspect;
        bool is_reported; /* by every kernel, even if it has no gauge for being 0 */
    } lines[] = {
        {GAUGE_USED_MEMORY, "Mean Used Memory", UNIT_BYTES, MEAN},
        {GAUGE_USED_MEMORY, "Peak Used Memory", UNIT_BYTES, PEAK},
        {GAUGE_CACHED_MEMORY, GAUGE_CACHED_MEMORY, UNIT_BYTES, MEAN},
        {GAUGE_USED_SWAP, "Peak Used Swap", UNIT_BYTES, PEAK, true},
        {GAUGE_SWAPPING, "Swapped Bytes", UNIT_BYTES, TOTAL},
        {GAUGE_MAJOR_FAULTS, GAUGE_MAJOR_FAULTS, UNIT_PER_S, MEAN},
        {GAUGE_MEMORY_KILLS, GAUGE_MEMORY_KILLS, UNIT_NUMBER, TOTAL},
        {GAUGE_MEMORY_PRESSURE, GAUGE_MEMORY_PRESSURE, UNIT_PERCENT, MEAN},
    };
    const struct system_digest *digest = findings_system(findings);
    uint64_t size = profile_property_number(findings->profile, PROPERTY_MEMORY_SIZE);
    if (size == 0 || system_level(digest, GAUGE_SYSTEM_DOMAIN, GAUGE_USED_MEMORY).seconds == 0)
        return NULL;
    summary_add_metric(summary, 0, "Machine Memory", value_integer(UNIT_BYTES, size));
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct counter_level level = system_level(digest, GAUGE_SYSTEM_DOMAIN, lines[i].gauge);
        const double aspects[] = {
            [MEAN] = level_mean(level), [PEAK] = level.maximum, [TOTAL] = level.area};
        if (level.seconds > 0 || lines[i].is_reported)
            summary_add_metric(summary, 1, lines[i].title,
                               counter_value(lines[i].unit, aspects[lines[i].aspect]));
    }
    return NULL;
}

struct error *section_network(struct findings *findings, struct summary *summary) {
    static const struct column columns[] = {
        {COLUMN_KEY, UNIT_TEXT, "Interface"},
        {COLUMN_METRIC, UNIT_BYTES, "Received"},
        {COLUMN_METRIC, UNIT_BYTES, "Sent"},
        {COLUMN_METRIC, UNIT_BYTES_PER_S, "Peak Receive Rate", "Peak In"},
        {COLUMN_METRIC, UNIT_BYTES_PER_S, "Peak Send Rate", "Peak Out"},
    };
    const struct system_digest *digest = findings_system(findings);
    struct table *table = NULL;
    for (size_t index = 0;;) {
        struct system_device in = system_next_device(digest, GAUGE_NETWORK_DOMAIN, GAUGE_NETWORK_IN,
                                                     &index, &summary->arena);
        if (!in.name)
            return NULL;
        struct counter_level out =
            system_level(digest, GAUGE_NETWORK_DOMAIN,
                         arena_format(&summary->arena, "%s" GAUGE_NETWORK_OUT, in.name));
        if (in.level.area + out.area == 0)
            continue;
        table =
            table
                ?: system_add_table(summary, "Busy Network Interfaces", columns, COUNT_OF(columns));
        struct value cells[] = {
            value_text(in.name),
            counter_value(UNIT_BYTES, in.level.area),
            counter_value(UNIT_BYTES, out.area),
            counter_value(UNIT_BYTES_PER_S, in.level.maximum),
            counter_value(UNIT_BYTES_PER_S, out.maximum),
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
}
