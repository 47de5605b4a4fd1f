/* How sources and importers record tasks, frames, marks and counters. Times are clock readings,
 * in any order. Pairing a begin with its end is the source's job: it adds an interval when that is
 * over, inner ones first, and those that are still open when it stops, with INTERVAL_IS_OPEN. */
#pragma once

#include "collect/recorder.h"

/* Ids in the trace. A task needs a thread. With neither, it concerns the whole run. */
struct owner {
    uint32_t thread, process;
};

struct annotation {
    uint32_t topic;
    struct owner owner;
    uint64_t begin_ns, end_ns;
    uint32_t flags;      /* enum interval_flag */
    const char *details; /* "KEY=VALUE" for each, with newlines between them; or NULL */
};

/* The same id for the same three. It hashes both texts, so a busy source keeps the id. Either may
 * be NULL, and frames have a domain but no name. */
uint32_t annotate_topic(struct recorder *recorder, enum topic_kind kind, const char *domain,
                        const char *name);

/* The topic of a level that Attune measures itself. */
uint32_t annotate_gauge(struct recorder *recorder, const char *domain, const char *name,
                        enum reading_unit unit);

/* A task, a frame or a garbage collector's pause. Frames are numbered by their order in time when
 * they are read. */
void annotate_interval(struct recorder *recorder, struct annotation interval);

void annotate_mark(struct recorder *recorder, uint32_t topic, struct owner owner,
                   uint64_t clock_ns);

/* Of a TOPIC_GAUGE or TOPIC_COUNTER. */
void annotate_reading(struct recorder *recorder, uint32_t topic, struct owner owner,
                      uint64_t clock_ns, double value);
