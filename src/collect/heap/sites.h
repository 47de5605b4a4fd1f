/* The sampled blocks of one process, added up by the thread and stack that allocated them. Events
 * go in, in their order, and operations come out. Sums are as sampled: the loader scales them. */
#pragma once

#include "collect/recorder.h"
#include "wire/heap.h"

struct site_key {
    uint32_t thread, stack;
    uint16_t is_estimate;
    uint16_t is_paused; /* so nothing of it is written */
};

/* Starts zeroed, but for the recorder. */
struct sites {
    struct recorder *recorder;
    uint64_t peak_bytes, peak_ns; /* as far as events have shown */

    /* Private. */
    struct interner keys;
    VECTOR(struct site) all;
    VECTOR(uint32_t) changed; /* since operations were last written */
    struct map block_ids;     /* by key */
    VECTOR(struct sampled_block) blocks;
    VECTOR(uint32_t) free_block_ids;
    uint64_t peak_count, latest_ns, changed_since_ns;
};

void sites_deinit(struct sites *sites);

/* The heap has been that large. If that is news, it was so since the latest event. */
void sites_note_peak(struct sites *sites, uint64_t peak_bytes);

void sites_allocate(struct sites *sites, const struct heap_event *event, struct site_key key);
void sites_free(struct sites *sites, const struct heap_event *event);

/* Writes the allocations and frees that are still held. */
void sites_flush(struct sites *sites);

/* Writes those too, then what is live at that time and what was at the peak. */
void sites_finish(struct sites *sites, uint64_t clock_ns);
