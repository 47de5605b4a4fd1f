/* The performance monitoring units that the kernel describes in sysfs, and the encoding of their
 * events. Nothing here opens an event, so a folder of text files can stand for any machine. */
#pragma once

#include "base/arena.h"
#include "base/cpu_list.h"
#include "base/error.h"

#include <linux/perf_event.h>

#define PMU_FOLDER "/sys/bus/event_source/devices"

struct pmu {
    const char *name, *path;
    uint32_t type; /* which the kernel assigns at boot */
    /* Those that it serves, or of an uncore unit one for each of its copies. Empty for all. */
    cpu_list cpus;
    bool is_hybrid; /* one of several kinds of core, as `cores_detect` finds */
};

struct pmus {
    VECTOR(struct pmu) units; /* in the natural order of their names */
    struct arena arena;
};

/* Fills a zeroed list with the units in `folder` whose names match a shell pattern. */
void pmus_find(const char *folder, const char *pattern, struct pmus *out);
void pmus_deinit(struct pmus *pmus);
DEFINE_AUTO_DEINIT(pmus)

bool pmu_has_event(const struct pmu *pmu, const char *name);
bool pmu_has_term(const struct pmu *pmu, const char *name);

/* A number in caps/, such as "max_precise". */
long pmu_capability(const struct pmu *pmu, const char *name, long otherwise);

struct pmu_event {
    uint32_t type;
    uint64_t configs[3];
    double scale;  /* of one count, in `unit` */
    char unit[32]; /* such as "MiB" or "Joules"; "" for plain counts */
};

/* Encodes a list such as "event=0xcd,umask=1,inv" or "mem-loads,ldlat=30". A word alone is one of
 * the unit's named events, or else a term that is set to 1. A later term replaces an earlier. */
struct error *pmu_encode(const struct pmu *pmu, const char *terms, struct pmu_event *out) MUST_USE;

/* An attr that counts the event, and has nothing else set. */
struct perf_event_attr pmu_event_attr(const struct pmu_event *event);
