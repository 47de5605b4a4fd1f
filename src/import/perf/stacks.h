/* The stack of a recorded sample, from whatever its event holds. */
#pragma once

#include "collect/perf/record.h"
#include "import/perf/header.h"

enum stack_source {
    STACKS_NONE,
    STACKS_UNWOUND,  /* by us, from a copy */
    STACKS_FOREIGN,  /* a copy, of another architecture than this machine's */
    STACKS_CHAINED,  /* by the kernel, along frame pointers */
    STACKS_BRANCHED, /* by the CPU, in its branch records */
};

enum stack_source perf_stack_source(const struct perf_header *header,
                                    const struct perf_event_attr *attr);

uint32_t perf_stack_of(struct walker *walker, struct process *process, enum stack_source source,
                       const struct perf_event_attr *attr, const struct perf_record *record);
