#include "collect/hardware/precise.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/hardware/operations.h"
#include "pmu/data_source.h"
#include "pmu/memory_events.h"
#include "trace/property.h"

#include <errno.h>
#include <inttypes.h>

struct precise_source {
    struct source source;
    struct session *session;
    struct operations operations;
    struct access_events events;
    struct perf_tap *taps; /* by event */
    bool has_accesses;
    uint64_t sample_count;
};

static void on_sample(void *context, const struct tapped_sample *sample) {
    struct precise_source *precise = context;
    const struct perf_record *record = sample->record;
    struct record_access access = {.address = record->sample.data_address};
    precise->sample_count++;
    if (!data_source_decode(record->sample.data_source, record->sample.weight, &access))
        return; /* IBS samples any operation */
    operations_add_sample(&precise->operations, OPERATION_PRECISE_ACCESS, record->sample.period,
                          sample, access);
    struct recorder *recorder = &precise->session->recorder;
    if (!precise->has_accesses)
        recorder_add_property(recorder, PROPERTY_PRECISE, "%s", precise->events.mechanism);
    precise->has_accesses = true;
}

static void do_nothing(struct source *source) { (void)source; }

static void settle(struct source *source) {
    struct precise_source *precise = (struct precise_source *)source;
    operations_seal(&precise->operations, precise->session->steered_ns - SESSION_LATENESS_NS);
}

static void explain_absence(const struct precise_source *precise, bool is_open, int refusal) {
    struct recorder *recorder = &precise->session->recorder;
    const char *name = precise->events.mechanism;
    if (is_open)
        recorder_add_property(recorder, PROPERTY_NO_PRECISE, "%s sampled no load or store", name);
    else if (!refusal)
        recorder_add_property(recorder, PROPERTY_NO_PRECISE, "%s needs perf events", name);
    else if (precise->events.needs_privilege && geteuid() != 0)
        recorder_add_property(recorder, PROPERTY_NO_PRECISE,
                              "on this kernel %s needs privilege, as under sudo", name);
    else
        recorder_add_property(recorder, PROPERTY_NO_PRECISE, "the kernel refused %s (%s)", name,
                              strerror(refusal));
}

static void stop(struct source *source) {
    struct precise_source *precise = (struct precise_source *)source;
    operations_seal(&precise->operations, UINT64_MAX);
    uint64_t lost_count = 0;
    bool is_open = false;
    int refusal = 0;
    for (size_t i = 0; i < precise->events.events.count; i++) {
        lost_count += precise->taps[i].lost_count;
        is_open |= precise->taps[i].is_open;
        refusal = refusal ?: precise->taps[i].refusal;
    }
    if (!precise->has_accesses)
        explain_absence(precise, is_open, refusal);
    else if (refusal)
        session_warn(precise->session,
                     error_new(ERROR_FAILED,
                               "some loads or stores were not sampled: the kernel "
                               "refused one of the events of %s (%s)",
                               precise->events.mechanism, strerror(refusal)));
    if (lost_count > precise->sample_count / 100)
        session_warn(precise->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%" PRIu64 " of %" PRIu64 " samples of loads and stores "
                                          "were lost, and are in no row",
                                          lost_count, lost_count + precise->sample_count),
                                "raise `ulimit -l` for larger buffers, or the sampling-interval"));
}

static void free_source(struct source *source) {
    struct precise_source *precise = (struct precise_source *)source;
    operations_deinit(&precise->operations);
    access_events_deinit(&precise->events);
    free(precise->taps);
    free(precise);
}

static struct perf_tap make_tap(struct precise_source *precise, const struct access_event *event,
                                uint64_t interval_ns) {
    struct perf_tap tap = {pmu_event_attr(&event->event),
                           &event->cpus,
                           event->leads_next,
                           .ring_divisor = 4,
                           on_sample,
                           precise};
    if (event->leads_next)
        return tap;
    tap.wanted.freq = 1;
    tap.wanted.sample_freq = MAX(NS_PER_S / interval_ns, 1);
    tap.wanted.precise_ip = event->precision;
    tap.wanted.sample_type =
        PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
    return tap;
}

struct source *precise_source_new(struct session *session, struct space *space,
                                  const struct sampling_options *options) {
    struct access_events events = {0};
    AUTO(error) struct error *absence = access_events_find(PMU_FOLDER, &events);
    if (absence || options->mode == SAMPLING_SOFTWARE) {
        recorder_add_property(&session->recorder, PROPERTY_NO_PRECISE, "%s",
                              absence ? absence->message : "the knob sampling-mode is sw");
        access_events_deinit(&events);
        return NULL;
    }
    struct precise_source *precise = NEW(struct precise_source);
    *precise = (struct precise_source){
        .source = {.drain = do_nothing, .settle = settle, .stop = stop, .free = free_source},
        .session = session,
        .operations = {session, space},
        .events = events,
        .taps = NEW_ARRAY(struct perf_tap, events.events.count),
    };
    /* A shorter interval could have the kernel throttle the samples of time too. */
    uint64_t interval_ns = MAX(options->interval_ns, NS_PER_MS / 2);
    for (size_t i = 0; i < events.events.count; i++) {
        precise->taps[i] = make_tap(precise, &events.events.items[i], interval_ns);
        vector_push(&session->taps, &precise->taps[i]);
    }
    return &precise->source;
}
