/* Vendors' names of events that our own tables lack, from libpfm4 if it is installed. */
#pragma once

#include "pmu/pmu.h"

/* False if the library is absent, or has no such event for this CPU. */
bool libpfm_encode(const char *name, struct pmu_event *out);
