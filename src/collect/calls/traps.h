/* The kernel's two ways to count how often an instruction runs, and what a hit costs. */
#pragma once

#include "base/error.h"

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

enum { TRAP_BREAKPOINT_LIMIT = 4 }; /* the debug registers of a thread */

/* It ends at an exec, after which the address means something else. */
struct perf_event_attr trap_breakpoint(uint64_t address);

/* Sets one in a thread and in all that it starts. Returns as perf_event_open does. */
int trap_open_inherited(uint64_t address, pid_t tid);

/* How many times longer a loop takes if a breakpoint lies in its cache line, as on AMD's cores,
 * which then decode it anew in each turn. 0 if it makes no difference here. */
double trap_loop_slowdown(void);

/* Borrows `path`. It must not be inherited: the kernel would look for the path in the memory of
 * the forking process, and fail the fork. */
struct perf_event_attr trap_uprobe(const char *path, uint64_t offset);

/* Each tries the trap on this process, and gives the CPU time of one hit. */
struct error *trap_try_breakpoint(uint64_t *hit_ns) MUST_USE;
struct error *trap_try_uprobe(uint64_t *hit_ns) MUST_USE;
