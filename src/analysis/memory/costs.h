/* Memory Time by object and by access, of the samples that the filter leaves. */
#pragma once

#include "profile/profile.h"

struct object_cost {
    uint32_t object;
    uint64_t time_ns, estimated_ns;
};

/* The instructions of one line that walk one object in the same way. */
struct walk_cost {
    struct profile_access_site site; /* the first, with the largest working set of any */
    uint32_t field;                  /* that all touched, or 0 */
    uint64_t time_ns, atomic_ns, written_ns;
};

struct memory_costs {
    uint64_t time_ns, estimated_ns;
    uint64_t resolved_ns; /* in some object */
    uint64_t unnamed_heap_ns;
    uint64_t kernel_ns, undecoded_ns;   /* CPU time whose accesses cannot be seen */
    VECTOR(struct object_cost) objects; /* both are in falling order of time, and have some */
    VECTOR(struct walk_cost) walks;
};

void memory_costs_init(struct memory_costs *costs, const struct profile *profile);
void memory_costs_deinit(struct memory_costs *costs);
DEFINE_AUTO_DEINIT(memory_costs)

/* "L1", "L2" and so on, of the recorded machine. */
enum { CACHE_LEVEL_LIMIT = 4 };
struct caches {
    uint64_t sizes[CACHE_LEVEL_LIMIT];
    unsigned count;
};

struct caches caches_of(const struct profile *profile);
