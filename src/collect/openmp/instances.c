#include "collect/openmp/instances.h"

#include "base/clock.h"
#include "base/memory.h"
#include "wire/openmp.h"

enum { PARTS_PER_SECOND = 4000 };

typedef VECTOR(uint64_t) time_vector;

void instances_deinit(struct instances *instances) {
    map_deinit(&instances->regions);
    map_each (entry, &instances->functions)
        free(entry->pointer);
    map_deinit(&instances->functions);
    vector_deinit(&instances->parts);
}

static uint32_t innermost_alone(struct recorder *recorder, uint32_t stack) {
    if (!stack)
        return 0;
    struct recorded_frame frame = recorder_innermost_frame(recorder, stack);
    return recorder_push_frame(recorder, 0, frame.module, frame.offset);
}

void instances_describe(struct instances *instances, uint32_t stack, struct bytes source) {
    stack = innermost_alone(&instances->session->recorder, stack);
    AUTO(free) char *text = memory_copy(source.data, source.size);
    const char *before = *text ? strchr(text + 1, ';') : NULL;
    if (stack && before && !map_get(&instances->functions, stack))
        map_put_pointer(&instances->functions, stack,
                        memory_copy(before + 1, strcspn(before + 1, ";")));
}

uint32_t instances_region(struct instances *instances, uint32_t stack, uint32_t schedule) {
    static const char *const names[OPENMP_SCHEDULE_COUNT] = {
        [OPENMP_SCHEDULE_STATIC] = "static",     [OPENMP_SCHEDULE_DYNAMIC] = "dynamic",
        [OPENMP_SCHEDULE_GUIDED] = "guided",     [OPENMP_SCHEDULE_RUNTIME] = "runtime",
        [OPENMP_SCHEDULE_SECTIONS] = "sections",
    };
    schedule = schedule < OPENMP_SCHEDULE_COUNT ? schedule : OPENMP_SCHEDULE_UNKNOWN;
    stack = innermost_alone(&instances->session->recorder, stack);
    uint32_t id = map_get(&instances->regions, map_pair(stack, schedule));
    if (!id) {
        id = instances->regions.count + 1;
        map_put(&instances->regions, map_pair(stack, schedule), id);
        TRACE_ADD(instances->session->recorder.writer, RECORD_REGION, region, id, stack,
                  names[schedule], map_get_pointer(&instances->functions, stack));
    }
    return id;
}

void instances_add(struct instances *instances, struct record_region_part part) {
    vector_push(&instances->parts, part);
}

static int compare_times(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool holds_any(const time_vector *times, uint64_t begin_ns, uint64_t end_ns) {
    size_t first = 0;
    for (size_t end = times->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (times->items[middle] <= begin_ns)
            first = middle + 1;
        else
            end = middle;
    }
    return first < times->count && times->items[first] <= end_ns;
}

static void write_part(struct recorder *recorder, struct record_region_part part) {
    part.end_ns = recorder_time_ns(recorder, part.end_ns);
    trace_writer_add(recorder->writer, &(struct record){RECORD_REGION_PART, .region_part = part});
}

struct sums {
    struct interner keys;
    VECTOR(struct record_region_part) parts;
};

static void add_to_sum(struct sums *sums, const struct record_region_part *part) {
    uint32_t key[] = {part->region, part->thread, part->opener, part->team_size, part->flags};
    bool is_new;
    uint32_t id = interner_add(&sums->keys, bytes_of(key, sizeof key), &is_new);
    if (is_new) {
        vector_push(&sums->parts, *part);
        vector_last(&sums->parts)->duration_ns = 0;
        return;
    }
    struct record_region_part *sum = &sums->parts.items[id - 1];
    sum->end_ns = part->end_ns;
    sum->elapsed_ns += part->elapsed_ns;
    sum->imbalance_ns += part->imbalance_ns;
    sum->lock_ns += part->lock_ns;
    sum->count++;
}

void instances_write(struct instances *instances, uint64_t clock_ns) {
    struct session *session = instances->session;
    struct record_region_part *parts = instances->parts.items;
    size_t count = 0;
    while (count < instances->parts.count && parts[count].end_ns <= clock_ns)
        count++;
    uint64_t from_ns = MAX(instances->written_to_ns, session->recorder.origin_ns);
    instances->written_to_ns = clock_ns;
    if (count == 0)
        return;
    uint64_t budget = (MAX(clock_ns, from_ns) - from_ns) / NS_PER_MS * PARTS_PER_SECOND / 1000;
    AUTO(vector) time_vector times = {0};
    vector_each (sample, &session->recorder.held)
        vector_push(&times, sample->time_ns);
    vector_sort(&times, compare_times);

    struct sums sums = {0};
    bool is_whole = true, is_paused = false;
    for (const struct record_region_part *part = parts; part < parts + count; part++) {
        uint64_t begin_ns = part->end_ns - part->elapsed_ns;
        if (part->thread == part->opener) {
            is_paused = begin_ns >= from_ns && session_was_paused_at(session, begin_ns) &&
                        session_was_paused_at(session, part->end_ns);
            /* A nested team may have new threads each time, whose parts no sum could take. */
            is_whole = count <= budget || begin_ns < from_ns || part->elapsed_ns >= NS_PER_MS ||
                       part->flags & REGION_IS_NESTED || holds_any(&times, begin_ns, part->end_ns);
        }
        if (is_paused)
            continue;
        if (is_whole)
            write_part(&session->recorder, *part);
        else
            add_to_sum(&sums, part);
    }
    vector_each (sum, &sums.parts)
        write_part(&session->recorder, *sum);
    interner_deinit(&sums.keys);
    vector_deinit(&sums.parts);
    instances->parts.count -= count;
    memmove(parts, parts + count, instances->parts.count * sizeof *parts);
}
