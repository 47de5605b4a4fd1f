/* Tries events on this process, for a moment. That the kernel opens an event proves little: it
 * checks a group against an empty PMU, and a hypervisor may have any event read 0. */
#pragma once

#include "collect/counters/plan.h"

/* Moves this thread to a core of that type until the trials end, if it may run on one. */
struct trials {
    int cpu;
    bool runs_there;
    void *old_cpus;
};

struct trials trials_begin(const struct core_type *core);
void trials_deinit(struct trials *trials);
DEFINE_AUTO_DEINIT(trials)

/* Lowers the event's precision, and then gives up its samples, until it opens. Returns why it
 * cannot be counted even so, or NULL. */
const char *trial_of_event(const struct trials *trials, struct planned_event *event,
                           const struct planned_event *leader, struct arena *arena);

/* Whether the group opens and gets the hardware. */
bool trial_of_group(const struct trials *trials, const struct planned_event *events,
                    const struct event_set *group);
