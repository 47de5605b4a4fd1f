/* Records time in which the target was ready to run, and its container's CPU quota or the
 * hypervisor did not let it. No sample shows that time. Also records how many CPUs its affinity
 * allows, which a launcher such as taskset narrows after the start. */
#pragma once

#include "base/cgroup.h"
#include "collect/source.h"

struct hindrance_counts {
    uint64_t throttled_ns;
    uint64_t stolen_ns, busy_ns; /* of the whole machine */
    uint64_t target_ns;
    bool is_paused;
};

struct hindrance {
    struct cgroup cgroup; /* empty unless it has a quota */
    struct hindrance_counts last;
    long online_cpus;
    int allowed_cpus; /* the most that its threads had between them */
};

void hindrance_init(struct hindrance *hindrance, struct session *session, pid_t pid);
void hindrance_deinit(struct hindrance *hindrance);

/* Records what there has been since the call before, unless the session is or was paused. */
void hindrance_record(struct hindrance *hindrance, struct session *session, uint64_t time_ns);

/* What the hypervisor has taken of all CPUs since boot, and for how long they have worked. */
void hindrance_read_steal(uint64_t *stolen_ns, uint64_t *busy_ns);
