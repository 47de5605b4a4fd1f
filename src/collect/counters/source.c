#include "collect/counters/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/perf/events.h"
#include "trace/property.h"

#include <inttypes.h>

enum { RING_BUDGET = 4 }; /* for all that share none, in rings of the size of that for time */
#define READING_INTERVAL_NS (200 * NS_PER_MS)
#define MERGING_NS NS_PER_MS        /* of the samples of an event that samples every time */
#define TELLING_NS (10 * NS_PER_MS) /* of running, in which a busy event must have counted */

_Static_assert((int)SCHEDULE_GROUP_LIMIT <= (int)PERF_GROUP_LIMIT, "a group is read at once");

/* Since the counter was opened. */
struct tally {
    uint64_t count, enabled_ns, running_ns;
};

struct counter {
    struct perf_tap tap;
    struct counter_source *source;
    const struct planned_event *event; /* NULL for a clock */
    /* The time that the kernel calls enabled includes that on other CPUs, and so on other types of
     * core. A clock is an event that counts nothing, and runs whenever the target is on its CPUs.
     */
    const struct counter *clock; /* or NULL */
    const struct counter *leader;
    struct counter *original; /* itself, unless its group repeats another */
    struct record_event record;
    struct tally latest;               /* that has been written */
    uint64_t sample_count, kept_count; /* the second is of occurrences, since then */
};

struct reading {
    uint64_t clock_ns;
    struct tally *tallies; /* by counter */
};

struct held_sample {
    struct record_sample record; /* with a clock reading for its time */
    struct counter *counter;
};

/* Samples and readings are held, because news of a pause may come late. */
struct counter_source {
    struct source source;
    struct session *session;
    const struct counter_plan *plan;
    unsigned run;
    VECTOR(struct counter) counters; /* they never move */
    VECTOR(struct held_sample) samples;
    VECTOR(struct reading) readings;
    uint64_t read_ns, written_ns;
    bool was_paused;
};

static bool samples_all(const struct perf_event_attr *attr) {
    return !attr->freq && attr->sample_period == 1;
}

static bool merge(struct counter_source *source, const struct held_sample *sample) {
    enum { LOOK_BACK = 16 };
    for (size_t i = source->samples.count; i-- > 0 && i + LOOK_BACK >= source->samples.count;) {
        struct record_sample *earlier = &source->samples.items[i].record;
        if (earlier->time_ns + MERGING_NS < sample->record.time_ns ||
            earlier->time_ns <= source->read_ns)
            return false;
        if (earlier->event == sample->record.event && earlier->stack == sample->record.stack &&
            earlier->thread == sample->record.thread && earlier->cpu == sample->record.cpu &&
            !pauses_touch(&source->session->recorder.pauses, earlier->time_ns,
                          sample->record.time_ns)) {
            earlier->count += sample->record.count;
            return true;
        }
    }
    return false;
}

static void on_sample(void *context, const struct tapped_sample *tapped) {
    struct counter *counter = context;
    struct held_sample sample = {{tapped->record->clock_ns, tapped->thread->id, tapped->stack,
                                  .cpu = tapped->cpu, counter->record.id,
                                  tapped->record->sample.period},
                                 counter};
    counter->sample_count++;
    if (tapped->stack && !(samples_all(&counter->tap.attr) && merge(counter->source, &sample)))
        vector_push(&counter->source->samples, sample);
}

static void give_up(struct counter *counter, const char *problem) {
    counter->record.problem = problem;
    trace_writer_add(counter->source->session->recorder.writer,
                     &(struct record){RECORD_EVENT, .event = counter->record});
}

/* If a group cannot be read, no other is taken either, and the next reading has it all. But a
 * thread that started while an attach opened the group has a part of it for as long as it lives. */
static void take_reading(struct counter_source *source, uint64_t clock_ns, bool is_last) {
    AUTO(free) struct tally *tallies = NEW_ARRAY(struct tally, source->counters.count);
    struct perf_reading group = {0};
    const struct counter *first = source->counters.items;
    vector_each (counter, &source->counters) {
        if (!counter->tap.is_open)
            continue;
        if (counter->leader == counter)
            group = perf_events_read(counter->tap.events, &counter->tap);
        if (group.has_failed && !is_last)
            return;
        if (counter->event && group.has_failed)
            give_up(counter->original, "the kernel would not tell its count");
        struct tally *tally = &tallies[counter->original - first];
        tally->count += group.counts[counter - counter->leader];
        tally->running_ns += group.running_ns;
        tally->enabled_ns = tallies[(counter->clock ?: counter) - first].running_ns;
    }
    source->read_ns = clock_ns;
    vector_push(&source->readings, (struct reading){clock_ns, MOVE(tallies)});
}

static void write_samples(struct counter_source *source, uint64_t clock_ns) {
    struct recorder *recorder = &source->session->recorder;
    size_t kept = 0;
    vector_each (sample, &source->samples) {
        struct record record = {RECORD_SAMPLE, .sample = sample->record};
        if (record.sample.time_ns > clock_ns) {
            source->samples.items[kept++] = *sample;
        } else if (!session_was_paused_at(source->session, record.sample.time_ns) &&
                   !map_get(&recorder->ignored_threads, record.sample.thread)) {
            record.sample.time_ns = recorder_time_ns(recorder, record.sample.time_ns);
            trace_writer_add(recorder->writer, &record);
            sample->counter->kept_count += record.sample.count;
        }
    }
    source->samples.count = kept;
}

static double unpaused_share(const struct pauses *pauses, uint64_t begin_ns, uint64_t end_ns) {
    uint64_t unpaused_ns = 0;
    for (uint64_t at_ns = begin_ns, next_ns; at_ns < end_ns; at_ns = next_ns) {
        next_ns = MIN(pauses_next_request_ns(pauses, at_ns), end_ns);
        unpaused_ns += pauses_cover(pauses, at_ns) ? 0 : next_ns - at_ns;
    }
    return begin_ns < end_ns ? (double)unpaused_ns / (double)(end_ns - begin_ns)
                             : !pauses_cover(pauses, end_ns);
}

static uint64_t advance(uint64_t *total, uint64_t reached, double share) {
    uint64_t step = reached - MIN(*total, reached);
    *total += step;
    return (uint64_t)((double)step * share);
}

/* Where the kernel counted more than is profiled, samples are all that tells the two apart. */
static void write_reading(struct counter_source *source, const struct reading *reading) {
    struct session *session = source->session;
    struct recorder *recorder = &session->recorder;
    write_samples(source, reading->clock_ns);
    double share = unpaused_share(&recorder->pauses, MAX(source->written_ns, recorder->origin_ns),
                                  reading->clock_ns);
    bool is_mixed =
        share < 1 || counts_are_shared(session->selection) || recorder->ignored_threads.count > 0;
    const struct tally *tally = reading->tallies;
    vector_each (counter, &source->counters) {
        struct record_count record = {
            recorder_time_ns(recorder, reading->clock_ns), counter->record.id,
            advance(&counter->latest.count, tally->count, share),
            advance(&counter->latest.enabled_ns, tally->enabled_ns, share),
            advance(&counter->latest.running_ns, tally->running_ns, share)};
        if (counter->tap.is_open && counter->tap.attr.sample_period &&
            (is_mixed || counter->tap.events->has_repeats))
            record.count = counter->kept_count;
        counter->kept_count = 0;
        if (record.event && counter->tap.is_open && (record.enabled_ns || record.count))
            trace_writer_add(recorder->writer, &(struct record){RECORD_COUNT, .count = record});
        tally++;
    }
    source->written_ns = reading->clock_ns;
}

static void write_readings(struct counter_source *source, uint64_t clock_ns) {
    size_t kept = 0;
    vector_each (reading, &source->readings) {
        if (reading->clock_ns > clock_ns) {
            source->readings.items[kept++] = *reading;
            continue;
        }
        write_reading(source, reading);
        free(reading->tallies);
    }
    source->readings.count = kept;
}

/* A pause ends a stretch at once, so that little of any stretch lies on its other side. */
static void drain(struct source *base) {
    struct counter_source *source = (struct counter_source *)base;
    uint64_t now_ns = clock_now_ns();
    bool is_paused = session_is_paused(source->session);
    if (is_paused != source->was_paused || now_ns - source->read_ns >= READING_INTERVAL_NS)
        take_reading(source, now_ns, false);
    source->was_paused = is_paused;
}

static void settle(struct source *base) {
    struct counter_source *source = (struct counter_source *)base;
    write_readings(source, source->session->steered_ns - SESSION_LATENESS_NS);
}

static void stop(struct source *base) {
    struct counter_source *source = (struct counter_source *)base;
    struct session *session = source->session;
    take_reading(source, clock_now_ns(), true);
    write_readings(source, UINT64_MAX);
    write_samples(source, UINT64_MAX);
    uint64_t lost_count = 0, sample_count = 0;
    const char *throttled = NULL;
    vector_each (counter, &source->counters) {
        lost_count += counter->tap.lost_count;
        sample_count += counter->sample_count;
        throttled = counter->tap.was_throttled && counter->event ? counter->event->name : throttled;
        if (counter->event && counter->event->is_busy && counter->latest.count == 0 &&
            counter->latest.running_ns >= TELLING_NS)
            give_up(counter, "it always reads 0");
    }
    if (throttled)
        session_warn(
            session,
            error_hint(error_new(ERROR_FAILED, "the kernel throttled %s, so its count is too low",
                                 throttled),
                       "raise the sampling-interval, or that event's period"));
    if (lost_count > sample_count / 100)
        session_warn(session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%" PRIu64 " of %" PRIu64 " samples of events were lost, "
                                          "so rows lack what they stood for",
                                          lost_count, lost_count + sample_count),
                                "raise `ulimit -l` for larger buffers, or the events' periods"));
}

static void free_source(struct source *base) {
    struct counter_source *source = (struct counter_source *)base;
    vector_each (reading, &source->readings)
        free(reading->tallies);
    vector_deinit(&source->readings);
    vector_deinit(&source->samples);
    vector_deinit(&source->counters);
    free(source);
}

static struct counter *add_counter(struct counter_source *source, struct perf_event_attr attr,
                                   const struct core_type *core) {
    vector_push(&source->counters, (struct counter){.source = source});
    struct counter *counter = vector_last(&source->counters);
    attr.read_format = PERF_GROUP_FORMAT;
    counter->leader = counter->original = counter;
    /* The kernel's own events may come in floods, and two of one kind may write the same id. */
    counter->tap = (struct perf_tap){attr,
                                     core ? &core->unit->cpus : NULL,
                                     .shares_ring = core,
                                     .ring_divisor = core || samples_all(&attr) ? 1 : 4,
                                     on_sample,
                                     counter};
    counter->tap.omits_stacks = source->plan->request->omits_stacks;
    vector_push(&source->session->taps, &counter->tap);
    return counter;
}

struct source *counter_source_new(struct session *session, const struct counter_plan *plan,
                                  unsigned run) {
    struct counter_source *source = NEW(struct counter_source);
    *source = (struct counter_source){
        {.drain = drain, .settle = settle, .stop = stop, .free = free_source}, session, plan, run};
    vector_reserve(&source->counters, plan->groups.count * (SCHEDULE_GROUP_LIMIT + 1));
    const struct core_type *core = NULL;
    const struct counter *clock = NULL;
    vector_each (group, &plan->groups) {
        for (size_t i = 0; group->run == run && i < group->members.count; i++) {
            const struct planned_event *event = &plan->events.items[group->members.items[i]];
            if (event->core != core) {
                core = event->core;
                clock = add_counter(source,
                                    (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                             .config = PERF_COUNT_SW_DUMMY},
                                    core);
            }
            struct counter *counter = add_counter(source, event->attr, core);
            counter->tap.leads_next = i + 1 < group->members.count;
            counter->event = event;
            counter->clock = clock;
            counter->leader = counter - i;
            counter->record.group = core ? group - plan->groups.items + 1 : 0;
            vector_each (other, &source->counters)
                if (group->repeats && other->record.group == group->repeats &&
                    other->event == event)
                    counter->tap.context = counter->original = other;
        }
    }
    size_t own_count = 0;
    vector_each (counter, &source->counters)
        own_count += !counter->tap.shares_ring;
    vector_each (counter, &source->counters)
        while (!counter->tap.shares_ring && counter->tap.ring_divisor * RING_BUDGET < own_count)
            counter->tap.ring_divisor *= 2;
    return &source->source;
}

struct record_event counter_describe(const struct counter_plan *plan,
                                     const struct planned_event *event, const char *problem) {
    return (struct record_event){
        .name = event->name,
        .flags = EVENT_IS_COUNTER | EVENT_LACKS_TIME | (event->core ? EVENT_IS_HARDWARE : 0),
        .core = event->core && plan->cores.types.count > 1 ? event->core->model->name : NULL,
        .problem = problem,
    };
}

static void define_event(struct counter_source *source, struct counter *counter) {
    const struct perf_event_attr *attr = &counter->tap.attr;
    int refusal = counter->tap.refusal ?: counter->clock ? counter->clock->tap.refusal : 0;
    AUTO(free) char *reason = string_format("the kernel refused it (%s)", strerror(refusal));
    struct record_event record =
        counter_describe(source->plan, counter->event,
                         refusal                ? reason
                         : counter->tap.is_open ? NULL
                                                : "none of the profiled CPUs could count it");
    record.group = counter->record.group;
    record.stack_size = attr->sample_stack_user;
    record.flags |= (attr->exclude_kernel ? 0 : EVENT_SEES_KERNEL) |
                    (attr->sample_stack_user ? EVENT_HAS_STACKS : 0) |
                    (attr->sample_period ? 0 : EVENT_TAKES_NO_SAMPLES) |
                    (samples_all(attr) ? EVENT_SAMPLES_ALL : 0) |
                    (attr->precise_ip > 1 ? EVENT_IS_PRECISE : 0);
    counter->record = record;
    counter->record.id = recorder_add_event(&source->session->recorder, record);
    counter->record.problem = NULL;
}

static void describe_plan(struct session *session, const struct counter_plan *plan) {
    struct recorder *recorder = &session->recorder;
    AUTO(buffer) struct buffer models = {0};
    AUTO(buffer) struct buffer absent = {0};
    vector_each (core, &plan->cores.types)
        buffer_printf(&models, "%s%s", models.size > 0 ? " " : "", core->model->name);
    recorder_add_property(recorder, PROPERTY_CORE_MODELS, "%s", buffer_string(&models));
    recorder_add_property(recorder, PROPERTY_CONSTANTS, "%s", plan->cores.constants ?: "");
    recorder_add_property(recorder, PROPERTY_METRICS, "%s", plan->request->metrics_text ?: "");
    recorder_add_property(recorder, PROPERTY_NO_COUNTERS, "%s", plan->absence ?: "");
    vector_each (event, &plan->events) {
        if (event->problem && event->is_missed)
            recorder_add_event(recorder, counter_describe(plan, event, event->problem));
        const char *on = event->core && plan->cores.types.count > 1 ? event->core->unit->name : "";
        if (event->wanted && event->problem && event->problem == plan->absence)
            buffer_printf(&absent, "%s%s", absent.size > 0 ? ", " : "", event->name);
        else if (event->wanted && event->problem)
            session_warn(session, error_new(ERROR_FAILED, "%s is not counted%s%s: %s", event->name,
                                            *on ? " on " : "", on, event->problem));
        else if (event->wanted && event->wanted->is_precise && event->core &&
                 !event->attr.precise_ip)
            session_warn(session, error_new(ERROR_FAILED,
                                            "%s cannot be precise here, so its samples may land "
                                            "some instructions late",
                                            event->name));
    }
    /* A summary has this from the events themselves. */
    AUTO(free) char *line =
        string_format("cannot count %s: %s", buffer_string(&absent), plan->absence ?: "");
    if (absent.size > 0)
        session->listener.warning(session->listener.context, line, NULL);
}

void counter_source_begin(struct source *base) {
    struct counter_source *source = (struct counter_source *)base;
    vector_each (counter, &source->counters)
        if (counter->event && counter->original == counter)
            define_event(source, counter);
    if (source->run == 0)
        describe_plan(source->session, source->plan);
    take_reading(source, clock_now_ns(), false);
    vector_each (reading, &source->readings) {
        for (size_t i = 0; i < source->counters.count; i++)
            source->counters.items[i].latest = reading->tallies[i];
        free(reading->tallies);
    }
    source->readings.count = 0;
}
