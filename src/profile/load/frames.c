/* Numbers the frames of each domain, finds the slow ones, and drops GPU times that mean nothing. */
#include "base/clock.h"
#include "base/memory.h"
#include "profile/load/load.h"
#include "profile/moments.h"

#include <stdio.h>

/* Of the median. It is below 2, which is what a frame takes that misses one refresh. */
static const double slow_factor = 1.8;

/* No device draws a frame in less. Timestamps that say so were taken as the commands were queued.
 */
enum { LEAST_SPAN_NS = 4000 };

static void drop_meaningless_spans(struct profile_timed *timed) {
    AUTO(free) int64_t *votes = NEW_ARRAY(int64_t, timed->topics.count);
    vector_each (interval, &timed->intervals) {
        const struct record_frame *frame = &timed->frames.items[interval->frame];
        if (frame->timing == FRAME_SPAN)
            votes[interval->topic] += frame->gpu_ns < LEAST_SPAN_NS ? 1 : -1;
    }
    vector_each (interval, &timed->intervals)
        if (interval->frame && votes[interval->topic] > 0)
            timed->frames.items[interval->frame].timing = FRAME_MEANINGLESS;
}

static void find_slow_lengths(struct profile *profile) {
    struct profile_timed *timed = &profile->timed;
    AUTO(vector) VECTOR(struct moment) lengths = {0};
    AUTO(free) size_t *counts = NEW_ARRAY(size_t, timed->topics.count);
    vector_each (frame, &timed->intervals) {
        if (timed->topics.items[frame->topic].kind != TOPIC_FRAME || !interval_is_whole(frame))
            continue;
        vector_push(&lengths, (struct moment){frame->end_ns - frame->begin_ns, frame->topic});
        counts[frame->topic]++;
    }
    if (lengths.count == 0)
        return;
    moments_sort(lengths.items, lengths.count);
    AUTO(free) size_t *shorter = NEW_ARRAY(size_t, timed->topics.count);
    vector_each (length, &lengths)
        if (shorter[length->index]++ == (counts[length->index] - 1) / 2)
            timed->topics.items[length->index].slow_ns =
                (uint64_t)MIN(slow_factor * (double)length->time_ns, (double)INT64_MAX);
}

static void describe_gpu_times(struct profile *profile) {
    vector_each (interval, &profile->timed.intervals) {
        const struct record_frame *frame = &profile->timed.frames.items[interval->frame];
        if (!frame_is_timed(frame))
            continue;
        char details[64];
        snprintf(details, sizeof details, "GPU time=%.3f ms", (double)frame->gpu_ns / NS_PER_MS);
        interval->details = interner_add_string(&profile->strings, details);
    }
}

void loader_finish_frames(struct loader *loader) {
    struct profile *profile = loader->profile;
    struct profile_timed *timed = &profile->timed;
    AUTO(free) uint32_t *numbers = NEW_ARRAY(uint32_t, timed->topics.count);
    AUTO(buffer) struct buffer label = {0};
    vector_each (interval, &timed->intervals) {
        const struct profile_topic *topic = &timed->topics.items[interval->topic];
        if (topic->kind != TOPIC_FRAME)
            continue;
        label.size = 0;
        buffer_printf(&label, "%s:%u", profile_string(profile, topic->domain),
                      ++numbers[interval->topic]);
        interval->label = interner_add(&profile->strings, buffer_bytes(&label), NULL);
    }
    find_slow_lengths(profile);
    drop_meaningless_spans(timed);
    describe_gpu_times(profile);
    timed->pace_names[PACE_UNKNOWN] = timed->topics.items[0].name;
    timed->pace_names[PACE_TYPICAL] = interner_add_string(&profile->strings, "typical");
    timed->pace_names[PACE_SLOW] = interner_add_string(&profile->strings, "slow");
}
