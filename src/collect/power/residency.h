/* How one CPU's time divides between running and its idle states.
 *
 * The kernel adds a sleep to a state's time only when it ends, and waking the CPU to make it do so
 * would spoil the measurement. /proc/stat does count a sleep that goes on. So idle time waits until
 * the CPU wakes, and then goes to the state that it was in. */
#pragma once

#include "collect/recorder.h"
#include "collect/system/ticks.h"

enum { IDLE_STATE_LIMIT = 10 }; /* the kernel's */

struct stretch {
    uint64_t begin_ns, length_ns; /* 0 long if there is none */
    uint64_t idle_ns;             /* by /proc/stat */
    uint64_t state_ns[IDLE_STATE_LIMIT];
};

struct residency {
    uint32_t cpu;
    size_t state_count;
    uint32_t active_topic, idle_topic, state_topics[IDLE_STATE_LIMIT];
    uint64_t read_ns, idle_ns, state_ns[IDLE_STATE_LIMIT]; /* as of the last reading */
    bool has_woken, is_offline;
    struct stretch woke, asleep; /* not yet recorded: the last with a wake-up, and all since */
};

/* The names of the CPU's idle states, with commas between them, for the caller to free. An error
 * has the step that lifts it as its hint. */
struct error *residency_list_states(uint32_t cpu, char **out) MUST_USE;

/* Defines the gauges in `domain`, and takes the first reading. */
void residency_init(struct residency *residency, struct recorder *recorder, const char *domain,
                    uint32_t cpu, const struct cpu_ticks *ticks, uint64_t clock_ns);

/* A CPU that is offline at either end of the time is idle in no known state. */
void residency_record(struct residency *residency, struct recorder *recorder,
                      const struct cpu_ticks *ticks, uint64_t clock_ns);

/* Records what waits for a wake-up, as idle in no known state. */
void residency_end(struct residency *residency, struct recorder *recorder);
