#include "profile/samples.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/parallel.h"

enum { PIECE_SIZE = 1024 }; /* of numbers that are handled at once */

const uint32_t *sample_read_ids(const struct profile_samples *samples, size_t sample,
                                uint32_t ids[DIMENSION_COUNT]) {
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        ids[dimension] = sample_id(samples, sample, dimension);
    return ids;
}

static void reserve(struct profile_samples *samples, size_t capacity) {
    samples->capacity = capacity;
    for (size_t i = 0; i < COUNT_OF(samples->columns); i++)
        packed_reserve(&samples->columns[i], capacity);
}

void profile_samples_grow(struct profile_samples *samples) {
    reserve(samples, MAX(2 * samples->capacity, 1024));
}

size_t profile_samples_repeat(struct profile_samples *samples, size_t sample) {
    size_t copy = profile_samples_add(samples);
    for (size_t i = 0; i < COUNT_OF(samples->columns); i++)
        packed_set(&samples->columns[i], copy, packed_get(&samples->columns[i], sample));
    return copy;
}

struct selection {
    const struct profile_samples *from;
    struct profile_samples to;
    const uint32_t *indexes;
};

static void select_stretch(void *context, size_t first, size_t end) {
    struct selection *selection = context;
    for (size_t column = 0; column < COUNT_OF(selection->to.columns); column++) {
        const struct packed from = selection->from->columns[column];
        for (size_t piece = first; from.limit > 0 && piece < end; piece += PIECE_SIZE) {
            uint64_t numbers[PIECE_SIZE], bits = 0;
            size_t count = MIN(end - piece, PIECE_SIZE);
            for (size_t i = 0; i < count; i++)
                bits |= numbers[i] = packed_get(&from, selection->indexes[piece + i]);
            if (bits)
                packed_write(&selection->to.columns[column], piece, count, numbers);
        }
    }
}

struct profile_samples profile_samples_select(const struct profile_samples *samples,
                                              const id_vector *indexes) {
    struct selection selection = {samples, {indexes->count}, indexes->items};
    reserve(&selection.to, indexes->count);
    for (size_t i = 0; i < COUNT_OF(samples->columns); i++)
        packed_admit(&selection.to.columns[i], samples->columns[i].limit);
    parallel_stretches(indexes->count, select_stretch, &selection);
    return selection.to;
}

struct search {
    sample_finder *find;
    void *context;
    id_vector *found; /* by stretch */
};

static void search_stretch(void *context, size_t first, size_t end) {
    const struct search *search = context;
    id_vector found = {0};
    search->find(search->context, first, end, &found);
    search->found[first / STRETCH_SIZE] = found;
}

id_vector profile_samples_find(const struct profile_samples *samples, sample_finder *find,
                               void *context) {
    size_t stretch_count = howmany(samples->count, STRETCH_SIZE), count = 0;
    AUTO(free) id_vector *found = NEW_ARRAY(id_vector, stretch_count);
    parallel_stretches(samples->count, search_stretch, &(struct search){find, context, found});
    for (size_t i = 0; i < stretch_count; i++)
        count += found[i].count;
    id_vector all = {0};
    vector_reserve(&all, count);
    for (id_vector *own = found; own < found + stretch_count; own++) {
        if (all.items && own->items)
            memcpy(all.items + all.count, own->items, own->count * sizeof *all.items);
        all.count += own->count;
        vector_deinit(own);
    }
    return all;
}

struct marking {
    const struct packed *ids;
    const bool *is_marked;
};

static void find_marked(void *context, size_t first, size_t end, id_vector *out) {
    const struct marking *marking = context;
    const struct packed ids = *marking->ids;
    const bool *is_marked = marking->is_marked;
    for (; first < end; first += PIECE_SIZE) {
        vector_reserve(out, out->count + PIECE_SIZE);
        uint32_t *next = out->items + out->count;
        for (size_t i = first; i < MIN(first + PIECE_SIZE, end); i++) {
            *next = i; /* without a branch, which could not be predicted */
            next += is_marked[packed_get(&ids, i)];
        }
        out->count = next - out->items;
    }
}

id_vector profile_samples_with(const struct profile_samples *samples, enum dimension dimension,
                               const bool *is_marked) {
    return profile_samples_find(samples, find_marked,
                                &(struct marking){&samples->ids[dimension], is_marked});
}

void profile_samples_cut_wait(struct profile_samples *samples, size_t sample,
                              struct time_range range) {
    struct time_range span = sample_known_span(samples, sample);
    sample_set_time_ns(samples, sample, MIN(span.end_ns, range.end_ns));
    sample_set_off_cpu_ns(samples, sample,
                          span_weight_in(span, sample_off_cpu_ns(samples, sample), range));
    if (sample_span_ns(samples, sample)) {
        sample_set_span_ns(samples, sample,
                           sample_time_ns(samples, sample) - MAX(span.begin_ns, range.begin_ns));
        sample_set_event_count(samples, sample,
                               span_weight_in(span, sample_event_count(samples, sample), range));
    } else if (!span_ends_in(span, range)) {
        sample_set_event_count(samples, sample, 0);
    }
}

void profile_samples_cut_operation(struct profile_samples *samples, size_t sample,
                                   struct time_range range) {
    struct time_range span = sample_known_span(samples, sample);
    if (span.begin_ns >= range.begin_ns && span.end_ns <= range.end_ns)
        return;
    sample_set_time_ns(samples, sample, MIN(span.end_ns, range.end_ns));
    sample_set_span_ns(samples, sample, sample_duration_ns(samples, sample));
    sample_set_duration_ns(samples, sample,
                           span_weight_in(span, sample_duration_ns(samples, sample), range));
    if (span_ends_in(span, range))
        return;
    sample_set_event_count(samples, sample, 0);
    sample_set_bytes(samples, sample, 0);
    sample_set_queued_ns(samples, sample, 0);
}

void profile_samples_deinit(struct profile_samples *samples) {
    for (size_t i = 0; i < COUNT_OF(samples->columns); i++)
        packed_deinit(&samples->columns[i]);
    *samples = (struct profile_samples){0};
}
