/* How a whole program used its cores at each moment, and what kept it from using more. Filters do
 * not change it: a core is not idle because a report leaves out the thread that had it. */
#pragma once

#include "metric/band.h"
#include "metric/occupancy/role.h"

/* What can hold a program back. */
enum limit {
    LIMIT_CONTENTION,
    LIMIT_IMBALANCE, /* threads wait at a barrier, or have ended, while others of them work */
    LIMIT_SERIAL,    /* one thread has work, for neither of those reasons */
    LIMIT_STALL,     /* none has */
    LIMIT_OVERHEAD,
    LIMIT_CROWDING, /* threads are kept off cores that the program is not using */
    LIMIT_COUNT,
};

/* A stretch in which nothing changes, up to the next one. Numbers of threads may be means. */
struct phase {
    uint64_t begin_ns;
    float effective; /* running, and neither spinning nor in a runtime's own work */
    float runnable;  /* running or ready to */
    float working;   /* effective, or would be if they had a core */
    /* The share of this stretch that would be saved without each limit, if the cores that it
     * wastes did useful work. */
    float gains[LIMIT_COUNT];
    bool is_paused; /* and then all of the above are 0 */
    /* From the start of the run to that of the phase. */
    double band_ns[BAND_COUNT];
    double idle_core_ns; /* that a thread that was blocked on a lock all along would have cost */
};

struct occupancy {
    double cores; /* that affinity and quota allow; 0 if unknown, and then there are no phases */
    bool is_estimate;     /* from samples, or from merged waits */
    const uint8_t *roles; /* enum wait_role, by sync object */
    size_t count;
    struct phase phases[]; /* and one more, which begins where the run ends */
};

double occupancy_cores(const struct profile *profile);

/* Worked out on first use, and kept with the profile. */
const struct occupancy *occupancy_of(const struct profile *profile);

/* The phase that has the last nanosecond before `time_ns`. There must be phases. */
const struct phase *occupancy_before(const struct occupancy *occupancy, uint64_t time_ns);

/* A mean number of threads counts as the whole numbers around it, in the shares that give it. */
struct mixture {
    unsigned threads;
    double share_of_next; /* of `threads` + 1 */
};

static inline struct mixture mixture_of(double threads) {
    return (struct mixture){(unsigned)threads, threads - floor(threads)};
}

/* The part of a sample's amount that fell in a band of utilization. The parts add up to it. */
uint64_t occupancy_part(const struct profile *profile, size_t sample, uint64_t amount,
                        enum band band);

/* The core time that a sample's contention wasted. A thread that spins wastes its own core. Those
 * that are blocked share the cores that nothing else would use, up to one each. */
uint64_t occupancy_idle_core_ns(const struct profile *profile, size_t sample);
