#include "collect/hardware/faults.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/hardware/operations.h"
#include "collect/procfs.h"
#include "trace/property.h"

enum {
    PERIOD = 61,        /* a prime, so that it keeps step with no loop over several arrays */
    BURST_COUNT = 1024, /* samples of every fault, which are earned again at the next rate */
    SAMPLES_PER_S = 2000,
};
#define BURST_GAP_NS (5 * NS_PER_MS)
#define CALM_NS (50 * NS_PER_MS)
#define READING_INTERVAL_NS (50 * NS_PER_MS)

/* Of the kernel's count for the target, and for the children that it has waited for. */
struct reading {
    uint64_t clock_ns, count;
};

struct fault_source {
    struct source source;
    struct session *session;
    const struct target *target;
    struct operations operations;
    struct perf_tap every, some;
    struct map seen_counts; /* by thread and CPU: what `every` saw since the last of `some` */
    uint64_t earned_ns;     /* when the samples of `every` so far will be paid for */
    uint64_t last_some_ns;
    struct reading first, last, next;
    uint64_t counted, written; /* outside pauses */
    uint64_t counted_since_ns;
    bool is_announced;
};

static void add(struct fault_source *faults, const struct tapped_sample *sample, uint64_t count) {
    operations_add_sample(&faults->operations, OPERATION_FAULT, count, sample,
                          (struct record_access){.flags = ACCESS_IS_FAULT | ACCESS_IS_AT_SAMPLE});
}

static void on_every(void *context, const struct tapped_sample *sample) {
    struct fault_source *faults = context;
    uint64_t key = map_pair(sample->thread->id, sample->cpu), now_ns = sample->record->clock_ns;
    map_put(&faults->seen_counts, key, map_get(&faults->seen_counts, key) + 1);
    add(faults, sample, 1);
    faults->earned_ns = MAX(faults->earned_ns, now_ns) + NS_PER_S / SAMPLES_PER_S;
    faults->every.wants_rest |=
        faults->earned_ns - now_ns > BURST_COUNT * (NS_PER_S / SAMPLES_PER_S);
}

static void on_some(void *context, const struct tapped_sample *sample) {
    struct fault_source *faults = context;
    uint64_t key = map_pair(sample->thread->id, sample->cpu);
    uint64_t seen_count = map_get(&faults->seen_counts, key);
    if (seen_count > PERIOD)
        map_put(&faults->seen_counts, key, seen_count - PERIOD);
    else
        map_remove(&faults->seen_counts, key);
    bool is_in_burst = sample->record->clock_ns - faults->last_some_ns < BURST_GAP_NS;
    if (seen_count == 0 || (seen_count < PERIOD && is_in_burst))
        add(faults, sample, PERIOD - seen_count);
    else if (seen_count < PERIOD) /* the others may be long past, in other code */
        operations_add_marker(&faults->operations, OPERATION_FAULT, PERIOD - seen_count,
                              MARKER_UNSAMPLED, sample->record->clock_ns);
    faults->last_some_ns = sample->record->clock_ns;
}

static bool is_sampled(const struct fault_source *faults) {
    return faults->every.is_open && faults->some.is_open;
}

/* Whether the kernel's count is of just what is profiled. */
static bool is_counted(const struct fault_source *faults) {
    const struct tasks *tasks = &faults->session->tasks;
    return faults->first.clock_ns && !tasks->is_partial && tasks->strategy.rules.count == 0;
}

static struct reading read_count(const struct target *target) {
    struct procfs_stat stat;
    if (target->fault_count)
        return (struct reading){clock_now_ns(), target->fault_count};
    return target->pid && procfs_read_stat(target->pid, 0, &stat)
               ? (struct reading){clock_now_ns(), stat.fault_count}
               : (struct reading){0};
}

static void count_next(struct fault_source *faults) {
    struct reading last = faults->last, next = faults->next;
    if (next.clock_ns <= last.clock_ns)
        return;
    faults->last = next;
    if (next.count < last.count ||
        pauses_touch(&faults->session->recorder.pauses, last.clock_ns, next.clock_ns))
        return;
    faults->counted += next.count - last.count;
    faults->counted_since_ns = faults->counted_since_ns ?: next.clock_ns;
    if (!is_sampled(faults))
        operations_add_marker(&faults->operations, OPERATION_FAULT, next.count - last.count,
                              MARKER_UNSAMPLED, next.clock_ns);
}

static void announce(struct fault_source *faults) {
    if (!faults->is_announced && (is_sampled(faults) || is_counted(faults)))
        recorder_add_property(&faults->session->recorder, PROPERTY_FAULTS, "%s",
                              is_sampled(faults) ? FAULTS_SAMPLED : FAULTS_COUNTED);
    faults->is_announced = true;
}

static void drain(struct source *source) {
    struct fault_source *faults = (struct fault_source *)source;
    uint64_t now_ns = clock_now_ns();
    announce(faults);
    if (now_ns > faults->earned_ns && now_ns - faults->last_some_ns > CALM_NS)
        faults->every.wants_rest = false;
    if (!is_counted(faults) || now_ns - faults->next.clock_ns < READING_INTERVAL_NS)
        return;
    count_next(faults); /* by now its pauses are known */
    struct reading reading = read_count(faults->target);
    faults->next = reading.clock_ns ? reading : faults->next;
}

static void settle(struct source *source) {
    struct fault_source *faults = (struct fault_source *)source;
    faults->written +=
        operations_seal(&faults->operations, faults->session->steered_ns - SESSION_LATENESS_NS);
}

static void stop(struct source *source) {
    struct fault_source *faults = (struct fault_source *)source;
    announce(faults);
    faults->every.wants_rest = true;
    if (is_counted(faults)) {
        count_next(faults);
        faults->next = read_count(faults->target);
        count_next(faults);
    }
    faults->written += operations_seal(&faults->operations, UINT64_MAX);
    /* Nothing says when they were. At the start, they are the first that a ring buffer drops. */
    uint64_t clock_ns = faults->counted_since_ns ?: faults->last_some_ns;
    uint64_t missing = faults->counted - MIN(faults->written, faults->counted);
    uint64_t lost = faults->some.lost_count * PERIOD;
    if (is_counted(faults) && faults->target->fault_count)
        lost = MIN(lost, missing);
    operations_add_marker(&faults->operations, OPERATION_FAULT, lost, MARKER_LOST, clock_ns);
    operations_add_marker(&faults->operations, OPERATION_FAULT, missing - MIN(lost, missing),
                          MARKER_UNSAMPLED, clock_ns);
    operations_seal(&faults->operations, UINT64_MAX);
}

static void free_source(struct source *source) {
    struct fault_source *faults = (struct fault_source *)source;
    operations_deinit(&faults->operations);
    map_deinit(&faults->seen_counts);
    free(faults);
}

/* With PERF_SAMPLE_PERIOD, the kernel would sample every fault whatever the period. */
static struct perf_event_attr fault_attr(uint64_t period) {
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_PAGE_FAULTS,
                                    .sample_period = period,
                                    .sample_type = PERF_SAMPLE_ADDR};
}

struct source *fault_source_new(struct session *session, struct space *space,
                                const struct target *target, bool samples) {
    struct fault_source *faults = NEW(struct fault_source);
    struct reading first = read_count(target);
    *faults = (struct fault_source){
        .source = {.drain = drain, .settle = settle, .stop = stop, .free = free_source},
        .session = session,
        .target = target,
        .operations = {session, space},
        .every = {fault_attr(1), .ring_divisor = 4, on_every, faults},
        .some = {fault_attr(PERIOD), .ring_divisor = 2, on_some, faults},
        .first = first,
        .last = first,
        .next = first,
    };
    if (samples) {
        vector_push(&session->taps, &faults->every);
        vector_push(&session->taps, &faults->some);
    }
    return &faults->source;
}
