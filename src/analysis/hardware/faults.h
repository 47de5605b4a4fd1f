/* What the verdict needs to know of page faults. */
#pragma once

#include "analysis/summary/section.h"

#define FAULTS_REMEDY                                                                              \
    "reuse large buffers instead of freeing them, or ask for huge pages with "                     \
    "madvise(MADV_HUGEPAGE)"

/* Whether they take a notable part of the CPU time. */
bool faults_are_many(const struct findings *findings);
