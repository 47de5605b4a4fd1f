#include "metric/metric.h"

#include "base/text.h"
#include "metric/hardware.h"
#include "metric/occupancy/occupancy.h"
#include "trace/property.h"

#include <ctype.h>

static uint64_t cpu_time(const struct profile *profile, size_t sample) {
    return sample_weight_ns(&profile->samples, sample);
}

static uint64_t off_cpu_time(const struct profile *profile, size_t sample) {
    return sample_off_cpu_ns(&profile->samples, sample);
}

static uint64_t sampled_wait_time(const struct profile *profile, size_t sample) {
    bool is_sampled =
        profile->waits.items[sample_wait(&profile->samples, sample)].flags & WAIT_IS_SAMPLED;
    return is_sampled ? off_cpu_time(profile, sample) : 0;
}

static uint64_t thread_time(const struct profile *profile, size_t sample) {
    return cpu_time(profile, sample) + off_cpu_time(profile, sample);
}

static uint64_t critical_time(const struct profile *profile, size_t sample) {
    return sample_critical_ns(&profile->samples, sample);
}

static uint64_t event_samples(const struct profile *profile, size_t sample) {
    uint32_t event = sample_id(&profile->samples, sample, DIMENSION_EVENT);
    uint32_t flags = profile->events.items[event].flags;
    if (!sample_is_among(&profile->samples, sample, ACTIVITY_BIT(ACTIVITY_EVENT)))
        return event != 0;
    uint32_t stack = sample_id(&profile->samples, sample, DIMENSION_STACK);
    if (profile_is_marker(profile, profile->stacks.items[stack].location, MARKER_UNSAMPLED))
        return 0;
    return flags & EVENT_SAMPLES_ALL ? sample_event_count(&profile->samples, sample) : 1;
}

static uint64_t event_count(const struct profile *profile, size_t sample) {
    return sample_event_count(&profile->samples, sample);
}

static uint64_t sample_count(const struct profile *profile, size_t sample) {
    uint32_t own = sample_id(&profile->samples, sample, DIMENSION_EVENT);
    return own != 0 && !(profile->events.items[own].flags & EVENT_IS_READ);
}

static uint64_t lost_samples(const struct profile *profile, size_t sample) {
    if (sample_id(&profile->samples, sample, DIMENSION_EVENT))
        return 0;
    uint32_t stack = sample_id(&profile->samples, sample, DIMENSION_STACK);
    bool is_lost = profile_is_marker(profile, profile->stacks.items[stack].location, MARKER_LOST);
    return is_lost ? sample_event_count(&profile->samples, sample) : 0;
}

static uint64_t memory_time(const struct profile *profile, size_t sample) {
    return sample_id(&profile->samples, sample, DIMENSION_ACCESS) ? cpu_time(profile, sample) : 0;
}

static uint64_t estimated_memory_time(const struct profile *profile, size_t sample) {
    uint32_t access = sample_id(&profile->samples, sample, DIMENSION_ACCESS);
    bool is_estimate = profile->memory.accesses.items[access].record.flags & ACCESS_IS_ESTIMATE;
    return is_estimate ? cpu_time(profile, sample) : 0;
}

static uint64_t bytes(const struct profile *profile, size_t sample) {
    return sample_bytes(&profile->samples, sample);
}

static uint64_t duration(const struct profile *profile, size_t sample) {
    return sample_duration_ns(&profile->samples, sample);
}

static uint64_t queue_time(const struct profile *profile, size_t sample) {
    return sample_queued_ns(&profile->samples, sample);
}

static bool has_gpu(const struct profile *profile) {
    return profile_property(profile, PROPERTY_GPU);
}

static bool has_mpi(const struct profile *profile) {
    return profile_property(profile, PROPERTY_MPI);
}

static bool has_accesses(const struct profile *profile) {
    return profile_property(profile, PROPERTY_ACCESSES);
}

static bool has_heap(const struct profile *profile) {
    return profile_property(profile, PROPERTY_HEAP);
}

static bool has_io(const struct profile *profile) { return profile_property(profile, PROPERTY_IO); }

static bool has_timed_io(const struct profile *profile) {
    return has_io(profile) &&
           strcmp(profile_property(profile, PROPERTY_IO), PROPERTY_IO_UNTIMED) != 0;
}

static bool has_time(const struct profile *profile) {
    for (size_t event = 1; event < profile->events.count; event++)
        if (!(profile->events.items[event].flags & EVENT_LACKS_TIME))
            return true;
    return profile->events.count == 1;
}

static bool has_waits(const struct profile *profile) {
    return profile_property(profile, PROPERTY_WAITS);
}

/* The part of METRIC_`of` that fell in a band of CPU utilization. */
#define IN_BAND(of, title, which)                                                                  \
    [METRIC_##of##_##which] = {                                                                    \
        title, NULL, has_waits, UNIT_NANOSECONDS, .whole = METRIC_##of, .band = BAND_##which}

#define CPU_TIME_IN(title, first, last)                                                            \
    "CPU Time:" title, cpu_time, has_time, UNIT_NANOSECONDS,                                       \
        .activities = ACTIVITY_BIT(ACTIVITY_##last + 1) - ACTIVITY_BIT(ACTIVITY_##first)
#define CPU_TIME_OF(title, activity) CPU_TIME_IN(title, activity, activity)

#define OF_MPI(unit, activity)                                                                     \
    has_mpi, UNIT_##unit, .leads = true, .activities = ACTIVITY_BIT(ACTIVITY_MPI_##activity)

static const struct metric_kind {
    const char *title;
    uint64_t (*read)(const struct profile *profile, size_t sample);
    bool (*applies)(const struct profile *profile); /* NULL for always */
    enum unit unit;
    bool is_default, is_per_event;
    bool leads;          /* where it applies, it is what the analysis is about */
    unsigned activities; /* of the samples that are read; 0 for all on a CPU */
    const char *brief;
    enum metric_id whole; /* that it is one band of, or 0 */
    enum band band;
} kinds[METRIC_ID_COUNT] = {
    [METRIC_CPU_TIME] = {"CPU Time", cpu_time, has_time, UNIT_NANOSECONDS, true, .brief = "CPU"},
    [METRIC_EFFECTIVE_TIME] = {CPU_TIME_OF("Effective Time", EFFECTIVE), .is_default = true,
                               .brief = "Effective"},
    [METRIC_SPIN_TIME] = {CPU_TIME_IN("Spin Time", SPIN_IMBALANCE, SPIN_OTHER), .is_default = true,
                          .brief = "Spin"},
    [METRIC_SPIN_IMBALANCE] = {CPU_TIME_OF("Spin Time:Imbalance or Serial Spinning",
                                           SPIN_IMBALANCE)},
    [METRIC_SPIN_LOCK] = {CPU_TIME_OF("Spin Time:Lock Contention", SPIN_LOCK)},
    [METRIC_SPIN_MPI] = {CPU_TIME_OF("Spin Time:MPI Busy Wait Time", SPIN_MPI)},
    [METRIC_SPIN_OTHER] = {CPU_TIME_OF("Spin Time:Other", SPIN_OTHER)},
    [METRIC_OVERHEAD_TIME] = {CPU_TIME_IN("Overhead Time", OVERHEAD_CREATION, OVERHEAD_OTHER),
                              .is_default = true, .brief = "Overhead"},
    [METRIC_OVERHEAD_CREATION] = {CPU_TIME_OF("Overhead Time:Creation", OVERHEAD_CREATION)},
    [METRIC_OVERHEAD_SCHEDULING] = {CPU_TIME_OF("Overhead Time:Scheduling", OVERHEAD_SCHEDULING)},
    [METRIC_OVERHEAD_REDUCTION] = {CPU_TIME_OF("Overhead Time:Reduction", OVERHEAD_REDUCTION)},
    [METRIC_OVERHEAD_ATOMICS] = {CPU_TIME_OF("Overhead Time:Atomics", OVERHEAD_ATOMICS)},
    [METRIC_OVERHEAD_OTHER] = {CPU_TIME_OF("Overhead Time:Other", OVERHEAD_OTHER)},
    [METRIC_WAIT_TIME] = {"Wait Time", off_cpu_time, has_waits, UNIT_NANOSECONDS, true,
                          .activities = ACTIVITY_BIT(ACTIVITY_BLOCKED), "Wait"},
    [METRIC_WAIT_COUNT] = {"Wait Count", event_count, has_waits, UNIT_NUMBER,
                           .activities = ACTIVITY_BIT(ACTIVITY_BLOCKED), "Waits"},
    [METRIC_SAMPLED_WAIT_TIME] = {"Sampled Wait Time", sampled_wait_time, has_waits,
                                  UNIT_NANOSECONDS, .activities = ACTIVITY_BIT(ACTIVITY_BLOCKED),
                                  "Sampled"},
    [METRIC_PREEMPTION_TIME] = {"Preemption Wait Time", off_cpu_time, has_waits, UNIT_NANOSECONDS,
                                .activities = ACTIVITY_BIT(ACTIVITY_PREEMPTED), "Preempted"},
    [METRIC_OFF_CPU_TIME] = {"Other Off-CPU Time", off_cpu_time, has_waits, UNIT_NANOSECONDS,
                             .activities = ACTIVITY_BIT(ACTIVITY_OFF_CPU), "Other"},
    [METRIC_THREAD_TIME] = {"Thread Time", thread_time, has_waits, UNIT_NANOSECONDS,
                            .activities = ACTIVITIES_OF_TIME, "Time"},
    [METRIC_CRITICAL_TIME] = {"Critical Time", critical_time, has_waits, UNIT_NANOSECONDS,
                              .activities = ACTIVITIES_OF_TIME, "Critical"},
    [METRIC_IDLE_CORE_TIME] = {"Idle Core Time", occupancy_idle_core_ns, has_waits,
                               UNIT_NANOSECONDS, .activities = ACTIVITIES_OF_TIME, "Idle Cores"},
    IN_BAND(WAIT_TIME, "Wait Time:Idle", IDLE),
    IN_BAND(WAIT_TIME, "Wait Time:Poor", POOR),
    IN_BAND(WAIT_TIME, "Wait Time:Ok", OK),
    IN_BAND(WAIT_TIME, "Wait Time:Ideal", IDEAL),
    IN_BAND(WAIT_TIME, "Wait Time:Over", OVER),
    IN_BAND(EFFECTIVE_TIME, "CPU Time:Effective Time:Idle", IDLE),
    IN_BAND(EFFECTIVE_TIME, "CPU Time:Effective Time:Poor", POOR),
    IN_BAND(EFFECTIVE_TIME, "CPU Time:Effective Time:Ok", OK),
    IN_BAND(EFFECTIVE_TIME, "CPU Time:Effective Time:Ideal", IDEAL),
    IN_BAND(EFFECTIVE_TIME, "CPU Time:Effective Time:Over", OVER),
    [METRIC_MEMORY_TIME] = {"Memory Time", memory_time, has_accesses, UNIT_NANOSECONDS,
                            .leads = true, .brief = "Memory"},
    [METRIC_ESTIMATED_MEMORY_TIME] = {"Memory Time:Estimated", estimated_memory_time, has_accesses,
                                      UNIT_NANOSECONDS, .leads = true, .brief = "Estimated"},
    [METRIC_LATENCY] = {"Total Latency (cycles)", hardware_latency, hardware_has_latencies,
                        UNIT_NUMBER, .leads = true, ACTIVITY_BIT(ACTIVITY_PRECISE_ACCESS),
                        "Latency"},
    [METRIC_LOADS] = {"Loads", hardware_loads, hardware_has_loads, UNIT_NUMBER, .leads = true,
                      ACTIVITY_BIT(ACTIVITY_PRECISE_ACCESS)},
    [METRIC_STORES] = {"Stores", hardware_stores, hardware_has_stores, UNIT_NUMBER, .leads = true,
                       ACTIVITY_BIT(ACTIVITY_PRECISE_ACCESS)},
    [METRIC_LLC_MISSES] = {"LLC Miss Count", hardware_llc_misses, hardware_has_levels, UNIT_NUMBER,
                           .leads = true, ACTIVITY_BIT(ACTIVITY_PRECISE_ACCESS), "LLC Misses"},
    [METRIC_REMOTE_TIME] = {"Remote Memory Time", hardware_remote_time, hardware_has_nodes,
                            UNIT_NANOSECONDS, .leads = true, .brief = "Remote"},
    [METRIC_LOCAL_TIME] = {"Local Memory Time", hardware_local_time, hardware_has_nodes,
                           UNIT_NANOSECONDS, .brief = "Local"},
    [METRIC_PAGE_FAULTS] = {"Page Faults", event_count, hardware_has_fault_sites, UNIT_NUMBER,
                            .leads = true, ACTIVITY_BIT(ACTIVITY_FAULT), "Faults"},
    [METRIC_ALLOCATION_SIZE] = {"Allocation Size", bytes, has_heap, UNIT_BYTES, .leads = true,
                                ACTIVITY_BIT(ACTIVITY_ALLOCATE), "Allocated"},
    [METRIC_DEALLOCATION_SIZE] = {"Deallocation Size", bytes, has_heap, UNIT_BYTES, .leads = true,
                                  ACTIVITY_BIT(ACTIVITY_FREE), "Freed"},
    [METRIC_ALLOCATIONS] = {"Allocations", event_count, has_heap, UNIT_NUMBER, .leads = true,
                            ACTIVITY_BIT(ACTIVITY_ALLOCATE), "Allocs"},
    [METRIC_LIVE_SIZE] = {"Allocation/Deallocation Delta", bytes, has_heap, UNIT_BYTES,
                          .leads = true, ACTIVITY_BIT(ACTIVITY_LIVE_AT_END), "Live at Exit"},
    [METRIC_PEAK_SIZE] = {"Peak Size", bytes, has_heap, UNIT_BYTES, .leads = true,
                          ACTIVITY_BIT(ACTIVITY_LIVE_AT_PEAK), "Peak"},
    [METRIC_IO_TIME] = {"I/O Time", duration, has_timed_io, UNIT_NANOSECONDS, .leads = true,
                        ACTIVITIES_OF_IO, "I/O"},
    [METRIC_BYTES_READ] = {"Bytes Read", bytes, has_io, UNIT_BYTES, .leads = true,
                           ACTIVITY_BIT(ACTIVITY_READ), "Read"},
    [METRIC_BYTES_WRITTEN] = {"Bytes Written", bytes, has_io, UNIT_BYTES, .leads = true,
                              ACTIVITY_BIT(ACTIVITY_WRITE), "Written"},
    [METRIC_IO_CALLS] = {"Call Count", event_count, has_io, UNIT_NUMBER, .leads = true,
                         ACTIVITIES_OF_IO, "Calls"},
    [METRIC_MPI_TIME] = {"MPI Time", duration, OF_MPI(NANOSECONDS, CALL), "MPI"},
    [METRIC_MPI_IMBALANCE] = {"MPI Imbalance", duration, OF_MPI(NANOSECONDS, DELAY), "Imbalance"},
    [METRIC_MPI_DELAY_CAUSED] = {"MPI Delay Caused", queue_time, OF_MPI(NANOSECONDS, BLAME),
                                 "Caused"},
    [METRIC_MPI_CALLS] = {"Call Count", event_count, OF_MPI(NUMBER, CALL), "Calls"},
    [METRIC_MPI_BYTES] = {"Bytes", bytes, OF_MPI(BYTES, CALL)},
    [METRIC_GPU_TIME] = {"Total Time", duration, has_gpu, UNIT_NANOSECONDS, .leads = true,
                         ACTIVITIES_ON_GPU, "GPU"},
    [METRIC_GPU_INSTANCES] = {"Instance Count", event_count, has_gpu, UNIT_NUMBER, .leads = true,
                              ACTIVITIES_ON_GPU, "Instances"},
    [METRIC_GPU_QUEUE_TIME] = {"Queue Time", queue_time, has_gpu, UNIT_NANOSECONDS, .leads = true,
                               ACTIVITIES_ON_GPU, "Queued"},
    [METRIC_GPU_BYTES] = {"Transfer Size", bytes, has_gpu, UNIT_BYTES, .leads = true,
                          ACTIVITY_BIT(ACTIVITY_GPU_TRANSFER), "Moved"},
    [METRIC_GPU_CALL_TIME] = {"GPU Call Time", duration, has_gpu, UNIT_NANOSECONDS, .leads = true,
                              ACTIVITY_BIT(ACTIVITY_GPU_CALL), "In Calls"},
    [METRIC_GPU_CALLS] = {"GPU Call Count", event_count, has_gpu, UNIT_NUMBER, .leads = true,
                          ACTIVITY_BIT(ACTIVITY_GPU_CALL), "Calls"},
    [METRIC_EVENT_COUNT] = {"Hardware Event Count", event_count, .unit = UNIT_NUMBER,
                            .is_per_event = true, .activities = ACTIVITIES_OF_EVENTS},
    [METRIC_EVENT_SAMPLES] = {"Hardware Event Sample Count", event_samples, .unit = UNIT_NUMBER,
                              .is_per_event = true, .activities = ACTIVITIES_OF_EVENTS},
    [METRIC_SAMPLE_COUNT] = {"Sample Count", sample_count, .unit = UNIT_NUMBER},
    [METRIC_LOST_SAMPLES] = {"Lost Samples", lost_samples, .unit = UNIT_NUMBER},
};

static bool applies(const struct profile *profile, enum metric_id id) {
    return !kinds[id].applies || kinds[id].applies(profile);
}

/* A collection without an event saw no CPU time pass, but an import without one cannot tell. */
static bool is_measured(const struct profile *profile, enum metric_id id) {
    if (kinds[id].read == cpu_time && profile->events.count == 1 &&
        profile_property(profile, PROPERTY_IMPORTER))
        return false;
    if (metric_needs_occupancy((struct metric){id}) && occupancy_cores(profile) == 0)
        return false;
    if ((id == METRIC_LIVE_SIZE || id == METRIC_PEAK_SIZE) && !profile_has_whole_heaps(profile))
        return false;
    if ((id == METRIC_MPI_IMBALANCE || id == METRIC_MPI_DELAY_CAUSED) &&
        profile->mpi.ranks.count == 1 && profile->mpi.size > 1)
        return false;
    if (id == METRIC_PREEMPTION_TIME)
        return profile_saw_waits_by(profile, "switches");
    return applies(profile, id);
}

/* Whether CPU Time stands beside other metrics by default. */
static bool has_company(const struct profile *profile) {
    return has_waits(profile) || has_accesses(profile) || has_heap(profile) || has_io(profile) ||
           has_gpu(profile);
}

struct metric metric_of(const struct profile *profile, enum metric_id id) {
    return (struct metric){id, is_measured(profile, id) ? kinds[id].unit : UNIT_NONE,
                           .brief = id != METRIC_CPU_TIME || has_company(profile) ? kinds[id].brief
                                                                                  : NULL};
}

struct metric metric_of_event(const struct profile *profile, enum metric_id id, uint32_t event) {
    const struct profile_event *own = &profile->events.items[event];
    return (struct metric){id, own->problem ? UNIT_NONE : kinds[id].unit, event,
                           .event_name = profile_string(profile, own->title ?: own->name)};
}

struct metric metric_in(const struct profile *profile, struct metric metric) {
    if (!metric.event_name) {
        metric.unit = metric_of(profile, metric.id).unit;
        return metric;
    }
    for (uint32_t event = 1; event < profile->events.count; event++) {
        struct metric own = metric_of_event(profile, metric.id, event);
        if (strcmp(own.event_name, metric.event_name) == 0)
            return own;
    }
    return (struct metric){metric.id, UNIT_NONE, .event_name = metric.event_name};
}

size_t metrics_with_id(const struct profile *profile, enum metric_id id, struct metric *out) {
    if (!applies(profile, id))
        return 0;
    if (!kinds[id].is_per_event) {
        *out = metric_of(profile, id);
        return 1;
    }
    size_t count = MIN(profile->events.count - 1, RECORD_EVENT_LIMIT);
    for (size_t i = 0; i < count; i++)
        out[i] = metric_of_event(profile, id, i + 1);
    return count;
}

static size_t metrics_of_sampled_counters(const struct profile *profile, struct metric *out) {
    size_t count = 0;
    for (uint32_t id = 1; id < profile->events.count && id <= RECORD_EVENT_LIMIT; id++) {
        const struct profile_event *event = &profile->events.items[id];
        if ((event->flags & (EVENT_IS_COUNTER | EVENT_TAKES_NO_SAMPLES)) == EVENT_IS_COUNTER &&
            !event->problem)
            out[count++] = metric_of_event(profile, METRIC_EVENT_COUNT, id);
    }
    return count;
}

size_t metrics_of_sampled_events(const struct profile *profile, struct metric *out) {
    return metrics_of_sampled_counters(profile, out)
               ?: metrics_with_id(profile, METRIC_EVENT_COUNT, out);
}

size_t metrics_available(const struct profile *profile, struct metric *out) {
    size_t count = 0;
    for (enum metric_id id = 0; id < METRIC_ID_COUNT; id++)
        count += metrics_with_id(profile, id, out + count);
    return count;
}

size_t metrics_default(const struct profile *profile, struct metric *out) {
    size_t count = 0;
    for (enum metric_id id = 0; id < METRIC_ID_COUNT; id++)
        if (kinds[id].leads && kinds[id].applies != has_mpi) /* which any analysis records */
            count += metrics_with_id(profile, id, out + count);
    if (profile_property(profile, PROPERTY_POWER)) /* which is about wake-ups */
        count += metrics_with_id(profile, METRIC_WAIT_COUNT, out + count);
    if (has_heap(profile)) /* whose hooks add to the time of each allocation */
        return count;
    if (count > 0)
        return count + metrics_with_id(profile, METRIC_CPU_TIME, out + count);
    for (enum metric_id id = 0; id < METRIC_ID_COUNT; id++)
        if (kinds[id].is_default)
            count += metrics_with_id(profile, id, out + count);
    if (profile_has_custom_events(profile))
        count += metrics_of_sampled_counters(profile, out + count);
    if (count == 0)
        out[count++] = metric_of_event(profile, METRIC_EVENT_COUNT, 1);
    return count;
}

bool metric_leads(struct metric metric) { return kinds[metric.id].leads; }

unsigned metric_activities(struct metric metric) {
    return kinds[kinds[metric.id].whole ?: metric.id].activities ?: ACTIVITIES_ON_CPU;
}

uint64_t metric_amount(const struct profile *profile, const struct metric *metric, size_t sample) {
    if (metric->unit == UNIT_NONE ||
        !sample_is_among(&profile->samples, sample, metric_activities(*metric)) ||
        (metric->event && metric->event != sample_id(&profile->samples, sample, DIMENSION_EVENT)))
        return 0;
    const struct metric_kind *kind = &kinds[metric->id];
    return kind->whole ? occupancy_part(profile, sample, kinds[kind->whole].read(profile, sample),
                                        kind->band)
                       : kind->read(profile, sample);
}

bool batch_next(const struct profile *profile, struct batch *batch) {
    size_t first = batch->first + batch->count;
    size_t count = MIN(profile->samples.count - first, BATCH_SIZE);
    const struct packed column = profile->samples.ids[DIMENSION_ACTIVITY];
    unsigned activities = 0;
    for (size_t i = first; i < first + (column.bytes ? count : MIN(count, 1)); i++)
        activities |= ACTIVITY_BIT(packed_get(&column, i));
    *batch = (struct batch){first, count, activities};
    return count > 0;
}

bool metric_amounts(const struct profile *profile, const struct metric *metric,
                    const struct batch *batch, uint64_t amounts[BATCH_SIZE]) {
    unsigned own = metric_activities(*metric) & batch->activities;
    if (metric->unit == UNIT_NONE || !own)
        return false;
    const struct metric_kind *kind = &kinds[metric->id];
    size_t first = batch->first, count = batch->count;
    const struct profile_samples *samples = &profile->samples;
    if (metric->event) {
        for (size_t i = 0; i < count; i++)
            amounts[i] = sample_id(samples, first + i, DIMENSION_EVENT) == metric->event
                             ? metric_amount(profile, metric, first + i)
                             : 0;
    } else if (kind->whole) {
        for (size_t i = 0; i < count; i++)
            amounts[i] = metric_amount(profile, metric, first + i);
    } else if (kind->read == cpu_time && own == batch->activities) {
        packed_read(&samples->weight_ns, first, count, amounts);
    } else if (kind->read == cpu_time || kind->read == off_cpu_time) { /* without a branch */
        const struct packed activities = samples->ids[DIMENSION_ACTIVITY];
        const struct packed times_ns =
            kind->read == cpu_time ? samples->weight_ns : samples->off_cpu_ns;
        for (size_t i = 0; i < count; i++)
            amounts[i] =
                packed_get(&times_ns, first + i) * (own >> packed_get(&activities, first + i) & 1);
    } else {
        for (size_t i = 0; i < count; i++)
            amounts[i] = sample_is_among(&profile->samples, first + i, own)
                             ? kind->read(profile, first + i)
                             : 0;
    }
    return true;
}

const char *metric_title(struct metric metric, struct arena *arena) {
    const char *title = metric.stands_alone ? metric_own_title(metric) : kinds[metric.id].title;
    return metric.event_name ? arena_format(arena, "%s:%s", title, metric.event_name) : title;
}

const char *metric_own_title(struct metric metric) {
    const char *colon = strrchr(kinds[metric.id].title, ':');
    return metric.event_name ?: colon ? colon + 1 : kinds[metric.id].title;
}

static bool is_spelled(const char *title, const char *name) {
    for (;; title++, name++) {
        title += strspn(title, " ");
        name += strspn(name, " ");
        if (!*title || tolower((unsigned char)*title) != tolower((unsigned char)*name))
            return !*title && !*name;
    }
}

bool metric_is_named(struct metric metric, const char *name) {
    static const char whole[] = "CPU Time:";
    AUTO(arena) struct arena arena = {0};
    const char *title = metric_title(metric, &arena);
    return is_spelled(title, name) ||
           (metric_is_of_operations(metric) && metric.brief && is_spelled(metric.brief, name)) ||
           (text_starts_with(title, whole) && is_spelled(title + strlen(whole), name));
}

bool metric_is_part(struct metric metric) {
    return !metric.stands_alone && strchr(kinds[metric.id].title, ':');
}

bool metric_needs_occupancy(struct metric metric) {
    return metric.id == METRIC_IDLE_CORE_TIME || kinds[metric.id].whole;
}
