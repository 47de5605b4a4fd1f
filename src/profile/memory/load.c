/* Loads accesses and their objects, and gives each access to its sample. */
#include "profile/load/load.h"

void profile_memory_deinit(struct profile_memory *memory) {
    vector_deinit(&memory->objects);
    vector_deinit(&memory->accesses);
    vector_deinit(&memory->sites);
    profile_sharing_deinit(&memory->sharing);
    vector_deinit(&memory->hardware.cpu_nodes);
}

static void code_facts_deinit(struct code_facts *facts) {
    interner_deinit(&facts->keys);
    vector_deinit(&facts->records);
}

void loaded_memory_forget_symbols(struct loaded_memory *memory) {
    code_facts_deinit(&memory->touches);
    code_facts_deinit(&memory->receivers);
}

void loaded_memory_deinit(struct loaded_memory *memory) {
    loaded_memory_forget_symbols(memory);
    vector_deinit(&memory->objects);
    map_deinit(&memory->objects_by_label);
    map_deinit(&memory->objects_by_variable);
    arena_deinit(&memory->arena);
}

void loader_init_memory(struct loader *loader) {
    vector_resize(&loader->memory.objects, 1);
    loader->memory.objects.items[0].record.name = "";
    vector_resize(&loader->profile->memory.accesses, 1);
    vector_resize(&loader->profile->memory.sites, 1);
}

void loader_read_memory_object(struct loader *loader, struct record_memory_object object) {
    uint32_t index = loader_mention_memory_object(loader, object.id);
    object.process = loader_mention_process(loader, object.process);
    object.thread = loader_mention_thread(loader, object.thread);
    object.stack = loader_mention_stack(loader, object.stack);
    object.module = loader_mention_module(loader, object.module);
    object.name = arena_string(&loader->memory.arena, object.name);
    if (index)
        loader->memory.objects.items[index].record = object;
}

void loader_read_access(struct loader *loader, struct record_access access) {
    access.thread = loader_mention_thread(loader, access.thread);
    access.object = loader_mention_memory_object(loader, access.object);
    access.location = loader_mention_location(loader, access.location);
    struct loaded_object *object = &loader->memory.objects.items[access.object];
    if (access.object)
        object->size = MAX(object->size, access.size);
    vector_push(&loader->profile->memory.accesses, (struct profile_access){access});
}

struct code_key {
    uint64_t module, address;
};

static void add_fact(struct code_facts *facts, struct code_key key, struct record record) {
    bool is_new;
    interner_add(&facts->keys, bytes_of(&key, sizeof key), &is_new);
    if (is_new)
        vector_push(&facts->records, record);
}

static const struct record *find_fact(const struct code_facts *facts,
                                      const struct profile_location *location) {
    struct code_key key = {location->module, location->address};
    uint32_t id = interner_find(&facts->keys, bytes_of(&key, sizeof key));
    return id ? &facts->records.items[id - 1] : NULL;
}

void loader_read_touch(struct loader *loader, const struct record_touch *record) {
    struct record copy = {RECORD_TOUCH, .touch = *record};
    copy.touch.field = arena_string(&loader->memory.arena, record->field);
    add_fact(&loader->memory.touches, (struct code_key){loader->symbols_module, record->address},
             copy);
}

void loader_read_receiver(struct loader *loader, const struct record_receiver *record) {
    struct record copy = {RECORD_RECEIVER, .receiver = *record};
    copy.receiver.variable = arena_string(&loader->memory.arena, record->variable);
    copy.receiver.type = arena_string(&loader->memory.arena, record->type);
    copy.receiver.members = arena_bytes(&loader->memory.arena, record->members);
    add_fact(&loader->memory.receivers, (struct code_key){loader->symbols_module, record->address},
             copy);
}

const struct record_touch *loader_find_touch(const struct loader *loader, uint32_t location) {
    const struct record *record =
        find_fact(&loader->memory.touches, &loader->profile->locations.items[location]);
    return record ? &record->touch : NULL;
}

const struct record_receiver *loader_find_receiver(const struct loader *loader, uint32_t location) {
    const struct record *record =
        find_fact(&loader->memory.receivers, &loader->profile->locations.items[location]);
    return record ? &record->receiver : NULL;
}

/* The instruction that a sample waited for is not always the one before it. Its time goes to that
 * instruction's line, so that all groupings agree. `moved` remembers the new stacks. */
static void place_sample(struct profile *profile, size_t sample, struct record_access *access,
                         struct map *moved) {
    struct profile_stack stack =
        profile->stacks.items[sample_id(&profile->samples, sample, DIMENSION_STACK)];
    access->location = access->location ?: stack.location;
    const struct profile_location *own = &profile->locations.items[access->location];
    const struct profile_location *sampled = &profile->locations.items[stack.location];
    if (own->module != sampled->module || own->address == sampled->address)
        return;
    uint64_t key = map_pair(stack.parent, access->location);
    if (!map_get(moved, key)) {
        map_put(moved, key, profile->stacks.count);
        stack.location = access->location;
        vector_push(&profile->stacks, stack);
    }
    sample_set_id(&profile->samples, sample, DIMENSION_STACK, map_get(moved, key));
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
    AUTO(map) struct map moved = {0};
    struct profile_samples *samples = &profile->samples;
    for (size_t i = 0; of_moment.count > 0 && i < samples->count; i++) {
        bool was_taken = sample_id(samples, i, DIMENSION_EVENT) || !sample_is_on_cpu(samples, i);
        if (!was_taken || !sample_is_among(samples, i, dimension_activities(DIMENSION_ACCESS)))
            continue;
        struct moment_key key = {sample_time_ns(samples, i),
                                 sample_id(samples, i, DIMENSION_THREAD)};
        uint32_t moment = interner_find(&moments, bytes_of(&key, sizeof key));
        if (!moment)
            continue;
        uint32_t access = of_moment.items[moment - 1];
        sample_set_id(samples, i, DIMENSION_ACCESS, access);
        place_sample(profile, i, &profile->memory.accesses.items[access].record, &moved);
    }
}

void loader_finish_memory(struct loader *loader) {
    struct profile_memory *memory = &loader->profile->memory;
    give_accesses_to_samples(loader->profile);
    loader_name_objects(loader);
    for (struct profile_access *access = memory->accesses.items + 1;
         access <= vector_last(&memory->accesses); access++) {
        access->datum = loader_find_datum(loader, &access->record);
        access->made_at = loader->memory.objects.items[access->record.object].record.stack;
        access->record.object = access->datum.object;
    }
    loader_find_sites(loader);
    profile_find_sharing(loader->profile);
}
