#include "collect/meters/series.h"

#include "base/memory.h"
#include "collect/annotate.h"
#include "trace/property.h"

#include <math.h>

uint32_t series_topic(struct series_set *set, const char *device, const char *name,
                      enum reading_unit unit) {
    AUTO(free) char *domain = string_format(GAUGE_GPU_DOMAIN "%s", device);
    return annotate_gauge(set->recorder, domain, name, unit);
}

static void write_at(struct series_set *set, const struct series_level *level, uint64_t clock_ns) {
    annotate_reading(set->recorder, level->topic, (struct owner){.process = level->process},
                     clock_ns, level->value);
}

void series_add(struct series_set *set, struct series_level level) {
    uint64_t key = map_pair(level.topic, level.process);
    struct series_level *last = map_get_pointer(&set->series, key);
    level.begin_ns = MAX(level.begin_ns, last ? last->end_ns : set->recorder->origin_ns);
    if (level.end_ns <= level.begin_ns || !isfinite(level.value) || level.value < 0)
        return;
    /* An idle device takes no room. A busy one keeps the bounds of its samples. */
    if (!last || level.value != last->value || (level.value != 0 && level.value != 100))
        write_at(set, &level, level.begin_ns);
    if (!last)
        map_put_pointer(&set->series, key, last = NEW(struct series_level));
    *last = level;
}

void series_expire(struct series_set *set, uint64_t clock_ns) {
    map_each (entry, &set->series) {
        struct series_level *last = entry->pointer;
        if (!last->process || last->end_ns >= clock_ns || last->value == 0)
            continue;
        last->value = 0;
        write_at(set, last, last->end_ns++);
    }
}

void series_finish(struct series_set *set) {
    map_each (entry, &set->series) {
        const struct series_level *last = entry->pointer;
        write_at(set, last, last->end_ns);
    }
}

void series_deinit(struct series_set *set) {
    map_each (entry, &set->series)
        free(entry->pointer);
    map_deinit(&set->series);
}
