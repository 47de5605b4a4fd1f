/* Lets events write to the rings of others, and tells their records apart. */
#include "collect/perf/events.h"

#include "collect/time/clocks.h"

#include <sys/ioctl.h>

static bool shares_ring(const struct perf_stream *stream) {
    return stream->tap && stream->tap->shares_ring;
}

/* The copies that threads inherit write with the same id. */
bool perf_events_join(struct perf_events *events, const struct perf_stream *stream, int fd) {
    if (stream->ring_fd < 0)
        return true;
    uint64_t id = 0;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, stream->ring_fd) != 0 ||
        (shares_ring(stream) && ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0))
        return false;
    if (shares_ring(stream))
        map_put(&events->writers, id, stream - events->streams.items + 1);
    return true;
}

static const struct perf_stream *writer_of(const struct perf_events *events,
                                           const struct perf_stream *owner, struct bytes record) {
    size_t number = shares_ring(owner)
                        ? map_get(&events->writers, perf_record_event_id(record, &owner->tap->attr))
                        : 0;
    return number ? &events->streams.items[number - 1] : owner;
}

const struct perf_stream *perf_events_decode(const struct perf_events *events,
                                             const struct perf_stream *owner, struct bytes bytes,
                                             struct perf_record *out) {
    const struct perf_stream *writer = writer_of(events, owner, bytes);
    if (!perf_record_decode(bytes, perf_stream_attr(events, writer), out))
        return NULL;
    out->clock_ns = clocks_from_perf_ns(out->clock_ns);
    if (writer->tap && out->type == PERF_RECORD_SAMPLE) { /* its address may be exact */
        struct snapshot *snapshot = &out->sample.snapshot;
        if (!perf_record_is_in_kernel(out)) {
            snapshot->precise_address = out->sample.address;
            snapshot->kernel_chain.size = 0;
        }
    }
    return writer;
}
