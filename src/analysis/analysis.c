#include "analysis/analysis.h"

#include "base/name.h"
#include "base/vector.h"

const struct analysis *const analyses[] = {&analysis_snapshot,
                                           &analysis_hotspots,
                                           &analysis_threading,
                                           &analysis_memory_access,
                                           &analysis_memory_consumption,
                                           &analysis_io,
                                           &analysis_uarch,
                                           &analysis_hpc,
                                           &analysis_power,
                                           &analysis_system_overview,
                                           &analysis_gpu_offload,
                                           &analysis_gpu_hotspots,
                                           &analysis_runsa,
                                           &analysis_runss,
                                           NULL};

const struct analysis *analysis_named(const char *name) {
    for (const struct analysis *const *analysis = analyses; name && *analysis; analysis++)
        if (strcmp((*analysis)->name, name) == 0)
            return *analysis;
    return &analysis_hotspots;
}

/* Types of VTune's that Attune lacks. Knowing them gives a truer error than a guess at a typing
 * mistake would, and keeps an abbreviation from meaning something else later. */
static const char *const missing_types[] = {
    "anomaly-detection", "fpga-interaction", "graphics-rendering",
    "platform-profiler", "throttling",       NULL,
};

struct error *analysis_find(const char *typed, const struct analysis **out) {
    AUTO(vector) VECTOR(const char *) names = {0};
    AUTO(vector) VECTOR(const struct analysis *) owners = {0};
    for (const struct analysis *const *analysis = analyses; *analysis; analysis++) {
        vector_push(&names, (*analysis)->name);
        vector_push(&owners, *analysis);
    }
    size_t listed_count = names.count;
    for (const struct analysis *const *analysis = analyses; *analysis; analysis++) {
        for (const char *const *name = (*analysis)->old_names; name && *name; name++) {
            vector_push(&names, *name);
            vector_push(&owners, *analysis);
        }
    }
    for (const char *const *name = missing_types; *name; name++)
        vector_push(&names, *name);

    size_t index;
    TRY(name_choose_among("analysis type", typed, names.items, names.count, listed_count, &index));
    if (index >= owners.count)
        return error_hint(
            error_new(ERROR_USAGE, "this version of Attune has no %s analysis", names.items[index]),
            "`attune help collect` lists the types that it has");
    *out = owners.items[index];
    return NULL;
}
