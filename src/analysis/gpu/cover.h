/* A set of moments, such as those in which a device was busy. */
#pragma once

#include "query/filter/filter.h"

/* Starts zeroed. Ranges are added in any order, and joined before they are read. */
struct cover {
    VECTOR(struct time_range) ranges;
};

void cover_deinit(struct cover *cover);
DEFINE_AUTO_DEINIT(cover)

void cover_add(struct cover *cover, uint64_t begin_ns, uint64_t end_ns);
void cover_join(struct cover *cover);

/* How much of it lies in the filter's ranges, and in no pause. */
uint64_t cover_length_ns(const struct cover *cover, const struct filter *filter,
                         const struct profile *profile);

/* How much of a range it covers. */
uint64_t cover_overlap_ns(const struct cover *cover, struct time_range range);
