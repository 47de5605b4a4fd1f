/* The two ways to tell sharing from touches. Each takes the part of a group in which threads met,
 * clears the meetings that show nothing, and says what the others show. */
#pragma once

#include "profile/memory/sharing/touches.h"

/* For the touches of one cache line. */
struct shared_data judge_line(struct touch_group company);

/* For those of one array, of whose lines none has enough by itself. */
struct shared_data judge_array(const struct profile *profile, struct touch_group company);
