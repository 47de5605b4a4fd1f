#include "import/stat/tally.h"

#include "base/clock.h"
#include "base/memory.h"
#include "trace/record.h"

#include <math.h>

static const double longest_s = 1e9;
static const double slack = 0.02; /* some versions round each percentage down to a whole one */

struct reader {
    struct stat_tally *tally;
    struct interner names, places;
    struct map repeats; /* by name and place, the lines so far in this interval */
    struct map events;  /* by name and repeat, the index in this run plus 1 */
    uint32_t run;
    double seconds; /* of the last line of this run; negative if it had none */
};

static void start_run(struct reader *reader) {
    reader->run += reader->events.count > 0;
    reader->seconds = -1;
    map_deinit(&reader->repeats);
    map_deinit(&reader->events);
    reader->repeats = reader->events = (struct map){0};
}

static struct stat_event *event_of(struct reader *reader, const struct stat_line *line) {
    struct stat_tally *tally = reader->tally;
    uint32_t name = interner_add_string(&reader->names, line->event);
    uint64_t spot = map_pair(name, interner_add_string(&reader->places, line->place));
    uint64_t repeat = map_get(&reader->repeats, spot) + 1, key = map_pair(name, repeat);
    map_put(&reader->repeats, spot, repeat);
    if (!map_get(&reader->events, key)) {
        tally->has_more_events |= tally->events.count == RECORD_EVENT_LIMIT;
        if (tally->has_more_events)
            return NULL;
        vector_push(&tally->events,
                    (struct stat_event){arena_string(&tally->arena, line->event),
                                        arena_string(&tally->arena, line->unit), .run = reader->run,
                                        .is_unsupported = true});
        map_put(&reader->events, key, tally->events.count);
    }
    return &tally->events.items[map_get(&reader->events, key) - 1];
}

static void add_line(struct stat_event *event, const struct stat_line *line) {
    uint64_t end_ns = (uint64_t)llround(MIN(MAX(line->seconds, 0), longest_s) * NS_PER_S);
    if (event->stretches.count == 0 || vector_last(&event->stretches)->end_ns != end_ns)
        vector_push(&event->stretches, (struct stat_stretch){end_ns});
    struct stat_stretch *stretch = vector_last(&event->stretches);
    event->is_unsupported &= line->kind == STAT_NOT_SUPPORTED;
    if (line->kind == STAT_COUNT) {
        double coverage = MIN(MAX(line->coverage, 0.00005), 1); /* below that it prints as 0.00 */
        double running_ns = MIN(line->running_ns, longest_s * NS_PER_S) ?: coverage * NS_PER_S;
        stretch->count += line->value;
        stretch->running_ns += running_ns;
        stretch->enabled_ns += running_ns / coverage;
    }
    /* At 100%, it was not counted because the target slept. */
    stretch->is_starved = stretch->running_ns == 0 && (stretch->is_starved || line->coverage == 0);
}

static void read_count(struct reader *reader, const struct stat_line *line) {
    if (line->seconds < 0 && reader->seconds >= 0) /* --summary repeats the intervals */
        return;
    if (line->seconds < reader->seconds)
        start_run(reader);
    if (line->seconds > reader->seconds) {
        map_deinit(&reader->repeats);
        reader->repeats = (struct map){0};
    }
    reader->seconds = line->seconds;
    reader->tally->has_places |= *line->place != '\0';
    struct stat_event *event = event_of(reader, line);
    if (event)
        add_line(event, line);
}

void stat_tally_read(struct stat_tally *tally, const char *text, struct stat_dialect dialect) {
    struct reader reader = {tally, .seconds = -1};
    AUTO(stat_line) struct stat_line line = {0};
    for (size_t number = 1; *text; number++) {
        text = stat_line_read(text, dialect, &line);
        if (line.kind == STAT_OTHER && tally->other_count++ == 0)
            tally->first_other = number;
        else if (line.kind == STAT_START)
            start_run(&reader);
        else if (line.kind >= STAT_COUNT)
            read_count(&reader, &line);
    }
    interner_deinit(&reader.names);
    interner_deinit(&reader.places);
    map_deinit(&reader.repeats);
    map_deinit(&reader.events);
}

void stat_tally_deinit(struct stat_tally *tally) {
    vector_each (event, &tally->events)
        vector_deinit(&event->stretches);
    vector_deinit(&tally->events);
    arena_deinit(&tally->arena);
}

struct stat_stretch stat_event_total(const struct stat_event *event) {
    struct stat_stretch total = {0};
    vector_each (stretch, &event->stretches) {
        total.end_ns = stretch->end_ns;
        total.count += stretch->count;
        total.enabled_ns += stretch->enabled_ns;
        total.running_ns += stretch->running_ns;
    }
    return total;
}

static struct stat_stretch *hybrid_stretch(struct stat_event *event, uint32_t run, size_t index) {
    bool is_so = event->name.unit && event->run == run && !event->is_unsupported;
    return is_so && index < event->stretches.count ? &event->stretches.items[index] : NULL;
}

/* Events of whole CPUs are not affected. Theirs can be told by times that add up to more than one
 * thread's, or by types of core that were enabled for different times. */
static bool part_stretch(struct stat_tally *tally, uint32_t run, size_t index) {
    const struct stat_stretch *longest[CORE_UNIT_COUNT] = {0};
    vector_each (event, &tally->events) {
        const struct stat_stretch *own = hybrid_stretch(event, run, index);
        const struct stat_stretch **best = &longest[event->name.unit];
        if (own && (!*best || own->running_ns > (*best)->running_ns))
            *best = own;
    }
    if (!longest[CORE_PERFORMANCE] || !longest[CORE_EFFICIENT])
        return true;
    const struct stat_stretch a = *longest[CORE_PERFORMANCE], b = *longest[CORE_EFFICIENT];
    double enabled_ns = (a.running_ns > b.running_ns ? a : b).enabled_ns;
    double running_ns = a.running_ns + b.running_ns;
    const struct stat_stretch *lesser = a.running_ns > b.running_ns ? &b : &a;
    bool is_alike = lesser->running_ns == 0 || fabs(lesser->running_ns / lesser->enabled_ns -
                                                    lesser->running_ns / enabled_ns) < slack;
    if (running_ns == 0 || running_ns > (1 + slack) * enabled_ns || !is_alike)
        return true;
    bool is_exact = running_ns > (1 - slack) * enabled_ns;
    vector_each (event, &tally->events) {
        struct stat_stretch *own = hybrid_stretch(event, run, index);
        if (!own)
            continue;
        double there_ns = (event->name.unit == CORE_PERFORMANCE ? a : b).running_ns;
        there_ns *= is_exact ? 1 : enabled_ns / running_ns;
        own->count *= there_ns / enabled_ns;
        own->enabled_ns = own->running_ns > (1 - slack) * there_ns ? own->running_ns : there_ns;
        own->is_starved &= there_ns > 0;
    }
    return is_exact || lesser->running_ns == 0;
}

bool stat_tally_part_cores(struct stat_tally *tally) {
    bool is_exact = true;
    uint32_t next_run = 0;
    vector_each (event, &tally->events) {
        if (!event->name.unit || event->run < next_run)
            continue;
        next_run = event->run + 1;
        for (size_t i = 0; i < event->stretches.count; i++)
            is_exact &= part_stretch(tally, event->run, i);
    }
    return is_exact;
}

void stat_tally_fill_gaps(struct stat_tally *tally) {
    vector_each (event, &tally->events) {
        struct stat_stretch total = stat_event_total(event);
        double seen_count = 0;
        vector_each (stretch, &event->stretches)
            seen_count += stretch->running_ns > 0;
        vector_each (stretch, &event->stretches) {
            if (stretch->is_starved && seen_count > 0) {
                stretch->enabled_ns = stretch->enabled_ns ?: total.enabled_ns / seen_count;
                stretch->count = total.count * stretch->enabled_ns / total.enabled_ns;
            }
        }
    }
}
