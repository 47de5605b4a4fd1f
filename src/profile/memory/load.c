/* Loads accesses and their objects, and gives each access to its sample. */
#include "profile/load/load.h"

void profile_memory_deinit(struct profile_memory *memory) {
    vector_deinit(&memory->objects);
    vector_deinit(&memory->accesses);
}

void loader_init_memory(struct loader *loader) {
    struct profile *profile = loader->profile;
    uint32_t unknown = interner_add_string(&profile->strings, PROFILE_UNKNOWN_NAME);
    vector_push(&profile->memory.objects, (struct profile_memory_object){unknown});
    vector_resize(&profile->memory.accesses, 1);
}

void loader_read_memory_object(struct loader *loader, struct record_memory_object object) {
    struct profile *profile = loader->profile;
    uint32_t index = loader_mention_memory_object(loader, object.id);
    if (!index)
        return;
    uint32_t name = *object.name ? interner_add_string(&profile->strings, object.name) : 0;
    profile->memory.objects.items[index] = (struct profile_memory_object){
        .label = name ?: profile->memory.objects.items[0].label,
        .kind = object.kind,
        .process = loader_mention_process(loader, object.process),
        .thread = loader_mention_thread(loader, object.thread),
        .stack = loader_mention_stack(loader, object.stack),
        .module = loader_mention_module(loader, object.module),
        .name = name,
    };
}

void loader_read_access(struct loader *loader, struct record_access access) {
    access.thread = loader_mention_thread(loader, access.thread);
    access.object = loader_mention_memory_object(loader, access.object);
    vector_push(&loader->profile->memory.accesses, (struct profile_access){access});
}

struct moment_key {
    uint64_t time_ns, thread;
};

static void give_accesses_to_samples(struct profile *profile) {
    AUTO(interner) struct interner moments = {0};
    AUTO(vector) id_vector of_moment = {0};
    for (uint32_t id = 1; id < profile->memory.accesses.count; id++) {
        const struct record_access *access = &profile->memory.accesses.items[id].record;
        struct moment_key key = {access->time_ns, access->thread};
        bool is_new;
        interner_add(&moments, bytes_of(&key, sizeof key), &is_new);
        if (is_new)
            vector_push(&of_moment, id);
    }
    struct profile_samples *samples = &profile->samples;
    for (size_t i = 0; of_moment.count > 0 && i < samples->count; i++) {
        bool was_taken = samples->ids[DIMENSION_EVENT][i] || !sample_is_on_cpu(samples, i);
        if (!was_taken || !sample_is_among(samples, i, dimension_activities(DIMENSION_ACCESS)))
            continue;
        struct moment_key key = {samples->time_ns[i], samples->ids[DIMENSION_THREAD][i]};
        uint32_t moment = interner_find(&moments, bytes_of(&key, sizeof key));
        if (moment)
            samples->ids[DIMENSION_ACCESS][i] = of_moment.items[moment - 1];
    }
}

void loader_finish_memory(struct loader *loader) { give_accesses_to_samples(loader->profile); }
