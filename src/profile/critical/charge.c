/* Charges the critical path to the samples and waits that lie on it. */
#include "base/memory.h"
#include "profile/moments.h"
#include "profile/profile.h"

/* A stretch of a thread's time, of which an even share is on the path. */
struct piece {
    uint64_t end_ns, begin_ns;
    double before_ns; /* the shares of the thread's earlier pieces */
};

struct track {
    VECTOR(struct piece) pieces; /* in order, and apart */
    double total_ns;
    size_t near; /* where the last search ended: a thread's samples come nearly in order */
};

struct tracks {
    struct track *of_thread;
    size_t count;
};

static void tracks_deinit(struct tracks *tracks) {
    for (size_t i = 0; i < tracks->count; i++)
        vector_deinit(&tracks->of_thread[i].pieces);
    free(tracks->of_thread);
}
DEFINE_AUTO_DEINIT(tracks)

static struct tracks tracks_new(const struct profile *profile) {
    return (struct tracks){NEW_ARRAY(struct track, profile->threads.count), profile->threads.count};
}

static void track_add(struct track *track, uint64_t begin_ns, uint64_t end_ns, double share) {
    vector_push(&track->pieces, (struct piece){end_ns, begin_ns, track->total_ns});
    track->total_ns += share * (double)(end_ns - begin_ns);
}

/* What a track is just before a moment. */
struct reading {
    double share, total_ns;
};

static struct reading track_read(struct track *track, uint64_t time_ns) {
    const struct piece *pieces = track->pieces.items;
    size_t count = track->pieces.count;
    size_t i = track->near = moments_before(pieces, sizeof *pieces, count, track->near, time_ns);
    if (i == count)
        return (struct reading){0, track->total_ns};
    if (time_ns <= pieces[i].begin_ns)
        return (struct reading){0, pieces[i].before_ns};
    double after_ns = i + 1 < count ? pieces[i + 1].before_ns : track->total_ns;
    double share =
        (after_ns - pieces[i].before_ns) / (double)(pieces[i].end_ns - pieces[i].begin_ns);
    return (struct reading){share,
                            pieces[i].before_ns + share * (double)(time_ns - pieces[i].begin_ns)};
}

static double share_at(struct tracks *tracks, const struct profile_samples *samples, size_t i) {
    struct track *track = &tracks->of_thread[sample_id(samples, i, DIMENSION_THREAD)];
    return track_read(track, sample_time_ns(samples, i)).share;
}

/* A sample shows one moment, so it is on the path whole or not at all. A wait is cut exactly. */
static uint64_t time_on_path(struct tracks *path, const struct profile_samples *samples, size_t i) {
    if (!sample_is_wait(samples, i))
        return share_at(path, samples, i) > 0 ? sample_weight_ns(samples, i) : 0;
    struct track *track = &path->of_thread[sample_id(samples, i, DIMENSION_THREAD)];
    struct time_range span = sample_known_span(samples, i);
    double before_ns = track_read(track, span.begin_ns).total_ns;
    double inside_ns = track_read(track, span.end_ns).total_ns - before_ns;
    return amount_scale(sample_off_cpu_ns(samples, i),
                        inside_ns / (double)(span.end_ns - span.begin_ns));
}

/* The thread that ended many waits on the path which were merged into this one, or 0. */
static uint32_t merged_blocker(const struct profile_samples *samples, size_t i) {
    uint32_t blocker = sample_id(samples, i, DIMENSION_BLOCKER_THREAD);
    bool is_merged =
        sample_is_wait(samples, i) && sample_span_ns(samples, i) && sample_critical_ns(samples, i);
    return is_merged && blocker != sample_id(samples, i, DIMENSION_THREAD) ? blocker : 0;
}

struct account {
    double owed_ns, weighed_ns, paid_ns;
    double share; /* of its time that others wait for, while the detours are laid */
    uint64_t since_ns;
};

/* Gives each blocker the stretches in which the path waited for it. */
static void lay_detours(const struct profile_samples *samples, const id_vector *merged,
                        struct account *accounts, struct tracks *detours) {
    AUTO(free) struct moment *edges = NEW_ARRAY(struct moment, 2 * merged->count);
    for (size_t i = 0; i < merged->count; i++) {
        struct time_range span = sample_known_span(samples, merged->items[i]);
        edges[2 * i] = (struct moment){span.begin_ns, 2 * i};
        edges[2 * i + 1] = (struct moment){span.end_ns, 2 * i + 1};
    }
    moments_sort(edges, 2 * merged->count);
    for (const struct moment *edge = edges; edge < edges + 2 * merged->count; edge++) {
        uint32_t wait = merged->items[edge->index / 2], blocker = merged_blocker(samples, wait);
        struct account *account = &accounts[blocker];
        if (account->share > 0 && account->since_ns < edge->time_ns)
            track_add(&detours->of_thread[blocker], account->since_ns, edge->time_ns,
                      account->share);
        double share =
            (double)sample_critical_ns(samples, wait) / (double)sample_span_ns(samples, wait);
        account->share += edge->index % 2 ? -share : share;
        account->since_ns = edge->time_ns;
    }
}

/* Merged waits have no moments at which the path could change threads. Their time goes to what
 * their blockers did meanwhile, as far as those ran. */
static void pass_on_merged_waits(struct profile *profile, const id_vector *merged) {
    struct profile_samples *samples = &profile->samples;
    AUTO(free) struct account *accounts = NEW_ARRAY(struct account, profile->threads.count);
    vector_each (i, merged) {
        accounts[merged_blocker(samples, *i)].owed_ns += (double)sample_critical_ns(samples, *i);
        profile->critical_path.merged_ns += sample_critical_ns(samples, *i);
    }
    AUTO(tracks) struct tracks detours = tracks_new(profile);
    lay_detours(samples, merged, accounts, &detours);
    for (size_t i = 0; i < samples->count; i++)
        if (sample_critical_ns(samples, i) < sample_weight_ns(samples, i))
            accounts[sample_id(samples, i, DIMENSION_THREAD)].weighed_ns +=
                (double)sample_weight_ns(samples, i) * share_at(&detours, samples, i);
    for (size_t i = 0; i < samples->count; i++) {
        struct account *account = &accounts[sample_id(samples, i, DIMENSION_THREAD)];
        if (account->weighed_ns < 1 ||
            sample_critical_ns(samples, i) >= sample_weight_ns(samples, i))
            continue;
        sample_set_critical_ns(
            samples, i,
            amount_scale(sample_weight_ns(samples, i),
                         share_at(&detours, samples, i) * account->owed_ns / account->weighed_ns));
        account->paid_ns += (double)sample_critical_ns(samples, i);
    }
    vector_each (i, merged) {
        const struct account *account = &accounts[merged_blocker(samples, *i)];
        sample_set_critical_ns(
            samples, *i,
            amount_scale(sample_critical_ns(samples, *i), 1 - account->paid_ns / account->owed_ns));
    }
}

void critical_path_charge(struct profile *profile) {
    struct profile_samples *samples = &profile->samples;
    AUTO(tracks) struct tracks path = tracks_new(profile);
    vector_each (segment, &profile->critical_path.segments)
        track_add(&path.of_thread[segment->thread], segment->begin_ns, segment->end_ns, 1);
    AUTO(vector) id_vector merged = {0};
    for (size_t i = 0; i < samples->count; i++) {
        sample_set_critical_ns(samples, i, time_on_path(&path, samples, i));
        if (merged_blocker(samples, i))
            vector_push(&merged, i);
    }
    if (merged.count > 0)
        pass_on_merged_waits(profile, &merged);
}
