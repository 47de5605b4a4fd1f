/* The columns of samples. */
#include "base/memory.h"
#include "base/parallel.h"
#include "profile/profile.h"

enum {
    NARROW_COUNT = DIMENSION_COUNT + 1,
    COLUMN_COUNT = NARROW_COUNT + 10,
    SHARED_WORK_COUNT = 100000, /* fewer samples are copied sooner than a thread starts */
    TOUCH_COUNT = 1 << 19,      /* of samples; whole huge pages of any column */
    SMALLEST_PAGE_SIZE = 4096,
};

/* Where the pointer to a column is. One of the two is NULL. */
struct column {
    uint32_t **narrow;
    uint64_t **wide;
};

static struct column column_of(struct profile_samples *samples, size_t index) {
    uint64_t **wide[COLUMN_COUNT - NARROW_COUNT] = {
        &samples->time_ns,     &samples->weight_ns,   &samples->off_cpu_ns, &samples->span_ns,
        &samples->event_count, &samples->critical_ns, &samples->bytes,      &samples->duration_ns,
        &samples->longest_ns,  &samples->queued_ns};
    if (index >= NARROW_COUNT)
        return (struct column){.wide = wide[index - NARROW_COUNT]};
    return (struct column){index < DIMENSION_COUNT ? &samples->ids[index] : &samples->wait};
}

#define RESIZE(items)                                                                              \
    ((items) = memory_resize_sparse(items, samples->capacity * sizeof *(items),                    \
                                    capacity * sizeof *(items)))

static void set_capacity(struct profile_samples *samples, size_t capacity) {
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        struct column column = column_of(samples, i);
        if (column.narrow)
            RESIZE(*column.narrow);
        if (column.wide)
            RESIZE(*column.wide);
    }
    samples->capacity = capacity;
}

static void each_column(size_t sample_count, void (*work)(void *, size_t), void *context) {
    if (sample_count >= SHARED_WORK_COUNT)
        parallel_for(COLUMN_COUNT, work, context);
    else
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            work(context, i);
}

/* Clearing new pages takes much of the time of loading, and this way several CPUs do it. */
static void touch_ahead(void *context, size_t index) {
    struct profile_samples *samples = context;
    struct column column = column_of(samples, index);
    size_t last = samples->count - 1, end = MIN(samples->count + TOUCH_COUNT, samples->capacity);
    for (size_t i = samples->count; i < end; i += SMALLEST_PAGE_SIZE / sizeof(uint64_t)) {
        if (column.narrow && (*column.narrow)[last])
            (*column.narrow)[i] = 0;
        if (column.wide && (*column.wide)[last])
            (*column.wide)[i] = 0;
    }
}

size_t profile_samples_add(struct profile_samples *samples) {
    if (samples->count == samples->capacity)
        set_capacity(samples, MAX(2 * samples->capacity, 1024));
    if (samples->count % TOUCH_COUNT == 0 && samples->count > 0)
        each_column(samples->count, touch_ahead, samples);
    return samples->count++;
}

size_t profile_samples_repeat(struct profile_samples *samples, size_t sample) {
    size_t copy = profile_samples_add(samples);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        struct column column = column_of(samples, i);
        if (column.narrow && (*column.narrow)[sample])
            (*column.narrow)[copy] = (*column.narrow)[sample];
        if (column.wide && (*column.wide)[sample])
            (*column.wide)[copy] = (*column.wide)[sample];
    }
    return copy;
}

struct survey {
    struct profile_samples *samples;
    bool is_blank[COLUMN_COUNT];
};

static bool is_blank(const void *items, size_t size) {
    const char *bytes = items;
    return size > 0 && bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void survey_column(void *context, size_t index) {
    struct survey *survey = context;
    struct column column = column_of(survey->samples, index);
    size_t count = survey->samples->count;
    if (column.narrow)
        survey->is_blank[index] = is_blank(*column.narrow, count * sizeof(uint32_t));
    if (column.wide)
        survey->is_blank[index] = is_blank(*column.wide, count * sizeof(uint64_t));
}

void profile_samples_find_blank_columns(struct profile_samples *samples) {
    struct survey survey = {samples};
    each_column(samples->count, survey_column, &survey);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        samples->blank_columns |= (unsigned)survey.is_blank[i] << i;
}

struct selection {
    struct profile_samples from, to;
    const uint32_t *indexes;
};

/* A page that is not written takes no memory. */
#define GATHER(to, from)                                                                           \
    for (size_t i = 0; i < count; i++)                                                             \
        if ((from)[indexes[i]])                                                                    \
    (to)[i] = (from)[indexes[i]]

static void select_column(void *context, size_t index) {
    struct selection *selection = context;
    struct column from = column_of(&selection->from, index), to = column_of(&selection->to, index);
    const uint32_t *indexes = selection->indexes;
    size_t count = selection->from.blank_columns >> index & 1 ? 0 : selection->to.count;
    if (from.narrow) {
        GATHER(*to.narrow, *from.narrow);
    } else {
        GATHER(*to.wide, *from.wide);
    }
}

struct profile_samples profile_samples_select(const struct profile_samples *samples,
                                              const id_vector *indexes) {
    struct selection selection = {
        *samples, {indexes->count, .blank_columns = samples->blank_columns}, indexes->items};
    set_capacity(&selection.to, indexes->count);
    each_column(indexes->count, select_column, &selection);
    return selection.to;
}

void profile_samples_cut_wait(struct profile_samples *samples, size_t sample,
                              struct time_range range) {
    struct time_range span = sample_known_span(samples, sample);
    samples->time_ns[sample] = MIN(span.end_ns, range.end_ns);
    samples->off_cpu_ns[sample] = span_weight_in(span, samples->off_cpu_ns[sample], range);
    if (samples->span_ns[sample]) {
        samples->span_ns[sample] = samples->time_ns[sample] - MAX(span.begin_ns, range.begin_ns);
        samples->event_count[sample] = span_weight_in(span, samples->event_count[sample], range);
    } else if (!span_ends_in(span, range)) {
        samples->event_count[sample] = 0;
    }
}

void profile_samples_cut_operation(struct profile_samples *samples, size_t sample,
                                   struct time_range range) {
    struct time_range span = sample_known_span(samples, sample);
    if (span.begin_ns >= range.begin_ns && span.end_ns <= range.end_ns)
        return;
    samples->time_ns[sample] = MIN(span.end_ns, range.end_ns);
    samples->span_ns[sample] = samples->duration_ns[sample];
    samples->duration_ns[sample] = span_weight_in(span, samples->duration_ns[sample], range);
    if (!span_ends_in(span, range))
        samples->event_count[sample] = samples->bytes[sample] = samples->queued_ns[sample] = 0;
}

void profile_samples_deinit(struct profile_samples *samples) { set_capacity(samples, 0); }
