/* The limits that control groups, of version 1 or 2, put on a process. A limit may be set on any
 * group above it, as far up as the mounts show. */
#pragma once

#include "base/cleanup.h"
#include "base/vector.h"

#include <stdint.h>

/* A process's group for one controller, and those above it: their folders, innermost first. */
struct cgroup {
    VECTOR(char *) folders;
};

/* The first two are files like /proc/PID/cgroup and /proc/self/mountinfo. */
struct cgroup cgroup_find(const char *membership_path, const char *mounts_path,
                          const char *controller);

/* `pid` 0 is this process. */
struct cgroup cgroup_of(pid_t pid, const char *controller);
void cgroup_deinit(struct cgroup *cgroup);
DEFINE_AUTO_DEINIT(cgroup)

/* Of "memory". UINT64_MAX if there is no limit. */
uint64_t cgroup_memory_limit_bytes(const struct cgroup *cgroup);
uint64_t cgroup_own_memory_limit_bytes(void);

/* Of "cpu": how many CPUs' time the quota is worth, or 0 if there is none. */
double cgroup_cpu_limit(const struct cgroup *cgroup);

/* Of "cpu": how long threads have waited for more quota so far, summed over CPUs. */
uint64_t cgroup_throttled_ns(const struct cgroup *cgroup);
