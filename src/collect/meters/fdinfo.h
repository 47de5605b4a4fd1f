/* What the kernel says of a client of a DRM driver, in the fdinfo of its descriptor. The format is
 * that of the kernel's drm-usage-stats. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FDINFO_NAME_SIZE = 32, FDINFO_MOST_PARTS = 24 };

struct fdinfo_engine {
    char name[FDINFO_NAME_SIZE];
    uint64_t capacity; /* how many alike it stands for; at least 1 */
    uint64_t busy_ns, busy_cycles, total_cycles, most_hz;
    bool has_time, has_cycles;
};

struct fdinfo_region {
    char name[FDINFO_NAME_SIZE];
    uint64_t bytes; /* resident, or allocated where the driver tells no more */
    bool is_resident;
};

struct fdinfo {
    char driver[FDINFO_NAME_SIZE], address[FDINFO_NAME_SIZE]; /* the latter is "" off PCI */
    uint64_t client;
    struct fdinfo_engine engines[FDINFO_MOST_PARTS];
    struct fdinfo_region regions[FDINFO_MOST_PARTS];
    size_t engine_count, region_count;
};

/* Cuts up `text`. False without a driver, or without the id that tells duplicates apart. */
bool fdinfo_parse(char *text, struct fdinfo *out);
