/* When a collection was paused. Requests come from several places and out of order, so they are
 * kept by time until they are sealed: the last one before a moment decides. Times are clock
 * readings, and a zeroed list has never been paused. */
#pragma once

#include "base/cleanup.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct pause_request {
    uint64_t clock_ns;
    bool pauses;
};

struct pauses {
    VECTOR(struct pause_request) requests; /* by time; the sealed ones alternate */
    size_t sealed_count;
    uint64_t sealed_ns;
};

void pauses_deinit(struct pauses *pauses);
DEFINE_AUTO_DEINIT(pauses)

/* A request from before the seal takes effect at the seal. */
void pauses_request(struct pauses *pauses, uint64_t clock_ns, bool is_pause);

bool pauses_cover(const struct pauses *pauses, uint64_t clock_ns);

/* The time of the first request after `clock_ns`, or UINT64_MAX. */
uint64_t pauses_next_request_ns(const struct pauses *pauses, uint64_t clock_ns);

uint64_t pauses_unpaused_ns(const struct pauses *pauses, uint64_t begin_ns, uint64_t end_ns);

/* False only if no moment between the two is paused. */
bool pauses_touch(const struct pauses *pauses, uint64_t begin_ns, uint64_t end_ns);

/* Before the seal. */
static inline bool pauses_were_any(const struct pauses *pauses) { return pauses->sealed_count > 0; }

/* Makes all before `clock_ns` final, and calls `visit` for each paused stretch since the last
 * seal. A pause that goes on is cut there. */
void pauses_seal(struct pauses *pauses, uint64_t clock_ns,
                 void (*visit)(void *context, uint64_t begin_ns, uint64_t end_ns), void *context);
