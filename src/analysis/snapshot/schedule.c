/* Divides the elapsed time by whether the program had work, and leaves out what other programs
 * added, so that a busy machine gives about the figures of a quiet one. */
#include "analysis/snapshot/survey.h"
#include "base/memory.h"

/* So many threads share the work if they are ready at once for this share of the busy time... */
static const double together_share = 0.05;
/* ...or if each has this share of the CPU time, and often waits for another. */
static const double turn_share = 0.10;
enum { LEAST_TURNS = 8 };

enum cause { CAUSE_STORAGE, CAUSE_PEER, CAUSE_CLOCK, CAUSE_THREAD, CAUSE_COUNT };

static enum cause cause_of(const struct profile *profile, uint32_t id) {
    const struct profile_sync_object *object = &profile->sync_objects.items[id];
    switch (object->kind) {
    case SYNC_FILE: /* or a terminal, or another device that waits for someone else */
        return strstr(profile_string(profile, object->label), "/dev/") ? CAUSE_PEER : CAUSE_STORAGE;
    case SYNC_KERNEL:
        return CAUSE_STORAGE;
    case SYNC_SOCKET:
    case SYNC_PIPE:
        return CAUSE_PEER;
    case SYNC_SLEEP:
    case SYNC_POLL:
        return CAUSE_CLOCK;
    default:
        return CAUSE_THREAD;
    }
}

struct thread_time {
    double cpu_ns, turns;
    double stalled_ns[CAUSE_COUNT], named_ns, unnamed_ns; /* of its waits, in stalls */
};

struct surveyor {
    const struct profile *profile;
    const struct occupancy *occupancy;
    double *stalled_ns; /* by phase: before it */
    struct thread_time *threads;
    double *objects_ns; /* by sync object: its waits in stalls */
};

static double stalled_share(const struct phase *phase) {
    return phase->is_paused ? 0 : MAX(1 - MAX(phase->working, phase->runnable), 0);
}

static double stalled_before_ns(const struct surveyor *surveyor, uint64_t time_ns) {
    const struct phase *phase = occupancy_before(surveyor->occupancy, time_ns);
    return surveyor->stalled_ns[phase - surveyor->occupancy->phases] +
           stalled_share(phase) * (double)(MAX(time_ns, phase->begin_ns) - phase->begin_ns);
}

/* Returns how many threads were ready at once for a fair part of the busy time. */
static size_t divide_time(struct surveyor *surveyor, const struct filter *filter,
                          struct survey_schedule *out) {
    const struct occupancy *occupancy = surveyor->occupancy;
    size_t most = (size_t)ceil(occupancy->cores);
    AUTO(free) double *by_threads_ns = NEW_ARRAY(double, most + 1);
    for (size_t i = 0; i < occupancy->count; i++) {
        const struct phase *phase = &occupancy->phases[i];
        double stalled = stalled_share(phase), crowding = phase->gains[LIMIT_CROWDING];
        surveyor->stalled_ns[i + 1] =
            surveyor->stalled_ns[i] + stalled * (double)(phase[1].begin_ns - phase->begin_ns);
        if (phase->is_paused)
            continue;
        double time_ns = (double)filter_overlap_ns(filter, phase->begin_ns, phase[1].begin_ns);
        double busy_ns = time_ns * (1 - stalled) * (1 - crowding);
        out->stalled_ns += time_ns * stalled;
        out->crowded_ns += time_ns * (1 - stalled) * crowding;
        out->busy_ns += busy_ns;
        long ready = lround(MAX(phase->working, phase->runnable));
        ready += phase->gains[LIMIT_CONTENTION] > 0.25 && ready < 2;
        by_threads_ns[MIN((size_t)ready, most)] += busy_ns;
    }
    for (double time_ns = 0; most > 1; most--) {
        time_ns += by_threads_ns[most];
        if (time_ns > together_share * out->busy_ns)
            break;
    }
    return most;
}

static void add_samples(struct surveyor *surveyor) {
    const struct profile *profile = surveyor->profile;
    const struct profile_samples *samples = &profile->samples;
    for (size_t i = 0; i < samples->count; i++) {
        struct thread_time *thread = &surveyor->threads[sample_id(samples, i, DIMENSION_THREAD)];
        thread->cpu_ns += (double)sample_weight_ns(samples, i);
        if (sample_id(samples, i, DIMENSION_ACTIVITY) != ACTIVITY_BLOCKED)
            continue;
        struct time_range span = sample_known_span(samples, i);
        double stalled_ns = (stalled_before_ns(surveyor, span.end_ns) -
                             stalled_before_ns(surveyor, span.begin_ns)) *
                            (double)sample_off_cpu_ns(samples, i) /
                            (double)(span.end_ns - span.begin_ns);
        uint32_t object = sample_id(samples, i, DIMENSION_SYNC_OBJECT);
        *(object ? &thread->named_ns : &thread->unnamed_ns) += stalled_ns;
        if (!object)
            continue;
        thread->stalled_ns[cause_of(profile, object)] += stalled_ns;
        surveyor->objects_ns[object] += stalled_ns;
        if (profile->sync_objects.items[object].kind == SYNC_FUTEX)
            thread->turns += (double)sample_event_count(samples, i);
    }
}

static size_t count_turn_takers(const struct surveyor *surveyor, double cpu_ns) {
    size_t count = 0;
    for (size_t i = 1; i < surveyor->profile->threads.count; i++)
        count += surveyor->threads[i].turns >= LEAST_TURNS &&
                 surveyor->threads[i].cpu_ns >= turn_share * cpu_ns;
    return count;
}

static uint32_t longest_wait(const struct surveyor *surveyor, enum cause cause) {
    uint32_t top = 0;
    for (uint32_t id = 1; id < surveyor->profile->sync_objects.count; id++)
        if (surveyor->objects_ns[id] > surveyor->objects_ns[top] &&
            cause_of(surveyor->profile, id) == cause)
            top = id;
    return top;
}

/* In a stall every thread waits, most of them for each other. A wait for storage is never an idle
 * one, and so explains the stall first. Waits for a peer and for the clock share the rest. */
static void explain_stalls(const struct surveyor *surveyor, struct survey_schedule *out) {
    double causes_ns[CAUSE_COUNT] = {0}, waited_ns = 0;
    for (size_t i = 0; i < surveyor->profile->threads.count; i++) {
        const struct thread_time *thread = &surveyor->threads[i];
        waited_ns += thread->named_ns + thread->unnamed_ns;
        /* The waits that no glimpse caught are taken to be like the thread's others. */
        for (enum cause cause = 0; thread->named_ns > 0 && cause < CAUSE_COUNT; cause++)
            causes_ns[cause] +=
                thread->stalled_ns[cause] * (1 + thread->unnamed_ns / thread->named_ns);
    }
    /* With no thread to wait, the process was starting or ending, or else could not be seen. */
    if (!profile_saw_waits_by(surveyor->profile, "switches"))
        out->crowded_ns += MAX(out->stalled_ns - waited_ns, 0);
    out->stalled_ns = MIN(out->stalled_ns, waited_ns);
    double storage_ns = MIN(causes_ns[CAUSE_STORAGE], out->stalled_ns);
    double rest_ns = out->stalled_ns - storage_ns;
    double outside_ns = causes_ns[CAUSE_PEER] + causes_ns[CAUSE_CLOCK];
    double scale = outside_ns > rest_ns ? rest_ns / outside_ns : 1;
    double peer_ns = scale * causes_ns[CAUSE_PEER], clock_ns = scale * causes_ns[CAUSE_CLOCK];
    out->io_ns = storage_ns + peer_ns;
    out->io_object = longest_wait(surveyor, storage_ns >= peer_ns ? CAUSE_STORAGE : CAUSE_PEER);
    /* Of the waits for other threads, the longest are those of threads that are never needed. */
    out->other_object =
        clock_ns > (rest_ns - peer_ns) / 2 ? longest_wait(surveyor, CAUSE_CLOCK) : 0;
}

void survey_schedule(struct findings *findings, struct survey_schedule *out) {
    *out = (struct survey_schedule){0};
    if (findings_usage(findings)->time_ns == 0)
        return;
    const struct profile *profile = findings->profile;
    const struct occupancy *occupancy = occupancy_of(profile);
    AUTO(free) double *stalled_ns = NEW_ARRAY(double, occupancy->count + 1);
    AUTO(free) struct thread_time *threads = NEW_ARRAY(struct thread_time, profile->threads.count);
    AUTO(free) double *objects_ns = NEW_ARRAY(double, profile->sync_objects.count);
    struct surveyor surveyor = {profile, occupancy, stalled_ns, threads, objects_ns};
    size_t together = divide_time(&surveyor, &findings->query->filter, out);
    add_samples(&surveyor);
    size_t in_turn = count_turn_takers(&surveyor, (double)findings->trust.cpu_time_ns);
    out->width = MAX(MIN((double)MAX(together, in_turn), occupancy->cores), 1);
    explain_stalls(&surveyor, out);
}
