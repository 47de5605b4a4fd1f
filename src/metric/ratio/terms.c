/* How much there is of each thing that formulas read, and how well it was measured. */
#include "base/clock.h"
#include "base/memory.h"
#include "metric/ratio/fit.h"

#include <math.h>

enum {
    TURN_NS = 4 * NS_PER_MS, /* for which a group usually keeps the hardware */
    ENOUGH_STRETCHES = 4,    /* to show how a rate varies */
};

/* Over the stretches of time that an event's records of counts stand for. */
struct stretches {
    double count, squares;                    /* of the rates, weighed by the time running */
    double enabled_ns, running_ns, unseen_ns; /* the last is of those in which it never ran */
    size_t seen_count;
};

static void add_stretch(struct stretches *all, const struct record_count *stretch) {
    double count = stretch->count, running_ns = stretch->running_ns;
    all->enabled_ns += MAX(stretch->enabled_ns, stretch->running_ns);
    if (running_ns == 0) {
        all->unseen_ns += stretch->enabled_ns;
        return;
    }
    all->running_ns += running_ns;
    all->count += count;
    all->squares += count * count / running_ns;
    all->seen_count++;
}

/* The time that an event ran is a sample of the whole time. Where too few stretches show how its
 * rate varies, it is taken to vary by its own size from one turn to the next. Nothing tells of a
 * stretch in which it never ran, so there it may have been absent or twice as frequent. */
static double drift_of(const struct stretches *all) {
    bool is_known = all->seen_count >= ENOUGH_STRETCHES && all->count > 0;
    double variance = is_known ? all->squares * all->running_ns / (all->count * all->count) - 1 : 1;
    double draws = is_known ? (double)all->seen_count : MAX(all->running_ns / TURN_NS, 1);
    double missed = 1 - all->running_ns / all->enabled_ns;
    return hypot(sqrt(MAX(variance, 0) * missed / draws), all->unseen_ns / all->enabled_ns / 2);
}

static void add_samples(struct ratio_term *terms, const struct profile *profile, size_t count) {
    const struct profile_samples *samples = profile_all_samples(profile);
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t event = sample_id(samples, i, DIMENSION_EVENT);
        if (!event || event >= count || !sample_is_among(samples, i, ACTIVITIES_OF_EVENTS))
            continue;
        uint32_t location = profile->stacks.items[sample_id(samples, i, DIMENSION_STACK)].location;
        terms[event].total += sample_event_count(samples, i);
        terms[event].sample_count += !profile_is_marker(profile, location, MARKER_UNSAMPLED);
    }
}

void terms_measure(struct ratios *ratios, const struct profile *profile) {
    size_t count = MIN(profile->events.count, RECORD_EVENT_LIMIT + 1);
    vector_resize(&ratios->terms, count);
    struct ratio_term *terms = ratios->terms.items;
    terms[TERM_SECONDS] = (struct ratio_term){
        .scale = 1.0 / NS_PER_S,
        .total = profile_unpaused_ns(profile, profile->begin_ns, profile->elapsed_ns),
        .is_counted = true,
        .coverage = 1};
    add_samples(terms, profile, count);
    AUTO(free) struct stretches *stretches = NEW_ARRAY(struct stretches, count);
    vector_each (record, &profile->counts) {
        if (record->event > 0 && record->event < count) {
            add_stretch(&stretches[record->event], record);
            terms[record->event].is_counted = true;
        }
    }
    for (uint32_t id = 1; id < count; id++) {
        const struct profile_event *event = &profile->events.items[id];
        const struct stretches *all = &stretches[id];
        struct ratio_term *term = &terms[id];
        term->metric = metric_of_event(profile, METRIC_EVENT_COUNT, id);
        term->scale = 1;
        term->is_sampled = !(event->flags & EVENT_TAKES_NO_SAMPLES);
        term->is_exact = event->flags & EVENT_SAMPLES_ALL;
        term->coverage = event->problem ? 0 : profile_event_coverage(event);
        term->drift = term->coverage < 1 && all->running_ns > 0 ? drift_of(all) : 0;
    }
}

size_t terms_add_sum(struct ratios *ratios, const struct profile *profile, struct metric metric) {
    for (size_t i = TERM_SECONDS + 1; i < ratios->terms.count; i++)
        if (metric_equals(ratios->terms.items[i].metric, metric))
            return i;
    struct profile whole = *profile;
    whole.samples = *profile_all_samples(profile);
    vector_push(&ratios->terms,
                (struct ratio_term){
                    .metric = metric,
                    .scale = metric.unit == UNIT_NANOSECONDS ? 1.0 / NS_PER_S : 1,
                    .total = metric_total(&whole, metric),
                    .sample_count = metric_total(&whole, metric_of(profile, METRIC_SAMPLE_COUNT)),
                    .is_sampled = true,
                    .is_counted = true,
                    .is_exact = !metric_is_sampled(metric),
                    .coverage = 1,
                });
    return ratios->terms.count - 1;
}
