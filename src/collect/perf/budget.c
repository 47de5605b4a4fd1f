#include "collect/perf/budget.h"

#include "base/cgroup.h"
#include "base/file.h"
#include "collect/machine.h"

#include <sys/resource.h>

enum { ALL_RINGS_LIMIT = 256 << 20, HOST_MEMORY_DIVISOR = 64, USUAL_ALLOWANCE_KB = 516 };

static size_t fit(uint64_t total, size_t cpu_count) {
    size_t size = LARGEST_RING;
    while (size * cpu_count > total && size > SMALLEST_RING)
        size /= 2;
    return size;
}

/* The kernel charges rings to an allowance that all of a user's processes share, first come first
 * served, and only then to the process's own limit. A third is left for the lesser rings. */
static uint64_t lockable_share(size_t cpu_count, size_t sharers) {
    struct rlimit own;
    if (geteuid() == 0 || getrlimit(RLIMIT_MEMLOCK, &own) != 0)
        return UINT64_MAX;
    uint64_t allowance =
        (uint64_t)file_read_number("/proc/sys/kernel/perf_event_mlock_kb", USUAL_ALLOWANCE_KB) *
        1024 * cpu_count;
    return MAX(allowance / sharers, own.rlim_cur) / 3 * 2;
}

struct ring_budget ring_budget_make(size_t cpu_count, size_t sharers) {
    /* The rings count against a container's memory, which is the target's too. */
    uint64_t total = cgroup_own_memory_limit_bytes() / 8;
    if (sharers <= 1)
        return (struct ring_budget){fit(MIN(total, ALL_RINGS_LIMIT), cpu_count), .away_divisor = 1};
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
    total = MIN(total, MAX(ALL_RINGS_LIMIT, memory / HOST_MEMORY_DIVISOR)) / sharers;
    total = MIN(MIN(total, ALL_RINGS_LIMIT), lockable_share(cpu_count, sharers));
    struct ring_budget budget = {0};
    machine_add_allowed_cpus(&budget.home);
    if (budget.home.count < cpu_count)
        total /= 2; /* for those at home, and as much for all others */
    budget.ring_size = fit(total, budget.home.count ?: cpu_count);
    budget.away_divisor = budget.ring_size / fit(total, cpu_count);
    return budget;
}

void ring_budget_deinit(struct ring_budget *budget) { vector_deinit(&budget->home); }

size_t ring_budget_scale(const struct ring_budget *budget, uint32_t cpu, size_t size) {
    return cpu_list_has(&budget->home, cpu) ? size
                                            : MAX(size / budget->away_divisor, SMALLEST_RING);
}
