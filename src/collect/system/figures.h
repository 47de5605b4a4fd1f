/* The kernel's figures of the whole machine at one moment, from the texts of /proc. The parsers are
 * pure, and skip what they do not understand. */
#pragma once

#include "base/cleanup.h"
#include "base/vector.h"
#include "collect/system/ticks.h"

#include <stdbool.h>
#include <stdint.h>

/* /proc, unless ATTUNE_PROC names a folder to read in its place. */
const char *figures_root(void);

/* How far a counter has risen, even past a limit of 32 bits. 0 for one that was reset. */
uint64_t counter_rise(uint64_t from, uint64_t to);

enum figure {
    FIGURE_RUNNABLE, /* without the reader */
    FIGURE_SWITCHES,
    FIGURE_INTERRUPTS,
    FIGURE_MEMORY_BYTES,
    FIGURE_USED_BYTES, /* all that is not available */
    FIGURE_CACHED_BYTES,
    FIGURE_SWAP_BYTES, /* in use */
    FIGURE_SWAPPED_PAGES,
    FIGURE_MAJOR_FAULTS,
    FIGURE_MEMORY_KILLS,
    FIGURE_CPU_STALL_US,
    FIGURE_MEMORY_STALL_US,
    FIGURE_IO_STALL_US,
    FIGURE_COUNT,
};

struct interface_bytes {
    char name[32];
    uint64_t moved[2]; /* in and out */
};

/* A zeroed one has nothing. */
struct figures {
    uint64_t clock_ns;
    bool has[FIGURE_COUNT];
    uint64_t values[FIGURE_COUNT];
    cpu_ticks_list cpus;
    VECTOR(struct interface_bytes) interfaces;
};

void figures_deinit(struct figures *figures);
DEFINE_AUTO_DEINIT(figures)

/* Each takes the text of one file, or NULL, and may change it. */
void figures_parse_stat(struct figures *figures, char *text);
void figures_parse_meminfo(struct figures *figures, char *text);
void figures_parse_vmstat(struct figures *figures, char *text);
void figures_parse_pressure(struct figures *figures, enum figure figure, char *text);
void figures_parse_interfaces(struct figures *figures, char *text);

struct figures figures_read(const char *root, uint64_t clock_ns);
