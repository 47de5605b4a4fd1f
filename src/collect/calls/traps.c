#include "collect/calls/traps.h"

#include "base/clock.h"
#include "base/file.h"
#include "collect/perf/events.h"
#include "collect/perf/refusal.h"
#include "collect/procfs.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>

enum { TRIAL_COUNT = 9, TRIAL_CALLS = 32, TRIAL_TURNS = 100000 };
#define NOTABLE_SLOWDOWN 1.25

struct perf_event_attr trap_breakpoint(uint64_t address) {
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_BREAKPOINT,
                                    .bp_type = HW_BREAKPOINT_X,
                                    .bp_addr = address,
                                    .bp_len = sizeof(long),
                                    .remove_on_exec = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}

int trap_open_inherited(uint64_t address, pid_t tid) {
    struct perf_event_attr attr = trap_breakpoint(address);
    attr.inherit = 1;
    /* This keeps the kernel from swapping the events of parent and child at a switch, after which
     * the child's exec would not free its registers. It takes Linux 6.12. */
    struct perf_event_attr unswapped = attr;
    unswapped.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    int fd = perf_open_event(&unswapped, tid, -1);
    return fd < 0 && errno == EINVAL ? perf_open_event(&attr, tid, -1) : fd;
}

struct perf_event_attr trap_uprobe(const char *path, uint64_t offset) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = file_read_number("/sys/bus/event_source/devices/uprobe/type", INT32_MAX),
        .uprobe_path = (uintptr_t)path,
        .probe_offset = offset};
}

static void guinea_pig(void) { __asm__ volatile(""); }

static int compare_times(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* False if the trap, which is on `guinea_pig`, misses calls. */
static bool time_hits(int fd, uint64_t *hit_ns) {
    void (*volatile call)(void) = guinea_pig;
    uint64_t times_ns[TRIAL_COUNT], count;
    for (size_t trial = 0; trial < TRIAL_COUNT; trial++) {
        uint64_t begin_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < TRIAL_CALLS; i++)
            call();
        times_ns[trial] = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - begin_ns;
    }
    qsort(times_ns, TRIAL_COUNT, sizeof *times_ns, compare_times);
    if (read(fd, &count, sizeof count) != sizeof count ||
        count != (uint64_t)TRIAL_COUNT * TRIAL_CALLS)
        return false;
    *hit_ns = times_ns[TRIAL_COUNT / 2] / TRIAL_CALLS;
    return true;
}

struct error *trap_try_breakpoint(uint64_t *hit_ns) {
    struct perf_event_attr attr = trap_breakpoint((uintptr_t)guinea_pig);
    AUTO(fd) int fd = perf_open_event(&attr, 0, -1);
    if (fd < 0 && (errno == EACCES || errno == EPERM || errno == ENOSYS))
        return perf_explain_refusal(errno);
    if (fd < 0 || !time_hits(fd, hit_ns))
        return error_hint(error_new(ERROR_FAILED, "hardware breakpoints do not work here"),
                          "they need Linux 5.13, and debug registers that no debugger holds");
    return NULL;
}

__attribute__((aligned(64))) static void short_loop(uint64_t turns) {
    for (uint64_t state = 1; turns > 0; turns--) {
        state = state * state + turns;
        __asm__ volatile("" : "+r"(state));
    }
}

static double time_loop_ns(void) {
    void (*volatile call)(uint64_t) = short_loop;
    uint64_t best_ns = UINT64_MAX;
    for (size_t trial = 0; trial < TRIAL_COUNT; trial++) {
        uint64_t begin_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        call(TRIAL_TURNS);
        uint64_t time_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - begin_ns;
        best_ns = MIN(best_ns, time_ns);
    }
    return (double)best_ns;
}

double trap_loop_slowdown(void) {
    double plain_ns = time_loop_ns();
    struct perf_event_attr attr = trap_breakpoint((uintptr_t)short_loop);
    AUTO(fd) int fd = perf_open_event(&attr, 0, -1);
    double slowdown = time_loop_ns() / plain_ns;
    return fd >= 0 && slowdown > NOTABLE_SLOWDOWN ? slowdown : 0;
}

static void find_guinea_pig(void *offset, const struct mapping *mapping) {
    uintptr_t address = (uintptr_t)guinea_pig;
    if (address >= mapping->begin && address < mapping->end)
        *(uint64_t *)offset = address - mapping->begin + mapping->offset;
}

struct error *trap_try_uprobe(uint64_t *hit_ns) {
    uint64_t offset = 0;
    procfs_visit_code(getpid(), find_guinea_pig, &offset);
    struct perf_event_attr attr = trap_uprobe("/proc/self/exe", offset);
    AUTO(fd) int fd = perf_open_event(&attr, 0, -1);
    if (fd < 0 && (errno == EACCES || errno == EPERM))
        return error_hint(error_new(ERROR_FAILED, "uprobes need privilege"),
                          "run Attune under sudo");
    if (fd < 0 || !time_hits(fd, hit_ns))
        return error_hint(error_new(ERROR_FAILED, "uprobes do not work here"),
                          "use a kernel with CONFIG_UPROBE_EVENTS");
    return NULL;
}
