/* The summary's table of the machine's disks, from their gauges. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"
#include "trace/property.h"

struct level {
    double area; /* the level times seconds */
    double seconds, peak;
};

static struct level level_of(const struct findings *findings,
                             const struct profile_counter *counter) {
    struct level level = {0};
    for (size_t i = 0; i + 1 < counter->readings.count; i++) {
        const struct profile_reading *reading = &counter->readings.items[i];
        double seconds = (double)filter_unpaused_ns(&findings->query->filter, findings->profile,
                                                    reading->time_ns, reading[1].time_ns) /
                         NS_PER_S;
        level.area += reading->value * seconds;
        level.seconds += seconds;
        if (seconds > 0)
            level.peak = fmax(level.peak, reading->value);
    }
    return level;
}

/* "" unless it is a disk's. */
static const char *gauge_name(const struct profile *profile,
                              const struct profile_counter *counter) {
    const struct profile_topic *topic = &profile->timed.topics.items[counter->topic];
    return topic->unit && strcmp(profile_string(profile, topic->domain), GAUGE_DISK_DOMAIN) == 0
               ? profile_string(profile, topic->name)
               : "";
}

static struct level find_level(const struct findings *findings, const char *disk,
                               const char *ending) {
    AUTO(free) char *wanted = string_format("%s%s", disk, ending);
    vector_each (counter, &findings->profile->timed.counters)
        if (strcmp(gauge_name(findings->profile, counter), wanted) == 0)
            return level_of(findings, counter);
    return (struct level){0};
}

static struct table *add_table(struct summary *summary) {
    static const struct column columns[] = {
        {COLUMN_KEY, UNIT_TEXT, "Disk"},
        {COLUMN_METRIC, UNIT_BYTES, "Disk Read", "Read"},
        {COLUMN_METRIC, UNIT_BYTES, "Disk Written", "Written"},
        {COLUMN_METRIC, UNIT_BYTES_PER_S, "Peak Read Rate", "Peak Read"},
        {COLUMN_METRIC, UNIT_BYTES_PER_S, "Peak Write Rate", "Peak Write"},
        {COLUMN_METRIC, UNIT_RATIO, "Mean Queue Depth", "Queue"},
        {COLUMN_DETAIL, UNIT_RATIO, "Peak Queue Depth", "Peak Queue"},
    };
    struct table *table = summary_add_table(summary, 0, "Disks of the Whole Machine");
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++)
        *table_add_column(table, column->role, column->unit, column->title) = *column;
    return table;
}

static uint64_t whole(double amount) { return amount > 0 && amount < 0x1p63 ? llround(amount) : 0; }

struct error *section_disks(struct findings *findings, struct summary *summary) {
    struct table *table = NULL;
    vector_each (counter, &findings->profile->timed.counters) {
        const char *name = gauge_name(findings->profile, counter);
        size_t length = strcspn(name, " ");
        if (strcmp(name + length, GAUGE_DISK_QUEUE) != 0)
            continue;
        const char *disk = arena_format(&summary->arena, "%.*s", (int)length, name);
        struct level read = find_level(findings, disk, GAUGE_DISK_READ);
        struct level written = find_level(findings, disk, GAUGE_DISK_WRITE);
        struct level queue = level_of(findings, counter);
        if (queue.seconds == 0 || read.area + written.area + queue.area == 0)
            continue;
        table = table ?: add_table(summary);
        struct value cells[] = {
            value_text(disk),
            value_integer(UNIT_BYTES, whole(read.area)),
            value_integer(UNIT_BYTES, whole(written.area)),
            value_integer(UNIT_BYTES_PER_S, whole(read.peak)),
            value_integer(UNIT_BYTES_PER_S, whole(written.peak)),
            value_real(UNIT_RATIO, queue.area / queue.seconds),
            value_real(UNIT_RATIO, queue.peak),
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
    return NULL;
}
