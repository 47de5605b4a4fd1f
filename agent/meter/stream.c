/* Puts a device's samples on the host's clock. Neither vendor says which clock stamps them, but the
 * newest was over before it was read, and at best just before: so the smallest difference between
 * the two that has been seen is the offset, to about one sample. */
#include "meter/meter.h"

enum {
    DRIFT_DIVISOR = 10000,   /* the clocks' rates differ by less than one part in so many */
    LONGEST_NS = 2000000000, /* a sample that seems longer has a stamp that is not valid */
    WHOLE_SAMPLES = 30000,   /* after so many they are joined, to keep a long result small */
    JOINED_NS = 10000000,
};

static void fit_clock(struct stream *stream, uint64_t newest_ns, uint64_t read_ns) {
    uint64_t bound_ns = read_ns - newest_ns;
    stream->offset_ns += (read_ns - stream->read_ns) / DRIFT_DIVISOR;
    int64_t lateness_ns = (int64_t)(bound_ns - stream->offset_ns);
    bool has_wrapped = newest_ns < stream->newest_ns;
    if (!stream->read_ns || lateness_ns < 0 || has_wrapped)
        stream->offset_ns = bound_ns;
    stream->read_ns = read_ns;
    stream->newest_ns = newest_ns;
}

static void add(struct stream *stream, const struct meter_message *sample) {
    struct meter_message *held = &stream->held;
    uint64_t length_ns = sample->end_ns - sample->begin_ns;
    if (stream->held_ns == 0) {
        *held = *sample;
        held->begin_ns += stream->offset_ns;
    }
    for (int level = 0; level < METER_LEVEL_COUNT; level++)
        held->levels[level] =
            (stream->held_ns ? held->levels[level] : 0) + sample->levels[level] * (double)length_ns;
    held->end_ns = sample->end_ns + stream->offset_ns;
    stream->held_ns += length_ns;
    if (++stream->count > WHOLE_SAMPLES && stream->held_ns < JOINED_NS)
        return;
    for (int level = 0; level < METER_LEVEL_COUNT; level++)
        held->levels[level] /= (double)stream->held_ns;
    meter_send(held);
    stream->held_ns = 0;
}

void stream_send(struct stream *stream, const struct meter_message *samples, size_t count,
                 uint64_t read_ns) {
    if (count == 0)
        return;
    uint64_t newest_ns = samples[count - 1].end_ns;
    fit_clock(stream, newest_ns, read_ns);
    for (const struct meter_message *sample = samples; sample < samples + count; sample++)
        if (sample->begin_ns < sample->end_ns && sample->end_ns <= newest_ns &&
            sample->end_ns - sample->begin_ns < LONGEST_NS)
            add(stream, sample);
}
