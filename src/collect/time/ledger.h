/* Gives samples their weight in CPU time, so that each thread's add up to the time that it ran.
 *
 * Context switches say how long a thread ran between them. A timer that ticks once an interval says
 * what kind of time that was: a tick that came stands for sampled time, and one that was due but
 * did not come stands for the kernel, where an unprivileged timer is silent, or for lost samples.
 * One that comes late because the hypervisor had the CPU takes that time off the thread's.
 * Every few dozen ticks the thread's running time is shared out equally among its ticks, and the
 * sampled part among its samples in proportion to their event counts.
 *
 * The kernel hands running timers from one thread to the next when it switches between relatives,
 * so a timer has an identity and a phase of its own. All times are clock readings, in order for
 * each CPU. Thread 0 is one that is not profiled. */
#pragma once

#include "collect/process/tasks.h"
#include "collect/recorder.h"
#include "collect/time/steal.h"

struct kernel_callers;
struct ledger;
struct waits;

/* With `sees_kernel` a missing tick is no sign of the kernel, so ticks may be left out entirely. */
struct ledger *ledger_new(struct recorder *recorder, struct steal *steal, uint64_t interval_ns,
                          bool sees_kernel);
void ledger_free(struct ledger *ledger);
DEFINE_AUTO_FREE(ledger)

/* From now on its samples reach the recorder through `callers`. */
void ledger_pass_through(struct ledger *ledger, struct kernel_callers *callers);

/* The thread is on the CPU from now on, if it was not already, and `timer` runs with it. */
void ledger_run(struct ledger *ledger, uint32_t cpu_number, uint32_t thread, uint64_t timer,
                uint64_t clock_ns);
void ledger_idle(struct ledger *ledger, uint32_t cpu_number, uint64_t clock_ns);

/* `is_sample` if the tick is itself a sample, which `ledger_sample` gets next. */
void ledger_tick(struct ledger *ledger, uint32_t cpu_number, uint32_t thread, uint64_t clock_ns,
                 bool is_sample);

/* Takes a sample without its weight. */
void ledger_sample(struct ledger *ledger, struct record_sample sample);

/* For a source that sees no switches, and reads each thread's own clock: the thread has run for so
 * much longer; and a sample stands for so many ticks, after so many whose samples were lost. */
void ledger_charge(struct ledger *ledger, uint32_t thread, uint64_t clock_ns, uint64_t ran_ns);
void ledger_count_ticks(struct ledger *ledger, struct record_sample sample, uint32_t ticks,
                        uint32_t lost_ticks);

/* Up to that time the CPU's samples, or its switches, were dropped. */
void ledger_lose_samples(struct ledger *ledger, uint32_t cpu_number, uint64_t until_ns);
void ledger_lose_switches(struct ledger *ledger, uint32_t cpu_number, uint64_t until_ns);

/* The kernel paused or resumed the CPU's timer to limit the rate. The samples around the pause
 * stand for it. */
void ledger_throttle(struct ledger *ledger, uint32_t cpu_number, bool is_throttled,
                     uint64_t clock_ns);

/* Other timers took the place of all at that time, and begin with a whole interval at most. */
void ledger_restart_timers(struct ledger *ledger, uint64_t clock_ns);

/* Writes every sample that is held back, given that all is known up to `clock_ns`. */
void ledger_settle(struct ledger *ledger, uint64_t clock_ns);

/* Also writes the time since the last tick: of one thread, or of all. */
void ledger_end_thread(struct ledger *ledger, uint32_t thread, uint64_t clock_ns);
void ledger_end(struct ledger *ledger, uint64_t clock_ns);

/* Has `ledger_end_thread` called for each thread that ends. `waits`, unless it is NULL, is told of
 * ends and samples, and of all time that is charged otherwise than the switches say. */
void ledger_follow_tasks(struct ledger *ledger, struct tasks *tasks, struct waits *waits);
