#include "profile/profile.h"

#include "base/text.h"
#include "profile/python.h"
#include "trace/property.h"

void profile_free(struct profile *profile) {
    interner_deinit(&profile->strings);
    profile_samples_deinit(&profile->samples);
    profile_samples_deinit(&profile->unfiltered);
    free(profile->derived->occupancy);
    free(profile->derived->spans);
    memo_deinit(&profile->derived->paths);
    memo_deinit(&profile->derived->folds);
    memo_deinit(&profile->derived->ratios);
    free(profile->derived);
    vector_deinit(&profile->stacks);
    vector_deinit(&profile->locations);
    vector_deinit(&profile->scopes);
    vector_deinit(&profile->functions);
    vector_deinit(&profile->loops);
    vector_deinit(&profile->files);
    buffer_deinit(&profile->symbols);
    vector_deinit(&profile->scope_indexes);
    vector_deinit(&profile->file_indexes);
    vector_deinit(&profile->modules);
    vector_deinit(&profile->processes);
    vector_deinit(&profile->threads);
    vector_deinit(&profile->cpus);
    vector_deinit(&profile->events);
    vector_deinit(&profile->counts);
    vector_deinit(&profile->sync_objects);
    vector_deinit(&profile->waits);
    vector_deinit(&profile->open_files);
    vector_deinit(&profile->callees);
    vector_deinit(&profile->gpu_queues);
    vector_deinit(&profile->heaps);
    profile_memory_deinit(&profile->memory);
    profile_mpi_deinit(&profile->mpi);
    vector_deinit(&profile->critical_path.segments);
    vector_deinit(&profile->counted);
    vector_deinit(&profile->calls);
    profile_timed_deinit(&profile->timed);
    profile_job_deinit(&profile->job);
    map_deinit(&profile->properties);
    vector_deinit(&profile->pauses);
    vector_deinit(&profile->hindrances);
    vector_deinit(&profile->affinities);
    vector_deinit(&profile->notices);
    vector_deinit(&profile->problems);
    free(profile);
}

uint64_t profile_unpaused_ns(const struct profile *profile, uint64_t begin_ns, uint64_t end_ns) {
    return pauses_leave_ns(&profile->pauses, begin_ns, end_ns);
}

const char *profile_property(const struct profile *profile, const char *key) {
    uint32_t value =
        map_get(&profile->properties, interner_find(&profile->strings, bytes_of_string(key)));
    return value ? profile_string(profile, value) : NULL;
}

uint64_t profile_property_number(const struct profile *profile, const char *key) {
    return strtoull(profile_property(profile, key) ?: "", NULL, 10);
}

bool profile_has_custom_events(const struct profile *profile) {
    return strcmp(profile_property(profile, PROPERTY_ANALYSIS) ?: "", "runsa") == 0;
}

bool profile_saw_waits_by(const struct profile *profile, const char *source) {
    return strstr(profile_property(profile, PROPERTY_WAITS) ?: "", source);
}

bool profile_has_whole_heaps(const struct profile *profile) {
    vector_each (heap, &profile->heaps)
        if (!(heap->totals.flags & HEAP_IS_FINAL))
            return false;
    return profile->heaps.count > 0 || profile->has_end;
}

bool profile_has_sampled_heaps(const struct profile *profile) {
    vector_each (heap, &profile->heaps)
        if (heap->has_estimates)
            return true;
    return profile->heaps.count == 0 && profile_property_number(profile, PROPERTY_HEAP) > 0;
}

bool profile_is_managed(const struct profile *profile, uint32_t function) {
    const struct profile_function *entry = &profile->functions.items[function];
    const struct profile_module *module = &profile->modules.items[entry->module];
    return module->role != ROLE_MARKER && module->kind == MODULE_ANONYMOUS && entry->file;
}

bool profile_has_module(const struct profile *profile, const char *name) {
    vector_each (module, &profile->modules)
        if (strcmp(profile_string(profile, module->name), name) == 0)
            return true;
    return false;
}

/* A language's runtime and its standard library, wherever they are installed. */
static bool is_of_language(const struct profile *profile, const struct profile_module *module) {
    static const char *const prefixes[] = {
        "libgfortran",   "libjvm.so",        "libjava.so",    "libjli.so",    "libnio.so",
        "libnet.so",     "[Java stubs]",     "libcoreclr.so", "libclrjit.so", "libclrgc",
        "libhostfxr.so", "libhostpolicy.so", "libSystem.",    "System.",      "Microsoft.",
        "[.NET code]",   "libnode.so"};
    const char *name = profile_string(profile, module->name);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    bool is_nodes = strcmp(name, "node") == 0 || text_starts_with(name, "libuv.so");
    return (is_nodes && profile_has_module(profile, "[JavaScript code]")) ||
           (strcmp(name, "dotnet") == 0 && profile_has_module(profile, "libcoreclr.so"));
}

bool profile_is_user_function(const struct profile *profile, uint32_t function) {
    static const char *const directories[] = {"/usr/include/", "/include/c++/", "/rustc/",
                                              "/rust/deps/"};
    static const char *const prefixes[] = {
        "std::",    "__gthread_", "__gnu_cxx::", "operator new", "runtime.", "sync.", "alloc::",
        "<alloc::", "__rust",     "__rdl_",      "java.",        "jdk.",     "sun."};
    const struct profile_function *entry = &profile->functions.items[function];
    const char *name = profile_string(profile, entry->name);
    const char *path = profile_string(profile, profile->files.items[entry->file].path);
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        if (strstr(path, directories[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return false;
    const struct profile_module *module = &profile->modules.items[entry->module];
    return module->role == ROLE_USER && !module->runtime && !is_of_language(profile, module) &&
           !text_starts_with(path, "node:") && !profile_is_python_library(profile, function);
}

bool profile_is_marker(const struct profile *profile, uint32_t location, enum marker marker) {
    const struct profile_module *module =
        &profile->modules.items[profile->locations.items[location].module];
    return module->role == ROLE_MARKER && module->marker == marker;
}

uint32_t profile_add_unsampled_stack(struct profile *profile) {
    vector_push(&profile->locations, (struct profile_location){MARKER_UNSAMPLED, MARKER_UNSAMPLED});
    vector_push(&profile->stacks, (struct profile_stack){0, profile->locations.count - 1});
    return profile->stacks.count - 1;
}
