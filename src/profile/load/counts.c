/* Makes the samples of counters add up to what was counted, so that their sum in any row estimates
 * the true count. What was counted and not sampled becomes [Unsampled], and all of an event that
 * shared the hardware is scaled to the time for which it was enabled. */
#include "base/memory.h"
#include "profile/load/load.h"

#include <assert.h>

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

/* What one trace counted and sampled. Each part of a job is balanced and scaled by itself. */
struct ledger {
    struct {
        struct record_count *items;
        size_t count;
    } counts;
    struct {
        struct record_sample *items;
        size_t count;
    } samples;
    size_t first_timed, timed_end; /* of the profile's samples */
    size_t part;
};

/* Of one event. */
struct balance {
    double counted, sampled;    /* so far, and at last in all */
    double least_rest;          /* by which the first exceeds the second, at any later count */
    size_t later_count;         /* the index of the next count, plus 1 */
    struct profile_event times; /* for which it was enabled, and ran */
    double carry;               /* what rounding has left */
};

/* For each count, by how much all that was counted until then exceeds what was sampled. */
static double *find_rests(const struct ledger *ledger, struct balance *balances) {
    double *rests = NEW_ARRAY(double, ledger->counts.count);
    const struct record_sample *samples = ledger->samples.items;
    size_t next = 0;
    for (size_t i = 0; i < ledger->counts.count; i++) {
        const struct record_count *count = &ledger->counts.items[i];
        for (; next < ledger->samples.count && samples[next].time_ns <= count->time_ns; next++)
            balances[samples[next].event].sampled += (double)samples[next].count;
        struct balance *balance = &balances[count->event];
        balance->counted += (double)count->count;
        rests[i] = balance->counted - balance->sampled;
    }
    for (; next < ledger->samples.count; next++)
        balances[samples[next].event].sampled += (double)samples[next].count;
    return rests;
}

static void add_sample(struct profile *profile, struct record_sample sample, double count,
                       struct balance *balance) {
    const struct profile_event *event = &profile->events.items[sample.event];
    count /= event->flags & EVENT_IS_SCALED ? 1 : profile_event_coverage(&balance->times);
    count += balance->carry;
    uint64_t whole = (uint64_t)MIN(MAX(count + 0.5, 0), 0x1p63);
    balance->carry = MIN(count - (double)whole, 1);
    struct profile_samples *samples = &profile->samples;
    size_t i = profile_samples_add(samples);
    sample_set_id(samples, i, DIMENSION_STACK, sample.stack);
    sample_set_id(samples, i, DIMENSION_THREAD, sample.thread);
    sample_set_id(samples, i, DIMENSION_CPU, sample.cpu);
    sample_set_id(samples, i, DIMENSION_EVENT, sample.event);
    sample_set_id(samples, i, DIMENSION_ACTIVITY, ACTIVITY_EVENT);
    sample_set_time_ns(samples, i, MIN(sample.time_ns, profile->elapsed_ns));
    sample_set_event_count(samples, i, whole);
}

/* The rest rises and falls, as a sample stands for what came before it. What no later sample made
 * up for is put at the time when it arose. */
static void add_rests(struct loader *loader, const struct ledger *ledger, uint32_t stack,
                      const double *rests, struct balance *balances) {
    struct profile *profile = loader->profile;
    AUTO(free) double *parts = NEW_ARRAY(double, ledger->counts.count);
    for (size_t i = ledger->counts.count; i-- > 0;) {
        struct balance *balance = &balances[ledger->counts.items[i].event];
        double limit =
            balance->later_count ? balance->least_rest : balance->counted - balance->sampled;
        parts[i] = balance->least_rest = MAX(MIN(rests[i], limit), 0);
        if (balance->later_count)
            parts[balance->later_count - 1] -= parts[i];
        balance->later_count = i + 1;
    }
    for (size_t i = 0; i < ledger->counts.count; i++) {
        const struct record_count *count = &ledger->counts.items[i];
        if (parts[i] > 0 && !profile->events.items[count->event].problem)
            add_sample(profile,
                       (struct record_sample){count->time_ns, loader_stand_in(loader, ledger->part),
                                              stack, .event = count->event},
                       parts[i], &balances[count->event]);
    }
}

/* The caller frees the array. */
static struct balance *open_balances(const struct profile *profile, const struct ledger *ledger) {
    struct balance *balances = NEW_ARRAY(struct balance, profile->events.count);
    vector_each (count, &ledger->counts) {
        balances[count->event].times.enabled_ns += count->enabled_ns;
        balances[count->event].times.running_ns += count->running_ns;
    }
    return balances;
}

static void add_up_times(struct profile *profile, struct ledger ledger) {
    AUTO(free) struct balance *balances = open_balances(profile, &ledger);
    for (size_t id = 0; id < profile->events.count; id++) {
        struct profile_event *event = &profile->events.items[id], *times = &balances[id].times;
        event->enabled_ns += times->enabled_ns;
        event->running_ns += times->running_ns;
        if (times->enabled_ns > 0 && times->running_ns == 0 && !event->problem)
            event->problem = interner_add_string(&profile->strings, "it never got a counter");
    }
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

static struct ledger ledger_of(const struct loader *loader, size_t part) {
    const struct profile *profile = loader->profile;
    struct loaded_part from = {0}, to = {.sample_end = profile->samples.count,
                                         profile->counts.count,
                                         loader->event_samples.count};
    if (loader->job.parts.count > 0) {
        from = part > 0 ? loader->job.parts.items[part - 1] : from;
        to = loader->job.parts.items[part];
    }
    struct ledger ledger = {.counts.count = to.count_end - from.count_end,
                            .samples.count = to.event_sample_end - from.event_sample_end,
                            .first_timed = from.sample_end,
                            .timed_end = to.sample_end,
                            .part = part};
    ledger.counts.items = &profile->counts.items[from.count_end];
    ledger.samples.items = &loader->event_samples.items[from.event_sample_end];
    return ledger;
}

static void settle(struct loader *loader, struct ledger ledger, uint32_t unsampled_stack) {
    struct profile *profile = loader->profile;
    assert(ledger.counts.items && ledger.samples.items);
    vector_sort(&ledger.counts, compare_counts);
    vector_sort(&ledger.samples, compare_samples);
    AUTO(free) struct balance *balances = open_balances(profile, &ledger);
    for (size_t i = ledger.first_timed; i < ledger.timed_end;
         i++) /* an event may sample time too */
        balances[sample_id(&profile->samples, i, DIMENSION_EVENT)].sampled +=
            (double)sample_event_count(&profile->samples, i);
    AUTO(free) double *rests = find_rests(&ledger, balances);
    vector_each (sample, &ledger.samples) {
        struct balance *balance = &balances[sample->event];
        /* A period that the kernel changes on the way can overstate what a sample stands for. */
        bool is_overstated = balance->counted > 0 && balance->sampled > balance->counted;
        double share = is_overstated ? balance->counted / balance->sampled : 1;
        if (!profile->events.items[sample->event].problem)
            add_sample(profile, *sample, (double)sample->count * share, balance);
    }
    add_rests(loader, &ledger, unsampled_stack, rests, balances);
}

void loader_finish_counts(struct loader *loader) {
    struct profile *profile = loader->profile;
    for (size_t id = 1; id < profile->events.count && id <= RECORD_EVENT_LIMIT; id++)
        if (profile->events.items[id].flags & EVENT_IS_COUNTER)
            tell_apart(profile, &profile->events.items[id]);
    if (profile->counts.count == 0 && loader->event_samples.count == 0)
        return;
    vector_reserve(&profile->counts, 1); /* so that a ledger has something to point into */
    vector_reserve(&loader->event_samples, 1);
    size_t part_count = MAX(loader->job.parts.count, 1);
    for (size_t part = 0; part < part_count; part++)
        add_up_times(profile, ledger_of(loader, part));
    uint32_t unsampled_stack = profile_add_unsampled_stack(profile);
    for (size_t part = 0; part < part_count; part++)
        settle(loader, ledger_of(loader, part), unsampled_stack);
    vector_sort(&profile->counts, compare_counts);
}
