#include "collect/perf/switches.h"

#include "base/clock.h"

/* The kernel sums a process's clock over its threads, so that is not done for a few switches. */
#define READING_INTERVAL_NS (5 * NS_PER_MS)
enum { FEWEST_SWITCHES = 8 };

void perf_switches_deinit(struct perf_switches *switches) {
    if (switches->departures)
        departures_free(switches->departures);
    map_deinit(&switches->counts);
}

void perf_switches_add(struct perf_switches *switches, uint32_t cpu,
                       const struct perf_record *record, const struct thread *thread) {
    if (!perf_record_is_switch(record) || !(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        waits_switch_in(switches->waits, thread->id, record->clock_ns);
        return;
    }
    struct departure departure = switches->departures
                                     ? departures_take(switches->departures, cpu, record, thread)
                                     : (struct departure){0};
    waits_switch_out(switches->waits, thread->id, record->clock_ns,
                     record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, departure.object,
                     departure.stack);
    if (thread->id && switches->reads_clocks) {
        uint32_t count = (uint32_t)map_get(&switches->counts, record->pid);
        map_put(&switches->counts, record->pid, map_pair(thread->id, count + 1));
    }
}

void perf_switches_read_clocks(struct perf_switches *switches) {
    if (clock_now_ns() - switches->read_ns < READING_INTERVAL_NS)
        return;
    map_each (entry, &switches->counts) {
        clockid_t clock;
        struct timespec time;
        /* The time of day is read last: a delay in between then makes the cost too low. */
        if ((uint32_t)entry->value >= FEWEST_SWITCHES &&
            clock_getcpuclockid((pid_t)entry->key, &clock) == 0 && clock_gettime(clock, &time) == 0)
            waits_read_clock(switches->waits, entry->value >> 32, clock_now_ns(),
                             time.tv_sec * NS_PER_S + time.tv_nsec);
    }
    map_deinit(&switches->counts);
    switches->read_ns = clock_now_ns();
}
