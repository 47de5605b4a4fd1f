/* The summary's section on the loop with the most time of its own, if there is a hot one. */
#pragma once

#include "analysis/trust.h"

/* Returns the loop's function, whose source is the thing to look at next, or 0. */
uint32_t hot_loop_add(const struct trust *trust, struct summary *summary);
