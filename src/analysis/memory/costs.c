#include "analysis/memory/costs.h"

#include "trace/property.h"

#include <elf.h>

static void add_without_access(struct memory_costs *costs, const struct profile *profile,
                               uint32_t stack, uint64_t time_ns) {
    uint32_t location = profile->stacks.items[stack].location;
    const struct profile_module *module =
        &profile->modules.items[profile->locations.items[location].module];
    if (module->kind == MODULE_KERNEL || profile_is_marker(profile, location, MARKER_KERNEL))
        costs->kernel_ns += time_ns;
    else if (module->kind == MODULE_ANONYMOUS || module->machine == EM_386 ||
             profile_is_marker(profile, location, MARKER_UNKNOWN))
        costs->undecoded_ns += time_ns;
}

static void add_to_object(struct memory_costs *costs, struct map *indexes, uint32_t object,
                          uint64_t time_ns, uint64_t estimated_ns) {
    if (!map_get(indexes, object)) {
        vector_push(&costs->objects, (struct object_cost){object});
        map_put(indexes, object, costs->objects.count);
    }
    struct object_cost *cost = &costs->objects.items[map_get(indexes, object) - 1];
    cost->time_ns += time_ns;
    cost->estimated_ns += estimated_ns;
}

static void add_to_walk(struct memory_costs *costs, struct interner *keys,
                        const struct profile_access_site *site, const struct profile_access *access,
                        uint64_t time_ns) {
    const uint64_t key[] = {site->object, site->label, site->pattern, site->stride};
    bool is_new;
    uint32_t id = interner_add(keys, bytes_of(key, sizeof key), &is_new);
    if (is_new)
        vector_push(&costs->walks, (struct walk_cost){*site, access->datum.field});
    struct walk_cost *walk = &costs->walks.items[id - 1];
    walk->site.working_set = MAX(walk->site.working_set, site->working_set);
    walk->field = walk->field == access->datum.field ? walk->field : 0;
    walk->time_ns += time_ns;
    walk->atomic_ns += access->record.flags & ACCESS_IS_ATOMIC ? time_ns : 0;
    walk->written_ns += access->record.flags & ACCESS_WRITES ? time_ns : 0;
}

static int compare_objects(const void *left, const void *right) {
    const struct object_cost *a = left, *b = right;
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->object, b->object);
}

static int compare_walks(const void *left, const void *right) {
    const struct walk_cost *a = left, *b = right;
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->site.location, b->site.location);
}

void memory_costs_init(struct memory_costs *costs, const struct profile *profile) {
    *costs = (struct memory_costs){0};
    const struct profile_memory *memory = &profile->memory;
    const struct profile_samples *samples = &profile->samples;
    AUTO(map) struct map object_indexes = {0};
    AUTO(interner) struct interner walk_keys = {0};
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t id = sample_id(samples, i, DIMENSION_ACCESS);
        uint64_t time_ns = sample_weight_ns(samples, i);
        if (time_ns == 0 || !sample_is_on_cpu(samples, i))
            continue;
        if (!id) {
            add_without_access(costs, profile, sample_id(samples, i, DIMENSION_STACK), time_ns);
            continue;
        }
        const struct profile_access *access = &memory->accesses.items[id];
        const struct profile_memory_object *object = &memory->objects.items[access->datum.object];
        uint64_t estimated_ns = access->record.flags & ACCESS_IS_ESTIMATE ? time_ns : 0;
        costs->time_ns += time_ns;
        costs->estimated_ns += estimated_ns;
        costs->resolved_ns += access->datum.object >= MEMORY_OBJECT_FIRST_NAMED ? time_ns : 0;
        if (object->is_vague && (object->kind == MEMORY_HEAP || object->kind == MEMORY_MAPPING))
            costs->unnamed_heap_ns += time_ns;
        add_to_object(costs, &object_indexes, access->datum.object, time_ns, estimated_ns);
        add_to_walk(costs, &walk_keys, &memory->sites.items[access->site], access, time_ns);
    }
    vector_sort(&costs->objects, compare_objects);
    vector_sort(&costs->walks, compare_walks);
}

void memory_costs_deinit(struct memory_costs *costs) {
    vector_deinit(&costs->objects);
    vector_deinit(&costs->walks);
}

struct caches caches_of(const struct profile *profile) {
    struct caches caches = {0};
    char *text = (char *)profile_property(profile, PROPERTY_CACHE_SIZES);
    while (text && caches.count < CACHE_LEVEL_LIMIT &&
           (caches.sizes[caches.count] = strtoull(text, &text, 10)) > 0)
        caches.count++;
    return caches;
}
