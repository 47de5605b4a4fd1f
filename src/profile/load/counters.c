/* Puts counters and their readings in order, names them, and adds up those of processes. */
#include "base/memory.h"
#include "profile/load/load.h"

static int compare_readings(const void *left, const void *right) {
    const struct profile_reading *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->value, b->value);
}

/* By process. The caller frees the array. */
static uint64_t *find_ends(const struct profile *profile) {
    uint64_t *ends_ns = NEW_ARRAY(uint64_t, profile->processes.count);
    vector_each (thread, &profile->threads)
        ends_ns[thread->process] = MAX(ends_ns[thread->process], thread->end_ns);
    return ends_ns;
}

static void end_with_process(const struct profile *profile, struct profile_counter *part,
                             uint64_t end_ns) {
    end_ns = MAX(end_ns, vector_last(&part->readings)->time_ns + 1);
    if (end_ns < profile->elapsed_ns)
        vector_push(&part->readings, (struct profile_reading){end_ns, 0});
}

/* Appends by how much it changed at each reading. */
static void add_steps(const struct profile_counter *part, struct profile_counter *sum) {
    double level = 0;
    vector_each (reading, &part->readings) {
        vector_push(&sum->readings,
                    (struct profile_reading){reading->time_ns, reading->value - level});
        level = reading->value;
    }
}

static void accumulate(struct profile_counter *sum) {
    vector_sort(&sum->readings, compare_readings);
    size_t kept = 0;
    double level = 0;
    vector_each (step, &sum->readings) {
        level += step->value;
        kept -= kept > 0 && sum->readings.items[kept - 1].time_ns == step->time_ns;
        sum->readings.items[kept++] = (struct profile_reading){step->time_ns, level};
    }
    sum->readings.count = kept;
}

/* A build has a heap in each of hundreds of processes, and it is their sum that fills a machine. */
static void add_sums(struct profile *profile) {
    struct profile_timed *timed = &profile->timed;
    AUTO(free) uint32_t *part_counts = NEW_ARRAY(uint32_t, timed->topics.count);
    vector_each (counter, &timed->counters)
        part_counts[counter->topic] += counter_is_own(timed, counter) && counter->process;
    AUTO(free) struct profile_counter *sums =
        NEW_ARRAY(struct profile_counter, timed->topics.count);
    AUTO(free) uint64_t *ends_ns = find_ends(profile);
    vector_each (counter, &timed->counters) {
        counter->is_part = counter->process && part_counts[counter->topic] > 1;
        if (!counter->is_part)
            continue;
        end_with_process(profile, counter, ends_ns[counter->process]);
        add_steps(counter, &sums[counter->topic]);
    }
    for (uint32_t topic = 0; topic < timed->topics.count; topic++) {
        sums[topic].topic = topic;
        sums[topic].is_sum = true;
        accumulate(&sums[topic]);
        if (sums[topic].readings.count > 0)
            vector_push(&timed->counters, sums[topic]);
    }
}

static void label_counters(struct profile *profile) {
    const struct profile_topic *topics = profile->timed.topics.items;
    AUTO(map) struct map uses = {0}; /* by name */
    vector_each (counter, &profile->timed.counters)
        map_put(&uses, topics[counter->topic].name,
                map_get(&uses, topics[counter->topic].name) + 1);
    vector_each (counter, &profile->timed.counters) {
        const struct profile_topic *topic = &topics[counter->topic];
        bool is_shared = map_get(&uses, topic->name) > 1;
        AUTO(buffer) struct buffer label = {0};
        bool needs_domain = topic->unit == READING_HERTZ || topic->unit == READING_SHARE ||
                            (is_shared && !counter->is_part && !counter->is_sum);
        if (needs_domain && topic->domain != topics[0].domain)
            buffer_printf(&label, "%s/", profile_string(profile, topic->domain));
        buffer_append_string(&label, profile_string(profile, topic->name));
        if (is_shared && counter->thread)
            buffer_printf(&label, " (TID: %u)", profile->threads.items[counter->thread].tid);
        else if (is_shared && counter->process)
            buffer_printf(&label, " (PID: %u)", profile->processes.items[counter->process].pid);
        uint32_t rank = profile->processes.items[counter->process].rank;
        if (is_shared && rank != PROFILE_UNKNOWN_NUMBER)
            buffer_printf(&label, " (rank %u)", rank);
        counter->label = interner_add_string(&profile->strings, buffer_string(&label));
    }
}

/* Attune's own come first, in the order in which they were defined. */
static uint32_t rank_of(const struct profile *profile, const struct profile_counter *counter) {
    return counter_is_own(&profile->timed, counter) ? counter->topic : UINT32_MAX;
}

static int compare_counters(const void *left, const void *right, void *profile) {
    const struct profile_counter *a = left, *b = right;
    return COMPARE(rank_of(profile, a), rank_of(profile, b))
               ?: strverscmp(profile_string(profile, a->label), profile_string(profile, b->label));
}

void loader_finish_counters(struct loader *loader) {
    struct profile *profile = loader->profile;
    vector_each (counter, &profile->timed.counters) {
        vector_sort(&counter->readings, compare_readings);
        if (counter->thread)
            counter->process = profile->threads.items[counter->thread].process;
    }
    loader_join_gauges(loader);
    add_sums(profile);
    label_counters(profile);
    if (profile->timed.counters.count > 1)
        qsort_r(profile->timed.counters.items, profile->timed.counters.count,
                sizeof(struct profile_counter), compare_counters, profile);
}
