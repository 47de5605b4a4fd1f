/* The objects that threads waited for, with the one that most deserves a look first. Objects of one
 * label are one entry, as they are one row in reports. Names are ids of the profile's strings. */
#pragma once

#include "metric/occupancy/role.h"
#include "query/query.h"

struct ranked_object {
    uint32_t label;
    uint32_t id; /* of one of the objects; 0 for the waits that have none */
    enum wait_role role;
    uint64_t idle_core_ns, wait_ns, spin_ns, wait_count;
    uint64_t critical_ns;     /* in which waiting for it was itself the critical path */
    uint32_t blocker, waiter; /* the functions with most of its time; 0 where none stands out */
};

/* Contention by the idle cores that it cost, then the other waits by their time on the critical
 * path, and by their length. */
struct ranking {
    VECTOR(struct ranked_object) objects;
};

void ranking_init(struct ranking *ranking, const struct profile *profile,
                  const struct query *query);
void ranking_deinit(struct ranking *ranking);
