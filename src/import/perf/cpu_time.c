#include "import/perf/cpu_time.h"

enum {
    /* In a shorter gap, the time that a sample itself takes bends the rate. */
    SHORTEST_GAP_NS = 20000,
    FEWEST_GAPS = 20,
    /* More might have to take turns on the counters, and then miss some of the time. */
    MOST_HARDWARE_EVENTS = 2,
    PMU_SHIFT = 32, /* on a hybrid CPU, the high half of `config` names the kind of core */
};

static const double lowest_ghz = 0.2, highest_ghz = 7;

bool perf_attr_is_clock(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool perf_attr_is_cycles(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_HARDWARE &&
           ((uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES ||
            (uint32_t)attr->config == PERF_COUNT_HW_REF_CPU_CYCLES);
}

bool perf_attr_is_hardware(const struct perf_event_attr *attr) {
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

static uint64_t pmu_of(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_HARDWARE ? attr->config >> PMU_SHIFT : 0;
}

static bool overlap(const struct perf_event_attr *a, const struct perf_event_attr *b) {
    return pmu_of(a) == pmu_of(b) &&
           ((!a->exclude_user && !b->exclude_user) || (!a->exclude_kernel && !b->exclude_kernel));
}

static int compare_rates(const void *left, const void *right) {
    const struct sample_gap *a = left, *b = right;
    return COMPARE(a->count / a->time_ns, b->count / b->time_ns);
}

/* A gap in which the thread also waited shows too low a rate, so only those near the highest
 * rates count. They must hold most of the cycles. 0 if they do not. */
static double measure_ns_per_cycle(struct event_tally *tally) {
    size_t kept = 0;
    vector_each (gap, &tally->gaps)
        if (gap->time_ns >= SHORTEST_GAP_NS)
            tally->gaps.items[kept++] = *gap;
    tally->gaps.count = kept;
    if (kept < FEWEST_GAPS)
        return 0;
    vector_sort(&tally->gaps, compare_rates);
    struct sample_gap fast = tally->gaps.items[kept * 9 / 10];
    double usual_ghz = fast.count / fast.time_ns, cycles = 0, time_ns = 0;
    vector_each (gap, &tally->gaps) {
        double ghz = gap->count / gap->time_ns;
        if (ghz >= usual_ghz * 2 / 3 && ghz <= usual_ghz * 3 / 2) {
            cycles += gap->count;
            time_ns += gap->time_ns;
        }
    }
    bool is_sound = cycles > tally->total / 2 && cycles >= lowest_ghz * time_ns &&
                    cycles <= highest_ghz * time_ns;
    return is_sound ? time_ns / cycles : 0;
}

/* Marks the events of a kind that have counts and do not overlap. False if there are none. */
static bool choose(const struct perf_header *header, struct event_tally *tallies,
                   bool (*is_of_kind)(const struct perf_event_attr *)) {
    bool has_any = false;
    for (size_t i = 0; i < header->events.count; i++) {
        const struct perf_event_attr *attr = &header->events.items[i].attr;
        bool is_chosen = is_of_kind(attr) && tallies[i].total > 0;
        for (size_t earlier = 0; is_chosen && earlier < i; earlier++)
            is_chosen = tallies[earlier].ns_per_count == 0 ||
                        !overlap(attr, &header->events.items[earlier].attr);
        tallies[i].ns_per_count = is_chosen;
        has_any |= is_chosen;
    }
    return has_any;
}

static bool may_take_turns(const struct perf_header *header, const struct perf_event_attr *attr) {
    size_t count = 0;
    vector_each (event, &header->events)
        count += perf_attr_is_hardware(&event->attr) &&
                 (!pmu_of(&event->attr) || pmu_of(&event->attr) == pmu_of(attr));
    return count > MOST_HARDWARE_EVENTS;
}

void cpu_time_calibrate(const struct perf_header *header, struct event_tally *tallies) {
    if (choose(header, tallies, perf_attr_is_clock) ||
        !choose(header, tallies, perf_attr_is_cycles))
        return;
    double measured_cycles = 0, measured_ns = 0, other_cycles = 0;
    for (size_t i = 0; i < header->events.count; i++) {
        struct event_tally *tally = &tallies[i];
        if (tally->ns_per_count == 0)
            continue;
        bool is_partial = may_take_turns(header, &header->events.items[i].attr);
        double rate = is_partial ? 0 : measure_ns_per_cycle(tally);
        *(rate > 0 ? &measured_cycles : &other_cycles) += tally->total;
        measured_ns += rate * tally->total;
        tally->ns_per_count = rate > 0 ? rate : -1;
    }
    /* A kind of core that was hardly used borrows the rate of the others. */
    bool is_known = other_cycles < measured_cycles / 10;
    for (size_t i = 0; i < header->events.count; i++)
        if (!is_known || tallies[i].ns_per_count < 0)
            tallies[i].ns_per_count = is_known ? measured_ns / measured_cycles : 0;
}
