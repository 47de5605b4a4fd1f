/* Finds the binaries, the vDSO and the kernel of a recording on this machine. A path alone never
 * does: each is used only if it has the identity that was recorded. */
#pragma once

#include "binary/file_search.h"
#include "import/import.h"
#include "import/perf/header.h"

struct perf_binaries {
    struct modules *modules;
    const struct perf_header *header;
    struct file_search *search;
    uint64_t recorded_by_ns; /* since 1970: a file that changed later is not what ran */
    bool is_our_kernel;
};

/* From then on the import's modules are found through `binaries`, which must not move. */
struct error *perf_binaries_init(struct perf_binaries *binaries, struct import *import,
                                 const struct perf_header *header, uint64_t recorded_by_ns)
    MUST_USE;
void perf_binaries_deinit(struct perf_binaries *binaries);

/* Takes in a mapping of the kernel or of one of its loadable modules. */
void perf_binaries_map_kernel(struct perf_binaries *binaries, const struct mapping *mapping);
