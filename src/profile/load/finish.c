/* The steps that follow the reading of all records. */
#include "base/memory.h"
#include "profile/class_name.h"
#include "profile/load/tables.h"
#include "trace/property.h"

enum {
    /* Bounds the frames that one location expands to. Deeper copies lose their outer frames. */
    INLINE_DEPTH_LIMIT = 1024,
};

static void name_classes(struct profile *profile) {
    vector_each (function, &profile->functions) {
        const char *name = profile_string(profile, function->name);
        size_t length = class_name_length(name);
        struct bytes class_name =
            length > 0 ? bytes_of(name, length) : bytes_of_string(PROFILE_NO_CLASS_NAME);
        function->class_name = interner_add(&profile->strings, class_name, NULL);
    }
}

/* A child has its parent's name from its fork to its exec. Unless a sample shows that it did work
 * of its own there, that time is the cost of starting the program that it became. With waits it
 * stays where it is, so that each thread's states add up to its life. */
static void charge_launches(struct profile *profile) {
    if (profile_property(profile, PROPERTY_WAITS))
        return;
    AUTO(free) uint32_t *heirs = NEW_ARRAY(uint32_t, profile->threads.count);
    bool has_execs = false;
    for (uint32_t i = 1; i < profile->threads.count; i++) {
        heirs[profile->threads.items[i].continues] = i;
        has_execs |= profile->threads.items[i].continues > 0;
    }
    if (!has_execs)
        return;
    struct profile_samples *samples = &profile->samples;
    AUTO(free) bool *has_heir = NEW_ARRAY(bool, profile->threads.count);
    for (size_t i = 1; i < profile->threads.count; i++)
        has_heir[i] = heirs[i];
    AUTO(vector) id_vector early = profile_samples_with(samples, DIMENSION_THREAD, has_heir);
    vector_each (i, &early)
        if (sample_id(samples, *i, DIMENSION_EVENT) || !sample_is_on_cpu(samples, *i))
            heirs[sample_id(samples, *i, DIMENSION_THREAD)] = 0;
    vector_each (i, &early) {
        uint32_t thread = sample_id(samples, *i, DIMENSION_THREAD);
        sample_set_id(samples, *i, DIMENSION_THREAD, heirs[thread] ?: thread);
    }
}

static void bound_lives(struct profile *profile) {
    vector_each (thread, &profile->threads) {
        uint64_t end_ns = MIN(thread->end_ns ?: UINT64_MAX, profile->elapsed_ns);
        thread->end_ns = MAX(end_ns, profile->begin_ns);
        thread->begin_ns = MIN(MAX(thread->begin_ns, profile->begin_ns), thread->end_ns);
    }
}

void loader_finish(struct loader *loader) {
    struct profile *profile = loader->profile;
    for (uint32_t i = 1; i < profile->scopes.count; i++) {
        struct profile_scope *scope = &profile->scopes.items[i];
        if (scope->parent >= i || profile->scopes.items[scope->parent].depth >= INLINE_DEPTH_LIMIT)
            scope->parent = 0;
        scope->depth = scope->parent ? profile->scopes.items[scope->parent].depth + 1 : 0;
    }
    /* Code without a name still counts towards its module. */
    AUTO(free) uint32_t *unknown_scopes = NEW_ARRAY(uint32_t, profile->modules.count);
    vector_each (location, &profile->locations) {
        if (location->scope || !location->module)
            continue;
        uint32_t *scope = &unknown_scopes[location->module];
        if (!*scope)
            *scope = add_placeholder(profile, name_id(loader, ""), location->module);
        location->scope = *scope;
    }
    name_classes(loader->profile);
    loader_classify_time(loader);
    loader_classify_mpi_time(loader);
    loader_name_loops(loader);
    loader_finish_variables(loader);
    loader_name_sync_objects(loader);
    loader_finish_regions(loader);
    loader_finish_waits(loader);
    loader_classify_kernel_time(loader);
    loader_undo_skid(loader);
    loader_finish_heaps(loader);
    loader_sample_operations(loader);
    loader_finish_memory(loader);
    loader_finish_hardware(loader);
    charge_launches(profile);
    loader_finish_counts(loader);
    loader_sample_waits(loader);
    bound_lives(profile);
    pauses_order(&profile->pauses, (struct time_range){profile->begin_ns, profile->elapsed_ns});
    loader_finish_ranks(loader);
    loader_mark_mpi_stacks(loader);
    loader_finish_mpi(loader);
    loader_finish_timed(loader);
    profile->scope_indexes = loader->indexes[RECORD_SCOPE];
    profile->file_indexes = loader->indexes[RECORD_SOURCE_FILE];
    loader->indexes[RECORD_SCOPE] = loader->indexes[RECORD_SOURCE_FILE] = (id_vector){0};
}
