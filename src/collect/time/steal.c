#include "collect/time/steal.h"

#include "base/clock.h"
#include "base/file.h"
#include "collect/machine.h"

#include <inttypes.h>

void steal_deinit(struct steal *steal) { vector_deinit(&steal->cpus); }

static int64_t resolution_ns(void) { return (int64_t)NS_PER_S / sysconf(_SC_CLK_TCK); }

static void read_counts(struct steal *steal) {
    steal->read_ns = clock_now_ns();
    AUTO(free) char *text = file_read_text("/proc/stat");
    char *rest = text;
    strsep(&rest, "\n"); /* the sum over all CPUs */
    uint32_t number;
    uint64_t count;
    for (char *line; (line = strsep(&rest, "\n")) &&
                     sscanf(line, "cpu%" SCNu32 " %*u %*u %*u %*u %*u %*u %*u %" SCNu64, &number,
                            &count) == 2 &&
                     number < CPU_NUMBER_LIMIT;) {
        uint64_t total_ns = count * resolution_ns();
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
    int64_t claimed_ns = MAX(MIN((int64_t)suspected_ns, *unclaimed_ns + resolution_ns()), 0);
    *unclaimed_ns -= claimed_ns;
    return claimed_ns;
}
