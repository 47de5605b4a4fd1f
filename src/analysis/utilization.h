/* How many of the machine's cores a run kept busy. */
#pragma once

#include "profile/profile.h"

/* The time for which physical cores were busy, as a share of the time for which logical CPUs
 * were: 1 unless threads ran at once on one core. An estimate from the samples. */
double utilization_core_ratio(const struct profile *profile);
