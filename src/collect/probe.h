/* Finds out what this user can measure on this machine, by trying it on processes of our own.
 * Nothing is left behind. An error gives the reason, and as its hint the step that lifts it. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct error *probe_perf_events(void) MUST_USE;
struct error *probe_cpu_timers(double *rate_hz) MUST_USE;
struct error *probe_ptrace_attach(void) MUST_USE;
struct error *probe_glimpses(void) MUST_USE;

/* These presume perf events. */
struct error *probe_kernel_frames(void) MUST_USE;
struct error *probe_hardware_counters(void) MUST_USE;
struct error *probe_whole_stacks(void) MUST_USE;
struct error *probe_perf_attach(void) MUST_USE;
struct error *probe_system_wide(void) MUST_USE;
struct error *probe_switch_stacks(void) MUST_USE;
struct error *probe_wakes(void) MUST_USE;

/* The largest ring that every CPU can have at once. An error if that cuts stacks short. */
struct error *probe_locked_memory(size_t *ring_bytes) MUST_USE;
