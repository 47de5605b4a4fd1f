/* Numbers the CPUs of each host, and finds their cores. */
#include "profile/load/tables.h"
#include "trace/property.h"

#include <stdio.h>

uint32_t loader_mention_cpu(struct loader *loader, uint32_t number) {
    if (number >= RECORD_NO_CPU)
        return 0;
    struct profile *profile = loader->profile;
    uint32_t host = loader->job.host;
    if (host >= loader->cpu_indexes.count)
        vector_resize(&loader->cpu_indexes, host + 1);
    uint32_t index = index_of(&loader->cpu_indexes.items[host], number + 1, profile->cpus.count);
    if (index == profile->cpus.count) {
        struct profile_cpu cpu = profile->cpus.items[0];
        cpu.number = number;
        cpu.host = host < profile->job.hosts.count ? profile->job.hosts.items[host] : cpu.host;
        vector_push(&profile->cpus, cpu);
    }
    return index;
}

void loader_place_cpus(struct loader *loader) {
    AUTO(map) struct map core_numbers = {0};
    const char *list = profile_property(loader->profile, PROPERTY_CPU_CORES) ?: "";
    unsigned number, package, core;
    for (int size; sscanf(list, "%9u:%9u:%9u%n", &number, &package, &core, &size) == 3;
         list += size) {
        uint64_t key = map_pair(package, core);
        if (!map_get(&core_numbers, key))
            map_put(&core_numbers, key, ++loader->core_count);
        uint32_t index = loader_mention_cpu(loader, number);
        if (!index)
            continue;
        loader->profile->cpus.items[index].package = package;
        loader->profile->cpus.items[index].core = map_get(&core_numbers, key) - 1;
    }
}
