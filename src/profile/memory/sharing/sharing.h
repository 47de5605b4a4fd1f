/* The cache lines that threads took from each other, as found in the whole run when it is loaded.
 * docs/internals/memory.md has the rules. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

/* A write costs other threads a fraction of a microsecond, so those this far apart cost little. */
enum { SHARING_RARE_WRITE_NS = 40000 };

enum sharing_kind {
    SHARING_NONE,
    SHARING_FALSE, /* the threads use different bytes */
    SHARING_TRUE,
    SHARING_KIND_COUNT,
};

/* What a finding rests on besides the addresses of samples. */
enum sharing_evidence {
    EVIDENCE_WATCHPOINTS = 1 << 0,
    EVIDENCE_OTHER_CORE = 1 << 1, /* precise loads found the line modified in another core */
};

/* What one thread did with some bytes. */
struct sharing_side {
    uint32_t thread;
    uint32_t access, stack; /* one of its accesses, with the stack that most of them have */
    uint32_t flags;         /* enum access_flag, of all together */
    uint32_t weight;        /* how often it was seen */
};

/* One line; or all the lines of an array whose elements belong to different threads in turn. */
struct shared_data {
    enum sharing_kind kind;
    bool is_both; /* it shows the other kind too */
    uint32_t label;
    uint32_t period;   /* of such an array: the bytes after which the owners repeat; else 0 */
    unsigned evidence; /* enum sharing_evidence */
    uint32_t meeting_count, overlap_count, thread_count;
    double company_share;   /* of its samples, those that were taken close to an overlap */
    bool is_rarely_written; /* only watchpoints saw writes, and those far apart */
    VECTOR(struct sharing_side) sides; /* by offset */
};

struct profile_sharing {
    VECTOR(struct shared_data) found; /* entry 0 stands for all that is not shared */
    uint32_t kind_names[SHARING_KIND_COUNT];
    uint32_t line_used_in_turns; /* the label of one that is not shown to be shared, or 0 */
    bool has_threads;            /* some process had several, so there was something to look for */
};

struct profile;

/* Gives each access its `cache_line` and `shared`. They must have their samples and data. */
void profile_find_sharing(struct profile *profile);
void profile_sharing_deinit(struct profile_sharing *sharing);
