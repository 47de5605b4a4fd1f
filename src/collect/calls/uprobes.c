#include "collect/calls/uprobes.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "collect/calls/traps.h"
#include "collect/machine.h"
#include "collect/perf/events.h"
#include "collect/time/clocks.h"

#include <sys/ioctl.h>
#include <time.h>

enum { RING_BYTES = 4 << 20 };

struct hit {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t clock_ns, event_id;
};

void uprobes_deinit(struct uprobes *uprobes) {
    vector_each (ring, &uprobes->rings)
        perf_ring_deinit(ring);
    vector_each (fd, &uprobes->fds)
        close(*fd);
    vector_deinit(&uprobes->rings);
    vector_deinit(&uprobes->fds);
    map_deinit(&uprobes->counted_ids);
}

static bool is_file_of(const struct module *module, const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == module->file.status.st_dev &&
           status.st_ino == module->file.status.st_ino;
}

static bool open_on(struct uprobes *uprobes, const struct perf_event_attr *attr, size_t index,
                    uint32_t cpu, uint32_t counted_id) {
    AUTO(fd) int fd = perf_open_event(attr, -1, (int)cpu);
    uint64_t event_id;
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &event_id) != 0)
        return false;
    if (index < uprobes->rings.count) {
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, uprobes->fds.items[index]) != 0)
            return false;
    } else {
        struct perf_ring ring;
        if (!perf_ring_map(&ring, fd, RING_BYTES, sizeof(struct hit)))
            return false;
        vector_push(&uprobes->rings, ring);
    }
    map_put(&uprobes->counted_ids, event_id, counted_id);
    vector_push(&uprobes->fds, MOVE_FD(fd));
    return true;
}

struct error *uprobes_add(struct uprobes *uprobes, struct session *session,
                          const struct module *module, pid_t pid, uint64_t offset,
                          uint32_t counted_id) {
    AUTO(free) char *inner = string_format("/proc/%d/root%s", pid, module->record.path);
    const char *path = is_file_of(module, inner) ? inner : module->record.path;
    if (!is_file_of(module, path))
        return error_new(ERROR_FAILED, "the file has been replaced");
    struct perf_event_attr attr = trap_uprobe(path, offset);
    attr.sample_period = 1;
    attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    AUTO(vector) cpu_list cpus = machine_cpus();
    for (size_t i = 0; i < cpus.count; i++) {
        if (!open_on(uprobes, &attr, i, cpus.items[i], counted_id))
            return error_from_errno("the kernel refuses a uprobe");
        if (uprobes->fds.count == i + 1)
            session_watch(session, uprobes->fds.items[i]);
    }
    return NULL;
}

/* The hits of one drain, added up by site and thread. */
struct batch {
    VECTOR(struct record_calls) sums;
    struct map indexes; /* plus 1 */
};

static void add_hit(struct uprobes *uprobes, struct session *session, const struct hit *hit,
                    struct batch *batch) {
    uint32_t thread = tasks_thread_at(&session->tasks, hit->pid, hit->tid, hit->clock_ns);
    uint64_t time_ns = recorder_time_ns(&session->recorder, hit->clock_ns);
    if (!thread || session->tasks.lives.items[thread - 1].pid != (pid_t)hit->pid)
        return;
    uint32_t counted = map_get(&uprobes->counted_ids, hit->event_id);
    size_t number = map_get(&batch->indexes, map_pair(counted, thread));
    if (!number || number > batch->sums.count) {
        vector_push(&batch->sums, (struct record_calls){time_ns, 1, counted, thread});
        number = batch->sums.count;
        map_put(&batch->indexes, map_pair(counted, thread), number);
    }
    struct record_calls *sum = &batch->sums.items[number - 1];
    sum->duration_ns += time_ns - sum->end_ns;
    sum->end_ns = time_ns;
    sum->count++;
    uprobes->hit_count++;
}

void uprobes_drain(struct uprobes *uprobes, struct session *session, uint64_t horizon_ns) {
    vector_each (ring, &uprobes->rings) {
        struct batch batch = {0};
        perf_ring_refresh(ring);
        for (struct bytes bytes; (bytes = perf_ring_peek(ring)).size > 0;) {
            struct hit hit = {0};
            struct cursor cursor = cursor_over(bytes);
            cursor_copy(&cursor, &hit, MIN(sizeof hit, bytes.size));
            hit.clock_ns = clocks_from_perf_ns(hit.clock_ns);
            if (hit.header.type == PERF_RECORD_SAMPLE && hit.clock_ns > horizon_ns)
                break;
            if (hit.header.type == PERF_RECORD_SAMPLE)
                add_hit(uprobes, session, &hit, &batch);
            uprobes->has_lost_hits |=
                perf_ring_consume(ring, bytes) != 0 || hit.header.type != PERF_RECORD_SAMPLE;
        }
        vector_each (sum, &batch.sums)
            trace_writer_add(session->recorder.writer,
                             &(struct record){RECORD_CALLS, .calls = *sum});
        vector_deinit(&batch.sums);
        map_deinit(&batch.indexes);
    }
}
