/* The samples of each thread, process, rank, host or CPU, found by time without a pass over all of
 * them.
 *
 * A lane keeps its samples in blocks, in the order of the profile. That is nearly the order of
 * time, so a block covers a short stretch: most lie outside a range, or within one of its bins. */
#pragma once

#include "profile/profile.h"
#include "query/timeline/bins.h"

/* The activities that a timeline tells apart. */
enum state {
    STATE_RUNNING,
    STATE_SPINNING,
    STATE_OVERHEAD,
    STATE_BLOCKED,
    STATE_PREEMPTED,
    STATE_OFF_CPU,
    STATE_READING, /* from here on they lie over the others, in lanes of their own */
    STATE_WRITING,
    STATE_OTHER_IO,
    STATE_GPU_CALL,
    STATE_IN_MPI,
    STATE_AWAITING_RANK, /* a part of the last */
    STATE_COUNT,
};

static inline enum state state_of(enum activity activity) {
    return activity == ACTIVITY_EFFECTIVE  ? STATE_RUNNING
           : activity == ACTIVITY_GPU_CALL ? STATE_GPU_CALL
           : activity >= ACTIVITY_MPI_CALL ? STATE_IN_MPI + (activity - ACTIVITY_MPI_CALL)
           : activity >= ACTIVITY_READ     ? STATE_READING + (activity - ACTIVITY_READ)
           : activity >= ACTIVITY_BLOCKED  ? STATE_BLOCKED + (activity - ACTIVITY_BLOCKED)
           : activity_is_spin(activity)    ? STATE_SPINNING
                                           : STATE_OVERHEAD;
}

static inline enum state sample_state(const struct profile_samples *samples, size_t sample) {
    return state_of(sample_id(samples, sample, DIMENSION_ACTIVITY));
}

static inline uint64_t sample_length_ns(const struct profile_samples *samples, size_t sample) {
    return sample_is_on_cpu(samples, sample) ? sample_weight_ns(samples, sample)
           : sample_is_wait(samples, sample) ? sample_off_cpu_ns(samples, sample)
                                             : sample_duration_ns(samples, sample);
}

/* Only the lanes of threads have waits. */
enum lane_owner {
    LANES_OF_THREADS,
    LANES_OF_PROCESSES,
    LANES_OF_RANKS,
    LANES_OF_HOSTS,
    LANES_OF_CPUS
};

/* For an owner that is a process or holds several. */
static inline uint32_t lane_of_process(const struct profile *profile, enum lane_owner owner,
                                       uint32_t id) {
    const struct profile_process *process = &profile->processes.items[id];
    return owner == LANES_OF_RANKS   ? process->rank_number
           : owner == LANES_OF_HOSTS ? process->host_number
                                     : id;
}

/* For the id of a CPU where those are the owners, and else of a thread. */
static inline uint32_t lane_of_id(const struct profile *profile, enum lane_owner owner,
                                  uint32_t id) {
    return owner == LANES_OF_CPUS || owner == LANES_OF_THREADS
               ? id
               : lane_of_process(profile, owner, profile->threads.items[id].process);
}

/* The id of the sample's thread, process or CPU, or the number of its rank or host. */
uint32_t lane_of_sample(const struct profile *profile, enum lane_owner owner, size_t sample);

struct lanes {
    const struct profile *profile;
    const struct time_range *spans; /* by sample; borrowed */
    size_t count;                   /* of owners; the lane of this number has all CPU time */
    size_t total; /* of lanes: an owner may have one of I/O or GPU calls, and one of MPI */
    VECTOR(struct lane_block) *blocks;
    unsigned states; /* the set of those that have time */
};

static inline size_t lane_of_io(const struct lanes *lanes, uint32_t thread) {
    return lanes->count + 1 + thread;
}

static inline size_t lane_of_mpi(const struct lanes *lanes, uint32_t owner) {
    return lane_of_io(lanes, owner) + lanes->count;
}

void lanes_init(struct lanes *lanes, const struct profile *profile, const struct time_range *spans,
                enum lane_owner owner);
void lanes_deinit(struct lanes *lanes);

static inline bool lane_has_samples(const struct lanes *lanes, size_t lane) {
    return lanes->blocks[lane].count > 0;
}

/* The time of each state in each bin, by state and then by bin. Unless `passes` is NULL, the same
 * follows for only the samples that it marks. The caller frees the array. */
uint64_t *lane_sum(const struct lanes *lanes, size_t lane, struct bins bins, const bool *passes);

/* Appends the samples that reach into a range and are in one of a set of states. Stops and returns
 * false if there are more than `limit`. */
bool lane_find(const struct lanes *lanes, size_t lane, struct time_range range, unsigned states,
               size_t limit, id_vector *out);

/* The sample that the lane's CPU time at a moment counts towards: the first that was taken later,
 * or else the last. False if it has none on a CPU. */
bool lane_find_next(const struct lanes *lanes, size_t lane, uint64_t time_ns, uint32_t *out);

static inline bool lanes_have_state(const struct lanes *lanes, enum state state) {
    return lanes->states >> state & 1;
}
