/* Which NUMA node holds the memory that a sample stalled on. The kernel is asked some milliseconds
 * after the sample, and nothing is moved. */
#pragma once

#include "collect/recorder.h"

#include <sys/types.h>

/* Writes the nodes as properties, or why they are unknown. False if there is no use in asking. */
bool placement_describe(struct recorder *recorder);

/* The number of the node plus 1, or 0 if it cannot be told. */
uint32_t placement_node(pid_t tid, const struct record_access *access);
