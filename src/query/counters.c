#include "query/counters.h"

#include "base/clock.h"
#include "base/text.h"
#include "trace/property.h"

#include <math.h>

enum { MOST_COLUMNS = 32 };

bool counter_is_total(const struct profile *profile, const struct profile_counter *counter) {
    return profile->timed.topics.items[counter->topic].kind == TOPIC_COUNTER;
}

id_vector counter_layers(const struct profile *profile, const struct profile_counter *counter) {
    const struct profile_topic *topics = profile->timed.topics.items;
    id_vector layers = {0};
    if (topics[counter->topic].unit != READING_SHARE)
        return layers;
    vector_each (other, &profile->timed.counters)
        if (topics[other->topic].unit == READING_SHARE &&
            topics[other->topic].domain == topics[counter->topic].domain)
            vector_push(&layers, other - profile->timed.counters.items);
    return layers;
}

enum unit counter_unit(const struct profile *profile, const struct profile_counter *counter) {
    static const enum unit units[READING_UNIT_COUNT] = {
        [READING_UNKNOWN] = UNIT_REAL,
        [READING_BYTES] = UNIT_BYTES,
        [READING_BYTES_PER_S] = UNIT_BYTES_PER_S,
        [READING_NUMBER] = UNIT_RATIO,
        [READING_WATTS] = UNIT_WATTS,
        [READING_HERTZ] = UNIT_HERTZ,
        [READING_PERCENT] = UNIT_PERCENT,
        [READING_SHARE] = UNIT_PERCENT,
        [READING_PER_S] = UNIT_PER_S,
    };
    uint32_t unit = profile->timed.topics.items[counter->topic].unit;
    return counter_is_total(profile, counter) || unit >= READING_UNIT_COUNT ? UNIT_REAL
                                                                            : units[unit];
}

static bool holds_means(const struct profile *profile, const struct profile_counter *counter) {
    return counter_unit(profile, counter) != UNIT_REAL &&
           profile->timed.topics.items[counter->topic].unit >= READING_WATTS;
}

static void add_step(struct counter_digest *digest, const struct profile_reading *to,
                     const struct sieve *sieve, struct time_range range) {
    const struct profile_reading *from = to - 1;
    double step = to->value >= from->value ? to->value - from->value : to->value;
    uint64_t part_ns = filter_overlap_ns(sieve->filter, MAX(from->time_ns, range.begin_ns),
                                         MIN(to->time_ns, range.end_ns));
    digest->covered_ns += part_ns;
    if (to->time_ns > from->time_ns)
        digest->increase += step * ((double)part_ns / (double)(to->time_ns - from->time_ns));
    else if (sieve_has_moment(sieve, to->time_ns))
        digest->increase += step;
}

struct counter_digest counter_digest(const struct profile_counter *counter,
                                     const struct sieve *sieve, struct time_range range) {
    size_t first = counter_readings_before(counter, range.begin_ns);
    const struct profile_reading *readings = counter->readings.items;
    struct counter_digest digest = {.earlier = first > 0 ? &readings[first - 1] : NULL};
    digest.last = digest.earlier;
    double sum = 0;
    for (size_t i = first; i < counter->readings.count; i++) {
        if (i > 0)
            add_step(&digest, &readings[i], sieve, range);
        if (readings[i].time_ns >= range.end_ns)
            break;
        digest.last = &readings[i];
        if (!sieve_has_moment(sieve, readings[i].time_ns))
            continue;
        double value = readings[i].value;
        digest.minimum = digest.count > 0 ? MIN(digest.minimum, value) : value;
        digest.maximum = digest.count > 0 ? MAX(digest.maximum, value) : value;
        sum += value;
        digest.mean = sum / (double)++digest.count;
    }
    return digest;
}

struct value counter_rate(const struct counter_digest *digest) {
    if (digest->covered_ns == 0)
        return (struct value){0};
    return value_real(UNIT_REAL, digest->increase * NS_PER_S / (double)digest->covered_ns);
}

struct counter_level counter_level(const struct profile *profile,
                                   const struct profile_counter *counter,
                                   const struct filter *filter, struct time_range range) {
    const struct profile_reading *readings = counter->readings.items;
    size_t first = counter_readings_before(counter, range.begin_ns),
           count = counter->readings.count;
    struct counter_level level = {0};
    for (size_t i = first - (first > 0); i < count && readings[i].time_ns < range.end_ns; i++) {
        uint64_t begin_ns = MAX(readings[i].time_ns, range.begin_ns);
        uint64_t end_ns =
            MIN(i + 1 < count ? readings[i + 1].time_ns : profile->elapsed_ns, range.end_ns);
        uint64_t time_ns =
            end_ns > begin_ns ? filter_unpaused_ns(filter, profile, begin_ns, end_ns) : 0;
        if (time_ns == 0)
            continue;
        level.minimum =
            level.seconds > 0 ? MIN(level.minimum, readings[i].value) : readings[i].value;
        level.maximum =
            level.seconds > 0 ? MAX(level.maximum, readings[i].value) : readings[i].value;
        level.seconds += (double)time_ns / NS_PER_S;
        level.area += readings[i].value * (double)time_ns / NS_PER_S;
    }
    return level;
}

struct value counter_value(enum unit unit, double level) {
    if (unit >= UNIT_PERCENT)
        return isfinite(level) ? value_real(unit, level) : (struct value){0};
    return level >= 0 && level < (double)INT64_MAX ? value_integer(unit, llround(level))
                                                   : (struct value){0};
}

void counter_columns_init(struct counter_columns *columns, const struct profile *profile,
                          const struct query *query, const char *name) {
    *columns = (struct counter_columns){profile};
    if (profile->timed.counters.count == 0)
        return;
    sieve_init(&columns->sieve, profile, &query->filter);
    vector_each (counter, &profile->timed.counters) {
        const struct profile_topic *topic = &profile->timed.topics.items[counter->topic];
        if (columns->sieve.threads[counter->thread] &&
            (!name || strcmp(name, profile_string(profile, counter->label)) == 0 ||
             strcmp(name, profile_string(profile, topic->name)) == 0 ||
             (topic->unit && strcmp(name, profile_string(profile, topic->domain)) == 0)))
            vector_push(&columns->counters, counter - profile->timed.counters.items);
    }
}

size_t counter_columns_hide_parts(struct counter_columns *columns) {
    const struct profile_timed *timed = &columns->profile->timed;
    size_t kept = 0, crowd = 0;
    bool is_crowded = columns->counters.count > MOST_COLUMNS;
    vector_each (index, &columns->counters) {
        const struct profile_counter *counter = &timed->counters.items[*index];
        const struct profile_topic *topic = &timed->topics.items[counter->topic];
        if (is_crowded && topic->unit &&
            text_starts_with(profile_string(columns->profile, topic->domain), GAUGE_CPU_DOMAIN))
            crowd++;
        else if (!counter->is_part)
            columns->counters.items[kept++] = *index;
    }
    columns->counters.count = kept;
    return crowd;
}

void counter_columns_deinit(struct counter_columns *columns) {
    sieve_deinit(&columns->sieve);
    vector_deinit(&columns->counters);
}

void counter_columns_add(const struct counter_columns *columns, struct table *table) {
    const struct profile *profile = columns->profile;
    vector_each (index, &columns->counters) {
        const struct profile_counter *counter = &profile->timed.counters.items[*index];
        /* The prefix keeps a name from posing as another column, or as a formula. */
        struct column *column = table_add_column(
            table, COLUMN_METRIC, counter_unit(profile, counter),
            arena_format(&table->arena, "Counter:%s%s", profile_string(profile, counter->label),
                         counter_is_total(profile, counter) ? "/s" : ""));
        column->short_title = column->title + strlen("Counter:");
        column->may_wrap = true;
    }
}

static struct value level_of(const struct counter_digest *digest, enum unit unit) {
    double level = digest->count == 0   ? digest->last->value
                   : unit == UNIT_BYTES ? digest->maximum
                                        : digest->mean;
    if (unit == UNIT_BYTES && digest->earlier)
        level = MAX(level, digest->earlier->value);
    return counter_value(unit, level);
}

void counter_columns_fill(const struct counter_columns *columns, struct time_range bin,
                          struct value *cells) {
    vector_each (index, &columns->counters) {
        const struct profile_counter *counter = &columns->profile->timed.counters.items[*index];
        if (holds_means(columns->profile, counter)) {
            struct counter_level level =
                counter_level(columns->profile, counter, columns->sieve.filter, bin);
            *cells++ = counter_value(counter_unit(columns->profile, counter), level_mean(level));
            continue;
        }
        struct time_range range = bin;
        range.end_ns +=
            bin.end_ns == columns->profile->elapsed_ns; /* the run has its last moment */
        struct counter_digest digest = counter_digest(counter, &columns->sieve, range);
        if (counter_is_total(columns->profile, counter))
            *cells = counter_rate(&digest);
        else if (digest.last)
            *cells = level_of(&digest, counter_unit(columns->profile, counter));
        cells++;
    }
}
