/* Charges the critical path to the samples and waits that lie on it. */
#include "base/memory.h"
#include "profile/profile.h"

/* From this moment on, so much of a thread's time is on the path. */
struct step {
    uint32_t thread;
    uint64_t time_ns;
    double share;    /* until they are summed, by how much it changes */
    double total_ns; /* of all the steps before it */
};

typedef VECTOR(struct step) step_vector;

static void add_stretch(step_vector *steps, uint32_t thread, uint64_t begin_ns, uint64_t end_ns,
                        double share) {
    vector_push(steps, (struct step){thread, begin_ns, share});
    vector_push(steps, (struct step){thread, end_ns, -share});
}

static int compare_steps(const void *left, const void *right) {
    const struct step *a = left, *b = right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_ns, b->time_ns);
}

static void sum_steps(step_vector *steps) {
    vector_sort(steps, compare_steps);
    for (size_t i = 1; i < steps->count; i++) {
        struct step *step = &steps->items[i], *last = step - 1;
        if (step->thread != last->thread)
            continue;
        step->total_ns = last->total_ns + last->share * (double)(step->time_ns - last->time_ns);
        step->share = MAX(step->share + last->share, 0);
    }
}

/* The one in force just before that moment. */
static struct step step_at(const step_vector *steps, uint32_t thread, uint64_t time_ns) {
    struct step wanted = {thread, time_ns};
    size_t low = 0;
    for (size_t high = steps->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_steps(&steps->items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && steps->items[low - 1].thread == thread ? steps->items[low - 1] : wanted;
}

static double total_before(const step_vector *steps, uint32_t thread, uint64_t time_ns) {
    struct step step = step_at(steps, thread, time_ns);
    return step.total_ns + step.share * (double)(time_ns - step.time_ns);
}

static uint64_t begin_of_wait(const struct profile_samples *samples, size_t i) {
    return samples->time_ns[i] -
           MIN(MAX(samples->span_ns[i], samples->off_cpu_ns[i]), samples->time_ns[i]);
}

/* A sample shows one moment, so it is on the path whole or not at all. A wait is cut exactly. */
static uint64_t time_on_path(const step_vector *path, const struct profile_samples *samples,
                             size_t i) {
    uint32_t thread = samples->ids[DIMENSION_THREAD][i];
    uint64_t end_ns = samples->time_ns[i];
    if (!sample_is_wait(samples, i))
        return step_at(path, thread, end_ns).share > 0 ? samples->weight_ns[i] : 0;
    uint64_t begin_ns = begin_of_wait(samples, i);
    if (begin_ns == end_ns)
        return 0;
    double inside_ns = total_before(path, thread, end_ns) - total_before(path, thread, begin_ns);
    return (uint64_t)(inside_ns * (double)samples->off_cpu_ns[i] / (double)(end_ns - begin_ns) +
                      0.5);
}

/* The thread that ended many waits on the path which were merged into this one, or 0. */
static uint32_t merged_blocker(const struct profile_samples *samples, size_t i) {
    uint32_t blocker = samples->ids[DIMENSION_BLOCKER_THREAD][i];
    bool is_merged = sample_is_wait(samples, i) && samples->span_ns[i] && samples->critical_ns[i];
    return is_merged && blocker != samples->ids[DIMENSION_THREAD][i] ? blocker : 0;
}

/* Merged waits have no moments at which the path could change threads. Their time goes to what
 * their blockers did meanwhile, as far as those ran. */
static void pass_on_merged_waits(struct profile *profile) {
    struct profile_samples *samples = &profile->samples;
    struct account {
        double owed_ns, weighed_ns, paid_ns;
    };
    AUTO(free) struct account *accounts = NEW_ARRAY(struct account, profile->threads.count);
    AUTO(vector) step_vector detours = {0};
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t blocker = merged_blocker(samples, i);
        if (!blocker)
            continue;
        add_stretch(&detours, blocker, begin_of_wait(samples, i), samples->time_ns[i],
                    (double)samples->critical_ns[i] / (double)samples->span_ns[i]);
        accounts[blocker].owed_ns += (double)samples->critical_ns[i];
        profile->critical_path.merged_ns += samples->critical_ns[i];
    }
    if (detours.count == 0)
        return;
    sum_steps(&detours);
    const uint32_t *threads = samples->ids[DIMENSION_THREAD];
    for (size_t i = 0; i < samples->count; i++)
        accounts[threads[i]].weighed_ns += (double)samples->weight_ns[i] *
                                           step_at(&detours, threads[i], samples->time_ns[i]).share;
    for (size_t i = 0; i < samples->count; i++) {
        struct account *account = &accounts[threads[i]];
        if (account->weighed_ns < 1 || samples->critical_ns[i] >= samples->weight_ns[i])
            continue;
        double share = step_at(&detours, threads[i], samples->time_ns[i]).share;
        share = MIN(share * account->owed_ns / account->weighed_ns, 1);
        samples->critical_ns[i] = (uint64_t)(share * (double)samples->weight_ns[i] + 0.5);
        account->paid_ns += (double)samples->critical_ns[i];
    }
    for (size_t i = 0; i < samples->count; i++) {
        const struct account *account = &accounts[merged_blocker(samples, i)];
        if (account->owed_ns > 0)
            samples->critical_ns[i] = (uint64_t)((double)samples->critical_ns[i] *
                                                 MAX(1 - account->paid_ns / account->owed_ns, 0));
    }
}

void critical_path_charge(struct profile *profile) {
    AUTO(vector) step_vector path = {0};
    vector_each (segment, &profile->critical_path.segments)
        add_stretch(&path, segment->thread, segment->begin_ns, segment->end_ns, 1);
    sum_steps(&path);
    for (size_t i = 0; i < profile->samples.count; i++)
        profile->samples.critical_ns[i] = time_on_path(&path, &profile->samples, i);
    pass_on_merged_waits(profile);
}
