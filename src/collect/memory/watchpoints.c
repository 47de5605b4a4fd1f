#include "collect/memory/watchpoints.h"

#include "collect/perf/events.h"
#include "collect/perf/refusal.h"
#include "collect/time/clocks.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <time.h>

enum {
    REPORT_COUNT = 2,
    STACK_SIZE = 1024, /* enough to get out of memcpy or a lock */
    RING_PAGES = 2,    /* they hold all reports */
};

static struct perf_event_attr watchpoint(uint64_t word) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = word,
        .bp_len = WATCHPOINT_WORD,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STREAM_ID |
                       PERF_SAMPLE_CPU | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = perf_unwind_register_mask(),
        .sample_stack_user = STACK_SIZE,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static bool add(struct watchpoints *watchpoints, pid_t tid, uint64_t word) {
    struct perf_event_attr attr = watchpoint(word);
    AUTO(fd) int fd = perf_open_event(&attr, tid, -1);
    if (fd < 0 ||
        (watchpoints->count == 0
             ? !perf_ring_map(&watchpoints->ring, fd, (size_t)RING_PAGES * getpagesize(), 0)
             : ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, watchpoints->fds[0]) != 0))
        return false;
    watchpoints->fds[watchpoints->count++] = MOVE_FD(fd);
    return true;
}

bool watchpoints_arm(struct watchpoints *watchpoints, pid_t tid,
                     const uint64_t words[WATCHPOINT_COUNT]) {
    *watchpoints = (struct watchpoints){0};
    while (watchpoints->count < WATCHPOINT_COUNT &&
           add(watchpoints, tid, words[watchpoints->count]))
        continue;
    for (size_t i = 0; i < watchpoints->count; i++)
        ioctl(watchpoints->fds[i], PERF_EVENT_IOC_REFRESH, REPORT_COUNT);
    return watchpoints->count > 0;
}

void watchpoints_disarm(struct watchpoints *watchpoints, watchpoint_report *report, void *context) {
    while (watchpoints->count > 0) {
        int fd = watchpoints->fds[--watchpoints->count];
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0); /* the ring keeps the first open */
        close(fd);
    }
    struct perf_event_attr attr = watchpoint(0);
    struct perf_ring *ring = &watchpoints->ring;
    AUTO(map) struct map last_ns = {0};
    perf_ring_refresh(ring);
    for (struct bytes bytes; report && (bytes = perf_ring_peek(ring)).size > 0;) {
        struct perf_record hit;
        if (perf_record_decode(bytes, &attr, &hit) && hit.type == PERF_RECORD_SAMPLE) {
            hit.clock_ns = clocks_from_perf_ns(hit.clock_ns);
            report(context, &hit,
                   hit.clock_ns - (map_get(&last_ns, hit.stream_id) ?: hit.clock_ns));
            map_put(&last_ns, hit.stream_id, hit.clock_ns);
        }
        perf_ring_consume(ring, bytes);
    }
    perf_ring_deinit(ring);
}

static void note_hit(void *was_hit, struct perf_record *sample, uint64_t gap_ns) {
    (void)sample;
    (void)gap_ns;
    *(bool *)was_hit = true;
}

struct error *watchpoints_try(void) {
    static volatile uint64_t guinea_pigs[WATCHPOINT_COUNT];
    uint64_t words[WATCHPOINT_COUNT];
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++)
        words[i] = (uintptr_t)&guinea_pigs[i];
    struct watchpoints watchpoints;
    bool was_hit = false;
    if (watchpoints_arm(&watchpoints, 0, words)) {
        guinea_pigs[0] = 1;
        watchpoints_disarm(&watchpoints, note_hit, &was_hit);
    } else if (errno == EACCES || errno == EPERM || errno == ENOSYS) {
        return perf_explain_refusal(errno);
    }
    return was_hit ? NULL : error_new(ERROR_FAILED, "this machine has no working debug registers");
}
