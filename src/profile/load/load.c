#include "profile/load/load.h"

#include "profile/load/tables.h"

/* Modules, functions and scopes each begin with one entry for each marker, in this order. */
static const char *const marker_names[MARKER_COUNT] = {
    [MARKER_UNKNOWN] = PROFILE_UNKNOWN_NAME,
    [MARKER_TRUNCATED] = "[Truncated]",
    [MARKER_KERNEL] = "[Kernel]",
    [MARKER_LOST] = "[Lost]",
    [MARKER_UNSAMPLED] = "[Unsampled]",
    [MARKER_SMALL_BLOCKS] = "[Small Blocks]",
    [MARKER_USER] = "[User]",
};

void loader_init(struct loader *loader, struct profile *profile) {
    *loader = (struct loader){.profile = profile};
    for (uint32_t marker = 0; marker < MARKER_COUNT; marker++) {
        uint32_t name = name_id(loader, marker_names[marker]);
        vector_push(&profile->modules, (struct profile_module){name, name, .marker = marker});
        add_placeholder(profile, name, marker);
    }
    uint32_t unknown = name_id(loader, ""), no_number = PROFILE_UNKNOWN_NUMBER;
    vector_resize(&profile->stacks, UNKNOWN_STACK + 1);
    vector_resize(&profile->locations, 1);
    vector_push(&profile->files, (struct profile_file){unknown, unknown});
    vector_push(&profile->processes,
                (struct profile_process){unknown, no_number, .rank = no_number, .host = unknown});
    vector_push(&profile->threads, (struct profile_thread){unknown, unknown, .tid = no_number});
    vector_push(&profile->cpus, (struct profile_cpu){no_number, no_number, no_number, unknown});
    vector_push(&profile->events, (struct profile_event){.name = unknown});
    vector_resize(&profile->counted, 1);
    loader_init_timed(loader);
    loader_init_regions(loader);
    loader_init_waits(loader);
    loader_init_operations(loader);
    loader_init_memory(loader);
}

void loader_deinit(struct loader *loader) {
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++)
        vector_deinit(&loader->indexes[kind]);
    vector_each (indexes, &loader->cpu_indexes)
        vector_deinit(indexes);
    vector_deinit(&loader->cpu_indexes);
    loaded_job_deinit(&loader->job);
    vector_deinit(&loader->loops);
    vector_deinit(&loader->causes);
    vector_deinit(&loader->places);
    vector_deinit(&loader->sync_objects);
    interner_deinit(&loader->variable_keys);
    vector_deinit(&loader->variables);
    map_deinit(&loader->shared_names);
    loaded_memory_deinit(&loader->memory);
    vector_deinit(&loader->operations);
    vector_deinit(&loader->mpi_parts);
    vector_deinit(&loader->event_samples);
    interner_deinit(&loader->topics);
    interner_deinit(&loader->counters);
    map_deinit(&loader->strangers);
    interner_deinit(&loader->imported_rows);
    vector_deinit(&loader->first_imports);
}

uint32_t loader_mention_region(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_REGION, timed.regions, id);
}

uint32_t loader_mention_thread(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_THREAD, threads, id);
}

uint32_t loader_mention_process(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_PROCESS, processes, id);
}

uint32_t loader_mention_module(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_MODULE, modules, id);
}

/* A lookup would miss the cache for most samples of a large result. */
uint32_t loader_mention_stack(struct loader *loader, uint32_t id) {
    if (id > 0 && id <= loader->orderly_stack_count)
        return UNKNOWN_STACK + id;
    return MENTION(loader, RECORD_STACK, stacks, id);
}

uint32_t loader_mention_sync_object(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_SYNC_OBJECT, sync_objects, id);
}

uint32_t loader_mention_open_file(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_OPEN_FILE, open_files, id);
}

uint32_t loader_mention_memory_object(struct loader *loader, uint32_t id) {
    return MENTION_IN(&loader->indexes[RECORD_MEMORY_OBJECT], &loader->memory.objects, id);
}

uint32_t loader_mention_location(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_LOCATION, locations, id);
}

uint32_t loader_mention_event(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_EVENT, events, id);
}
