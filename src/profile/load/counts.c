/* Makes the samples of counters add up to what was counted, so that their sum in any row estimates
 * the true count. What was counted and not sampled becomes [Unsampled], and all of an event that
 * shared the hardware is scaled to the time for which it was enabled. */
#include "base/memory.h"
#include "profile/load/load.h"

void loader_read_count(struct loader *loader, struct record_count count) {
    struct profile *profile = loader->profile;
    count.event = loader_mention_event(loader, count.event);
    if (count.event)
        vector_push(&profile->counts, count);
}

static int compare_counts(const void *left, const void *right) {
    const struct record_count *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static int compare_samples(const void *left, const void *right) {
    const struct record_sample *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

/* Of one event. */
struct balance {
    double counted, sampled; /* so far, and at last in all */
    double least_rest;       /* by which the first exceeds the second, at any later count */
    size_t later_count;      /* the index of the next count, plus 1 */
    double carry;            /* what rounding has left */
};

/* For each count, by how much all that was counted until then exceeds what was sampled. */
static double *find_rests(const struct loader *loader, struct balance *balances) {
    const struct profile *profile = loader->profile;
    double *rests = NEW_ARRAY(double, profile->counts.count);
    const struct record_sample *samples = loader->event_samples.items;
    size_t next = 0;
    for (size_t i = 0; i < profile->counts.count; i++) {
        const struct record_count *count = &profile->counts.items[i];
        for (; next < loader->event_samples.count && samples[next].time_ns <= count->time_ns;
             next++)
            balances[samples[next].event].sampled += (double)samples[next].count;
        struct balance *balance = &balances[count->event];
        balance->counted += (double)count->count;
        rests[i] = balance->counted - balance->sampled;
    }
    for (; next < loader->event_samples.count; next++)
        balances[samples[next].event].sampled += (double)samples[next].count;
    return rests;
}

static void add_sample(struct profile *profile, struct record_sample sample, double count,
                       struct balance *balance) {
    const struct profile_event *event = &profile->events.items[sample.event];
    count /= event->flags & EVENT_IS_SCALED ? 1 : profile_event_coverage(event);
    count += balance->carry;
    uint64_t whole = (uint64_t)MIN(MAX(count + 0.5, 0), 0x1p63);
    balance->carry = MIN(count - (double)whole, 1);
    struct profile_samples *samples = &profile->samples;
    size_t i = profile_samples_add(samples);
    samples->ids[DIMENSION_STACK][i] = sample.stack;
    samples->ids[DIMENSION_THREAD][i] = sample.thread;
    samples->ids[DIMENSION_CPU][i] = sample.cpu;
    samples->ids[DIMENSION_EVENT][i] = sample.event;
    samples->ids[DIMENSION_ACTIVITY][i] = ACTIVITY_EVENT;
    samples->time_ns[i] = MIN(sample.time_ns, profile->elapsed_ns);
    samples->event_count[i] = whole;
}

static uint32_t add_unsampled_stack(struct profile *profile) {
    vector_push(&profile->locations, (struct profile_location){MARKER_UNSAMPLED, MARKER_UNSAMPLED});
    vector_push(&profile->stacks, (struct profile_stack){0, profile->locations.count - 1});
    return profile->stacks.count - 1;
}

/* The rest rises and falls, as a sample stands for what came before it. What no later sample made
 * up for is put at the time when it arose. */
static void add_rests(struct profile *profile, const double *rests, struct balance *balances) {
    uint32_t stack = add_unsampled_stack(profile);
    AUTO(free) double *parts = NEW_ARRAY(double, profile->counts.count);
    for (size_t i = profile->counts.count; i-- > 0;) {
        struct balance *balance = &balances[profile->counts.items[i].event];
        double limit =
            balance->later_count ? balance->least_rest : balance->counted - balance->sampled;
        parts[i] = balance->least_rest = MAX(MIN(rests[i], limit), 0);
        if (balance->later_count)
            parts[balance->later_count - 1] -= parts[i];
        balance->later_count = i + 1;
    }
    for (size_t i = 0; i < profile->counts.count; i++) {
        const struct record_count *count = &profile->counts.items[i];
        if (parts[i] > 0 && !profile->events.items[count->event].problem)
            add_sample(
                profile,
                (struct record_sample){count->time_ns, .stack = stack, .event = count->event},
                parts[i], &balances[count->event]);
    }
}

static void add_up_times(struct profile *profile) {
    vector_each (count, &profile->counts) {
        profile->events.items[count->event].enabled_ns += count->enabled_ns;
        profile->events.items[count->event].running_ns += count->running_ns;
    }
    vector_each (event, &profile->events)
        if (event->enabled_ns > 0 && event->running_ns == 0 && !event->problem)
            event->problem = interner_add_string(&profile->strings, "it never got a counter");
}

/* An event is counted once for each type of core, and for each group that needs it. */
static void tell_apart(struct profile *profile, struct profile_event *event) {
    bool has_other_cores = false;
    size_t number = 1;
    vector_each (other, &profile->events) {
        if (other->name != event->name || !(other->flags & EVENT_IS_COUNTER))
            continue;
        has_other_cores |= other->core != event->core;
        number += other < event && other->core == event->core;
    }
    AUTO(buffer) struct buffer title = {0};
    buffer_append_string(&title, profile_string(profile, event->name));
    if (has_other_cores && event->core)
        buffer_printf(&title, "@%s", profile_string(profile, event->core));
    if (number > 1)
        buffer_printf(&title, "#%zu", number);
    event->title = interner_add_string(&profile->strings, buffer_string(&title));
}

void loader_finish_counts(struct loader *loader) {
    struct profile *profile = loader->profile;
    for (size_t id = 1; id < profile->events.count && id <= RECORD_EVENT_LIMIT; id++)
        if (profile->events.items[id].flags & EVENT_IS_COUNTER)
            tell_apart(profile, &profile->events.items[id]);
    if (profile->counts.count == 0 && loader->event_samples.count == 0)
        return;
    vector_sort(&profile->counts, compare_counts);
    vector_sort(&loader->event_samples, compare_samples);
    add_up_times(profile);
    AUTO(free) struct balance *balances = NEW_ARRAY(struct balance, profile->events.count);
    for (size_t i = 0; i < profile->samples.count; i++) /* of an event that samples time too */
        balances[profile->samples.ids[DIMENSION_EVENT][i]].sampled +=
            (double)profile->samples.event_count[i];
    AUTO(free) double *rests = find_rests(loader, balances);
    vector_each (sample, &loader->event_samples) {
        struct balance *balance = &balances[sample->event];
        /* A period that the kernel changes on the way can overstate what a sample stands for. */
        bool is_overstated = balance->counted > 0 && balance->sampled > balance->counted;
        double share = is_overstated ? balance->counted / balance->sampled : 1;
        if (!profile->events.items[sample->event].problem)
            add_sample(profile, *sample, (double)sample->count * share, balance);
    }
    add_rests(profile, rests, balances);
}
