/* An event that is sampled beside time. A source puts it in the session before sampling starts, and
 * then gets its samples with their stacks, in order with all that happens to tasks. A tap that the
 * kernel refuses is left out, and sampling goes on without it. */
#pragma once

#include "base/cpu_list.h"
#include "collect/perf/record.h"

struct tapped_sample {
    const struct perf_record *record;
    const struct thread *thread; /* a profiled one */
    uint32_t cpu;
    uint32_t stack; /* 0 if the sample is of a pause */
};

struct perf_tap {
    /* Only its event, period or frequency, `precise_ip`, `exclude_user`, `exclude_kernel`,
     * `read_format`, `branch_sample_type` and further fields of `sample_type` count. Without a
     * period it takes no samples. The precision is lowered until the kernel accepts it, but not to
     * 0. */
    struct perf_event_attr wanted;
    const cpu_list *cpus; /* NULL or empty for all */
    bool leads_next;      /* the next tap is in its group, which the first of such a run leads */
    bool shares_ring;     /* with all that do, as memory that may be locked is scarce */
    bool omits_stacks;
    size_t ring_divisor; /* its rings are that much smaller than those for samples of time */
    void (*on_sample)(void *context, const struct tapped_sample *sample);
    void *context;
    bool wants_rest; /* it is turned off, or on again, after the next round of draining */

    /* Set by the sampler. */
    struct perf_event_attr attr;
    const struct perf_events *events; /* to read it with, until the sources are freed */
    bool is_open, is_resting, was_throttled;
    int refusal; /* an errno, or 0 */
    uint64_t lost_count;
};
