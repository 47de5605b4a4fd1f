#include "analysis/heap/allocators.h"

#include "base/memory.h"
#include "query/stack/paths.h"

static void add_sample(struct allocator *allocator, const struct profile *profile, size_t sample) {
    const struct profile_samples *samples = &profile->samples;
    enum heap_measure measure = sample_id(samples, sample, DIMENSION_ACTIVITY) - ACTIVITY_ALLOCATE;
    uint64_t bytes = sample_bytes(samples, sample), count = sample_event_count(samples, sample);
    uint64_t since_ns =
        sample_time_ns(samples, sample) - MIN(profile->begin_ns, sample_time_ns(samples, sample));
    uint64_t period_ns = (profile->elapsed_ns - profile->begin_ns) / GROWTH_PERIOD_COUNT + 1;
    double *growth = &allocator->growth[MIN(since_ns / period_ns, GROWTH_PERIOD_COUNT - 1)];
    allocator->amounts[measure] += bytes;
    if (measure == MEASURE_ALLOCATED) {
        allocator->amounts[MEASURE_CALLS] += count;
        *growth += (double)bytes;
    } else if (measure == MEASURE_FREED) {
        allocator->free_count += count;
        allocator->lifetime_ns += (double)sample_duration_ns(samples, sample);
        *growth -= (double)bytes;
    } else if (measure == MEASURE_LIVE) {
        allocator->live_count += count;
    }
}

struct line_amounts {
    uint64_t of[MEASURE_COUNT];
};

struct roll {
    struct allocators *allocators;
    struct map places; /* in `all`, plus 1, by function */
    struct interner line_keys;
    VECTOR(struct line_amounts) lines;
};

static void add_to_line(struct roll *roll, struct allocator *allocator, const struct frame *frame,
                        enum heap_measure measure, uint64_t amount) {
    uint32_t key[] = {frame->function, frame->file, frame->line};
    uint32_t id = interner_add(&roll->line_keys, bytes_of(key, sizeof key), NULL);
    vector_resize(&roll->lines, interner_count(&roll->line_keys));
    uint64_t sum = roll->lines.items[id - 1].of[measure] += amount;
    if (sum > allocator->lines[measure].amount)
        allocator->lines[measure] = (struct heaviest_line){frame->file, frame->line, sum};
}

static void count_sample(struct roll *roll, const struct profile *profile,
                         const struct frame *frame, size_t sample) {
    struct allocators *allocators = roll->allocators;
    if (!map_get(&roll->places, frame->function)) {
        vector_push(&allocators->all, (struct allocator){frame->function});
        map_put(&roll->places, frame->function, allocators->all.count);
    }
    struct allocator *allocator =
        &allocators->all.items[map_get(&roll->places, frame->function) - 1];
    const struct profile_samples *samples = &profile->samples;
    enum heap_measure measure = sample_id(samples, sample, DIMENSION_ACTIVITY) - ACTIVITY_ALLOCATE;
    add_sample(allocator, profile, sample);
    add_sample(&allocators->total, profile, sample);
    add_to_line(roll, allocator, frame, measure, sample_bytes(samples, sample));
    if (measure == MEASURE_ALLOCATED)
        add_to_line(roll, allocator, frame, MEASURE_CALLS, sample_event_count(samples, sample));
}

void allocators_init(struct allocators *allocators, const struct profile *profile,
                     const struct query *query) {
    *allocators = (struct allocators){
        .has_estimates = profile_has_sampled_heaps(profile),
        .is_partial = filter_is_set(&query->filter) || profile_was_paused(profile) ||
                      profile->begin_ns > 0 || !profile_has_whole_heaps(profile),
    };
    vector_each (heap, &profile->heaps)
        allocators->ran_on |= heap->totals.flags & HEAP_RAN_ON;
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile,
               &(struct query){.call_stack_mode = query->call_stack_mode,
                               .shows_inlines = query->shows_inlines});
    struct roll roll = {allocators};
    const struct profile_samples *samples = &profile->samples;
    for (size_t i = 0; i < samples->count; i++) {
        enum activity activity = sample_id(samples, i, DIMENSION_ACTIVITY);
        if (activity < ACTIVITY_ALLOCATE || activity > ACTIVITY_LIVE_AT_PEAK)
            continue;
        uint32_t frame = paths_innermost_frame(&paths, sample_id(samples, i, DIMENSION_STACK));
        count_sample(&roll, profile, &paths.frames.items[frame], i);
    }
    map_deinit(&roll.places);
    interner_deinit(&roll.line_keys);
    vector_deinit(&roll.lines);
}

void allocators_deinit(struct allocators *allocators) { vector_deinit(&allocators->all); }

static int compare_amounts(const void *left, const void *right, void *measure) {
    const struct allocator *a = *(const struct allocator *const *)left;
    const struct allocator *b = *(const struct allocator *const *)right;
    enum heap_measure index = *(enum heap_measure *)measure;
    return COMPARE(b->amounts[index], a->amounts[index]) ?: COMPARE(a->function, b->function);
}

allocator_list allocators_rank(const struct allocators *allocators, enum heap_measure measure) {
    allocator_list list = {0};
    vector_each (allocator, &allocators->all)
        if (allocator->amounts[measure] > 0)
            vector_push(&list, allocator);
    if (list.count > 1)
        qsort_r(list.items, list.count, VECTOR_ITEM_SIZE_(&list), compare_amounts, &measure);
    return list;
}

const char *allocator_line(const struct allocator *allocator, const struct profile *profile,
                           enum heap_measure measure, struct arena *arena) {
    struct heaviest_line line = allocator->lines[measure];
    if (!line.file || !line.line)
        return NULL;
    return arena_format(arena, "%s:%u",
                        profile_string(profile, profile->files.items[line.file].name), line.line);
}

static const struct profile_reading *highest_of(const struct profile_counter *counter) {
    const struct profile_reading *highest = counter->readings.items;
    vector_each (reading, &counter->readings)
        if (reading->value > highest->value)
            highest = reading;
    return highest;
}

struct profile_reading gauge_summit(const struct profile *profile, const char *name,
                                    uint32_t process, double slack) {
    struct profile_reading summit = {0};
    double highest = 0;
    vector_each (counter, &profile->timed.counters) {
        const struct profile_topic *topic = &profile->timed.topics.items[counter->topic];
        if (topic->unit != READING_BYTES || (process && counter->process != process) ||
            strcmp(profile_string(profile, topic->name), name) != 0)
            continue;
        const struct profile_reading *own = highest_of(counter), *first = counter->readings.items;
        if (!(own->value > highest && own->value < 0x1p63))
            continue;
        highest = own->value;
        while (first < own && !(first->value >= highest * (1 - slack)))
            first++;
        summit = *first;
    }
    return summit;
}
