#include "import/perf/samples.h"

#include "base/clock.h"
#include "base/memory.h"
#include "import/perf/stacks.h"

#include <inttypes.h>

enum {
    FLUSH_COUNT = 1 << 16,
    MISC_FILTERED = 1 << 15, /* the "lost" samples were dropped on purpose */
};

/* Far above any real count or weight, and low enough for a sum of many. */
static const uint64_t amount_limit = UINT64_C(1) << 48;

struct held_sample {
    uint64_t clock_ns, count;
    uint32_t thread, stack, cpu;
    uint16_t event; /* in the header */
    enum __attribute__((packed)) { SAMPLE_TAKEN, SAMPLE_READ, SAMPLE_LOST } kind;
    bool is_idle;
};

struct counter_state {
    uint64_t value, clock_ns;
};

void perf_samples_deinit(struct perf_samples *samples) {
    vector_each (tally, &samples->tallies)
        vector_deinit(&tally->gaps);
    vector_deinit(&samples->tallies);
    vector_deinit(&samples->held);
    vector_deinit(&samples->counters);
    interner_deinit(&samples->counter_keys);
}

/* `id` may be 0 where the file has none, and `owner` is the thread that has its own copy, or 0. */
static struct counter_state *counter_state(struct perf_samples *samples, struct held_sample sample,
                                           uint64_t id, uint32_t owner) {
    uint64_t key[] = {id, map_pair(sample.event, owner), id ? 0 : sample.cpu};
    uint32_t index = interner_add(&samples->counter_keys, bytes_of(key, sizeof key), NULL);
    if (index >= samples->counters.count)
        vector_resize(&samples->counters, index + 1);
    return &samples->counters.items[index];
}

static void hold(struct perf_samples *samples, struct held_sample sample) {
    sample.count = MIN(sample.count, amount_limit);
    vector_push(&samples->held, sample);
    if (sample.kind == SAMPLE_LOST)
        return;
    struct event_tally *tally = &samples->tallies.items[sample.event];
    ++*(sample.kind == SAMPLE_READ ? &tally->read_count : &tally->sample_count);
    tally->total += (double)sample.count;
}

/* A group's sample holds the running total of each member. Returns how far its own has come. */
static uint64_t read_counters(struct perf_samples *samples, const struct perf_event_attr *attr,
                              const struct perf_record *record, struct held_sample sample) {
    const struct perf_header *header = samples->header;
    struct perf_counter counter;
    for (size_t i = 0; perf_record_counter(record, attr, i, &counter); i++) {
        const struct recorded_event *member = perf_header_event(header, counter.id);
        if (!member)
            continue;
        struct counter_state *state =
            counter_state(samples, sample, counter.id, attr->inherit ? sample.thread : 0);
        struct held_sample reading = sample;
        reading.count = counter.value - MIN(state->value, counter.value);
        reading.event = member - header->events.items;
        reading.kind = SAMPLE_READ;
        state->value = counter.value;
        if (reading.event == sample.event)
            sample.count = reading.count;
        else if (reading.count > 0)
            hold(samples, reading);
    }
    return sample.count;
}

static void note_gap(struct perf_samples *samples, struct held_sample sample, uint64_t counter_id) {
    struct counter_state *last = counter_state(samples, sample, counter_id, sample.thread);
    if (last->clock_ns && sample.clock_ns > last->clock_ns && !sample.is_idle)
        vector_push(
            &samples->tallies.items[sample.event].gaps,
            (struct sample_gap){(float)sample.count, (float)(sample.clock_ns - last->clock_ns)});
    last->clock_ns = sample.clock_ns;
}

static uint64_t clock_interval_ns(const struct perf_event_attr *attr) {
    return attr->freq ? NS_PER_S / MAX(attr->sample_freq, 1) : attr->sample_period;
}

void perf_samples_add(struct perf_samples *samples, const struct recorded_event *event,
                      uint64_t counter_id, const struct perf_record *record, uint32_t thread,
                      uint32_t stack) {
    const struct perf_event_attr *attr = &event->attr;
    if (samples->tallies.count < samples->header->events.count)
        vector_resize(&samples->tallies, samples->header->events.count);
    struct held_sample sample = {record->clock_ns,
                                 record->sample.period,
                                 thread,
                                 stack,
                                 record->cpu,
                                 event - samples->header->events.items,
                                 .is_idle = record->pid == 0};
    if (attr->freq && !(attr->sample_type & PERF_SAMPLE_PERIOD))
        sample.count = perf_attr_is_clock(attr) ? clock_interval_ns(attr) : 1;
    sample.count = read_counters(samples, attr, record, sample);
    if (perf_attr_is_cycles(attr))
        note_gap(samples, sample, counter_id);
    samples->idle_count += sample.is_idle;
    hold(samples, sample);
}

static void hold_loss(struct perf_samples *samples, uint64_t clock_ns, uint32_t cpu,
                      uint64_t count) {
    if (count > 0)
        hold(samples, (struct held_sample){clock_ns, count, .cpu = cpu, .kind = SAMPLE_LOST});
}

void perf_samples_add_loss(struct perf_samples *samples, const struct perf_record *record) {
    if (record->type == PERF_RECORD_LOST_SAMPLES && record->misc & MISC_FILTERED)
        return;
    /* As it ends, perf adds each event's own count of overflows, without a time. */
    if (record->type == PERF_RECORD_LOST_SAMPLES && !record->clock_ns) {
        samples->final_lost_count += record->lost_count;
        return;
    }
    samples->overflow_count += record->type == PERF_RECORD_LOST ? record->lost_count : 0;
    hold_loss(samples, record->clock_ns, record->cpu, record->lost_count);
}

static uint32_t flags_of(const struct perf_header *header, const struct perf_event_attr *attr,
                         const struct event_tally *tally) {
    enum stack_source stacks = perf_stack_source(header, attr);
    return (attr->exclude_kernel ? 0 : EVENT_SEES_KERNEL) |
           (stacks == STACKS_NONE ? 0 : EVENT_HAS_STACKS) |
           (stacks == STACKS_CHAINED || stacks == STACKS_BRANCHED ? EVENT_HAS_CHAINS : 0) |
           (perf_attr_is_hardware(attr) ? EVENT_IS_HARDWARE : 0) |
           (tally->ns_per_count == 0 ? EVENT_LACKS_TIME : 0) |
           (tally->ns_per_count > 0 && !perf_attr_is_clock(attr) ? EVENT_ESTIMATES_TIME : 0) |
           (tally->sample_count == 0 && tally->read_count > 0 ? EVENT_IS_READ : 0);
}

/* perf's event for records about tasks, and one that stands for a hardware trace. */
static bool never_samples(const struct perf_event_attr *attr) {
    return (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY) ||
           (attr->type >= PERF_TYPE_MAX && !attr->freq && attr->sample_period == 1);
}

static uint32_t write_event(const struct perf_samples *samples, size_t index,
                            struct interner *names, struct recorder *recorder) {
    const struct recorded_event *event = &samples->header->events.items[index];
    const char *plain = perf_header_event_name(event, &names->arena), *name = plain;
    for (unsigned number = 2; interner_find(names, bytes_of_string(name)); number++)
        name = arena_format(&names->arena, "%s #%u", plain, number);
    interner_add_string(names, name);
    return recorder_add_event(
        recorder,
        (struct record_event){
            .name = name,
            .flags = flags_of(samples->header, &event->attr, &samples->tallies.items[index]),
            .interval_ns = perf_attr_is_clock(&event->attr) ? clock_interval_ns(&event->attr) : 0,
            .stack_size = event->attr.sample_stack_user,
        });
}

/* Those with samples come first, since reports may default to the first. */
static struct error *write_events(const struct perf_samples *samples, struct recorder *recorder,
                                  uint32_t *ids) {
    AUTO(interner) struct interner names = {0};
    for (size_t i = 0; i < samples->tallies.count; i++) {
        if (samples->tallies.items[i].sample_count + samples->tallies.items[i].read_count == 0)
            continue;
        if (interner_count(&names) == RECORD_EVENT_LIMIT)
            return error_hint(error_new(ERROR_FORMAT,
                                        "it has samples of more than the limit of %d events",
                                        RECORD_EVENT_LIMIT),
                              "record fewer events at a time");
        ids[i] = write_event(samples, i, &names, recorder);
    }
    for (size_t i = 0; i < samples->tallies.count && interner_count(&names) < RECORD_EVENT_LIMIT;
         i++)
        if (!ids[i] && !never_samples(&samples->header->events.items[i].attr))
            ids[i] = write_event(samples, i, &names, recorder);
    return NULL;
}

static void explain_time(const struct perf_samples *samples, struct import *import) {
    double cycles = 0, time_ns = 0;
    bool sees_kernel = false, sees_user = false;
    for (size_t i = 0; i < samples->tallies.count; i++) {
        const struct event_tally *tally = &samples->tallies.items[i];
        const struct perf_event_attr *attr = &samples->header->events.items[i].attr;
        time_ns += tally->total * tally->ns_per_count;
        cycles += tally->ns_per_count > 0 && perf_attr_is_cycles(attr) ? tally->total : 0;
        sees_kernel |= tally->ns_per_count > 0 && !attr->exclude_kernel;
        sees_user |= tally->ns_per_count > 0 && !attr->exclude_user;
    }
    const char *hint = "to measure it, record with `-e cpu-clock` as well";
    if (time_ns == 0 && samples->held.count > 0)
        import_notice(import, hint, "no event in the file tells CPU time, so reports count events");
    if (time_ns == 0)
        return;
    if (cycles > 0)
        import_notice(import, hint,
                      "CPU time is an estimate: cycles at the %.2f GHz that the "
                      "spacing of the samples shows",
                      cycles / time_ns);
    if (!sees_kernel || !sees_user)
        import_notice(import, NULL, "time in %s was not sampled, and is in no row",
                      sees_user ? "the kernel" : "user mode");
    if (samples->idle_count > 0)
        import_notice(import, NULL, "%" PRIu64 " samples are of idle CPUs, and weigh no CPU time",
                      samples->idle_count);
}

static void explain_stacks(const struct perf_samples *samples, struct import *import) {
    unsigned sources = 0;
    for (size_t i = 0; i < samples->tallies.count; i++)
        if (samples->tallies.items[i].sample_count > 0)
            sources |=
                1U << perf_stack_source(samples->header, &samples->header->events.items[i].attr);
    if (sources & 1U << STACKS_FOREIGN)
        import_notice(import,
                      "import the file on a machine of that kind, or record with `--call-graph fp`",
                      "stack copies from %s cannot be unwound here, so user code has no callers",
                      samples->header->architecture ?: "another architecture");
    if (sources & 1U << STACKS_CHAINED)
        import_notice(import, "`perf record --call-graph dwarf` gives stacks that Attune checks",
                      "the stacks follow frame pointers, so code without one hides its callers");
    if (sources & 1U << STACKS_BRANCHED)
        import_notice(
            import, NULL,
            "the stacks come from the CPU's branch records, which hold only the innermost calls");
}

static uint64_t weight_of(double ns_per_count, uint64_t count) {
    return (uint64_t)MIN(ns_per_count * (double)count + 0.5, (double)amount_limit);
}

struct error *perf_samples_write(struct perf_samples *samples, struct import *import) {
    struct recorder *recorder = &import->recorder;
    vector_resize(&samples->tallies, samples->header->events.count);
    cpu_time_calibrate(samples->header, samples->tallies.items);
    AUTO(free) uint32_t *ids = NEW_ARRAY(uint32_t, samples->tallies.count);
    TRY(write_events(samples, recorder, ids));
    explain_time(samples, import);
    explain_stacks(samples, import);
    hold_loss(samples, 0, RECORD_NO_CPU,
              samples->final_lost_count - MIN(samples->overflow_count, samples->final_lost_count));

    double total_ns = 0, taken_count = 0; /* a lost sample weighs what the others do on average */
    vector_each (held, &samples->held) {
        const struct event_tally *tally = &samples->tallies.items[held->event];
        /* An event that takes samples has all of its count in those. */
        if (held->kind == SAMPLE_LOST || (held->kind == SAMPLE_READ && tally->sample_count > 0))
            continue;
        uint64_t weight_ns = held->is_idle ? 0 : weight_of(tally->ns_per_count, held->count);
        total_ns += (double)weight_ns;
        taken_count += held->kind == SAMPLE_TAKEN;
        recorder_add_sample(recorder, (struct record_sample){held->clock_ns, held->thread,
                                                             held->stack, weight_ns, held->cpu,
                                                             ids[held->event], held->count});
        if (recorder->sample_count % FLUSH_COUNT == 0)
            TRY(recorder_flush(recorder));
    }
    vector_each (held, &samples->held)
        if (held->kind == SAMPLE_LOST)
            recorder_add_sample(
                recorder, (struct record_sample){
                              held->clock_ns, .stack = recorder_marker_stack(recorder, MARKER_LOST),
                              weight_of(total_ns / MAX(taken_count, 1), held->count), held->cpu,
                              .count = held->count});
    return NULL;
}
