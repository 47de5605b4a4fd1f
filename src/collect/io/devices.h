/* The throughput and the queue depth of the machine's disks over time, as gauges. A disk has them
 * from when it is first busy; partitions are part of their disk. A reading is the mean from its
 * time up to the next one. */
#pragma once

#include "collect/source.h"

/* NULL, with a warning, if the kernel's table cannot be read. ATTUNE_DISKSTATS names another. */
struct source *devices_source_open(struct session *session);
