/* Gets the collector a CPU soon after it wakes, also when the target keeps them all busy: its
 * rings hold only some tens of milliseconds. It changes nothing but our own thread. */
#pragma once

#include "base/cleanup.h"

struct priority {
    int old_nice;
};

struct priority priority_raise(void);
void priority_deinit(struct priority *priority);
DEFINE_AUTO_DEINIT(priority)
