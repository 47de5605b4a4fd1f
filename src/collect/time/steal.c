#include "collect/time/steal.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "collect/system/ticks.h"

void steal_deinit(struct steal *steal) { vector_deinit(&steal->cpus); }

static void read_counts(struct steal *steal) {
    steal->read_ns = clock_now_ns();
    AUTO(vector) cpu_ticks_list list = ticks_read(NULL);
    for (size_t number = 0; number < list.count; number++) {
        if (!list.items[number].is_online)
            continue;
        uint64_t total_ns = list.items[number].of_state[CPU_STOLEN] * TICK_NS;
        if (number >= steal->cpus.count) {
            vector_resize(&steal->cpus, number + 1);
            *vector_last(&steal->cpus) = (struct cpu_steal){total_ns, total_ns};
        }
        struct cpu_steal *cpu = &steal->cpus.items[number];
        cpu->unclaimed_ns += (int64_t)(total_ns - cpu->total_ns);
        cpu->total_ns = total_ns;
    }
}

void steal_forget_old(struct steal *steal) {
    read_counts(steal);
    vector_each (cpu, &steal->cpus) {
        cpu->unclaimed_ns =
            MIN(cpu->unclaimed_ns, (int64_t)(cpu->total_ns - cpu->total_at_forget_ns));
        cpu->total_at_forget_ns = cpu->total_ns;
    }
}

uint64_t steal_claim(struct steal *steal, uint32_t cpu, uint64_t suspected_ns, uint64_t clock_ns) {
    /* A kernel that has never counted any takes all time for CPU time, and so must we. */
    if (cpu >= steal->cpus.count || steal->cpus.items[cpu].total_ns == 0)
        return 0;
    if (steal->cpus.items[cpu].unclaimed_ns < (int64_t)suspected_ns && steal->read_ns < clock_ns)
        read_counts(steal);
    int64_t *unclaimed_ns = &steal->cpus.items[cpu].unclaimed_ns;
    int64_t claimed_ns = MAX(MIN((int64_t)suspected_ns, *unclaimed_ns + (int64_t)TICK_NS), 0);
    *unclaimed_ns -= claimed_ns;
    return claimed_ns;
}
