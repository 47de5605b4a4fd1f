#include "collect/perf/spawners.h"

#include "collect/perf/events.h"

enum { MOST_SPAWNERS = 64 }; /* at a time: each takes a descriptor */

void spawners_deinit(struct spawners *spawners) {
    map_each (entry, &spawners->fds)
        close((int)entry->value - 1);
    map_deinit(&spawners->fds);
}

void spawners_add(struct spawners *spawners, pid_t tid) {
    if (!spawners->has_seen_end || map_get(&spawners->fds, tid) ||
        spawners->fds.count == MOST_SPAWNERS)
        return;
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    int fd = perf_open_event(&attr, tid, -1);
    if (fd >= 0)
        map_put(&spawners->fds, tid, fd + 1);
}

void spawners_remove(struct spawners *spawners, pid_t tid) {
    uint64_t entry = map_get(&spawners->fds, tid);
    if (entry)
        close((int)entry - 1);
    map_remove(&spawners->fds, tid);
    spawners->has_seen_end = true;
}
