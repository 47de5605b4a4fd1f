/* What the processor and the kernel told of accesses: levels, latencies and nodes. */
#include "base/cpu_list.h"
#include "base/memory.h"
#include "profile/load/load.h"
#include "trace/property.h"

static const char *const level_names[LEVEL_COUNT] = {
    [LEVEL_UNKNOWN] = PROFILE_UNKNOWN_NAME,
    [LEVEL_L1] = "L1",
    [LEVEL_FILL_BUFFER] = "Fill Buffer",
    [LEVEL_L2] = "L2",
    [LEVEL_L3] = "L3",
    [LEVEL_OTHER_CORE] = "Modified in Another Core",
    [LEVEL_REMOTE_CACHE] = "Remote Cache",
    [LEVEL_DRAM] = "DRAM",
    [LEVEL_REMOTE_DRAM] = "Remote DRAM",
    [LEVEL_OTHER] = "Other Memory",
    [LEVEL_PAST_L1] = "Past L1",
    [LEVEL_PAST_L3] = "Past L3",
};

/* A CPU whose node has no memory gets none: for it, no place is better than another. */
static void find_cpu_nodes(struct profile *profile) {
    struct profile_hardware *hardware = &profile->memory.hardware;
    AUTO(free) char *text = string_copy(profile_property(profile, PROPERTY_MEMORY_NODES) ?: "");
    vector_resize(&hardware->cpu_nodes, profile->cpus.count);
    for (char *rest = text, *list; (list = strsep(&rest, " "));) {
        uint32_t node = strtoul(strsep(&list, ":"), NULL, 10);
        AUTO(vector) cpu_list cpus = {0};
        if (!list || !cpu_list_parse(list, &cpus))
            continue;
        for (size_t i = 1; i < profile->cpus.count; i++)
            if (cpu_list_has(&cpus, profile->cpus.items[i].number))
                hardware->cpu_nodes.items[i] = node + 1;
    }
}

void loader_finish_hardware(struct loader *loader) {
    struct profile *profile = loader->profile;
    struct profile_hardware *hardware = &profile->memory.hardware;
    for (enum memory_level level = 0; level < LEVEL_COUNT; level++)
        hardware->level_names[level] = interner_add_string(&profile->strings, level_names[level]);
    vector_each (access, &profile->memory.accesses) {
        struct record_access *record = &access->record;
        record->level = record->level < LEVEL_COUNT ? record->level : LEVEL_UNKNOWN;
        hardware->has_nodes |= record->node > 0;
        if (!(record->flags & ACCESS_IS_PRECISE))
            continue;
        bool is_load = record->flags & ACCESS_READS;
        hardware->has_loads |= is_load;
        hardware->has_stores |= !is_load;
        hardware->has_latencies |= record->latency_cycles > 0;
        hardware->has_levels |= is_load && record->level && record->level != LEVEL_PAST_L1;
    }
    find_cpu_nodes(profile);
}
