/* What the sections on GPUs are made from. Times of devices count overlap once. */
#pragma once

#include "query/query.h"

struct gpu_device {
    uint32_t name, host;
    bool is_on_cpu;
    uint64_t busy_ns, kernel_ns;
};

/* The operations with one callee, or the CPU time of one function. */
struct gpu_entry {
    uint32_t callee;
    uint32_t function; /* of the user's, that has the most of its time */
    uint64_t time_ns, count, queued_ns, bytes;
};

typedef VECTOR(struct gpu_entry) gpu_entry_list; /* longest first */

struct gpu_digest {
    bool is_made;
    VECTOR(struct gpu_device) devices;
    gpu_entry_list kernels, transfers, calls;
    uint64_t elapsed_ns; /* outside pauses. The next five add up to it */
    uint64_t kernel_ns;
    uint64_t transfer_ns; /* while no kernel ran */
    /* In these three no device was busy. */
    uint64_t startup_ns; /* drivers were loaded, set up or shut down, or built code */
    uint64_t latency_ns; /* a thread waited for one all the same */
    uint64_t idle_ns;
    gpu_entry_list idle_work; /* what the program's own threads ran in the last of those */
    uint64_t driver_cpu_ns;   /* of the drivers' threads */
};

void gpu_digest_init(struct gpu_digest *digest, const struct profile *profile,
                     const struct query *query);
void gpu_digest_deinit(struct gpu_digest *digest);

/* The sum of those of one kind, or of all for CALLEE_KIND_COUNT. */
struct gpu_entry gpu_entries_sum(const gpu_entry_list *list, const struct profile *profile,
                                 enum callee_kind kind);

static inline const char *gpu_callee_name(const struct profile *profile,
                                          const struct gpu_entry *entry) {
    return profile_string(profile, profile->callees.items[entry->callee].name);
}

static inline const char *gpu_function_name(const struct profile *profile,
                                            const struct gpu_entry *entry) {
    return profile_function_name(profile, entry->function);
}
