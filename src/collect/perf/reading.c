/* Reads the counts of groups of events. */
#include "collect/perf/attachment.h"

#include <errno.h>
#include <sched.h>

/* Since Linux 6.6, a read fails while a thread that starts or ends has only a part of the group. */
enum { ATTEMPT_LIMIT = 50 };

void perf_reading_merge(struct perf_reading *sum, const struct perf_reading *part) {
    sum->running_ns += part->running_ns;
    for (size_t i = 0; i < PERF_GROUP_LIMIT; i++)
        sum->counts[i] += part->counts[i];
    sum->has_failed |= part->has_failed;
}

void perf_reading_add(struct perf_reading *sum, int leader_fd) {
    struct {
        uint64_t count;
        struct perf_reading reading;
    } read_out = {0};
    size_t size = (2 + PERF_GROUP_LIMIT) * sizeof(uint64_t);
    for (int attempt = 1; read(leader_fd, &read_out, size) <= 0; attempt++) {
        if (errno != ECHILD || attempt == ATTEMPT_LIMIT) {
            sum->has_failed = true;
            return;
        }
        sched_yield();
    }
    perf_reading_merge(sum, &read_out.reading);
}

struct perf_reading perf_events_read(const struct perf_events *events, const struct perf_tap *tap) {
    if (events->attachment)
        return perf_attachment_read(events->attachment, tap);
    struct perf_reading sum = {0};
    vector_each (stream, &events->streams)
        if (stream->tap == tap)
            perf_reading_add(&sum, stream->fd);
    return sum;
}
