/* The names of memory objects, and of the field that an access touched. */
#include "base/cursor.h"
#include "base/memory.h"
#include "profile/load/load.h"

#include <inttypes.h>

static uint32_t text_id(struct loader *loader, const char *text) {
    return interner_add_string(&loader->profile->strings, text);
}

uint32_t loader_pool_object(struct loader *loader, struct profile_memory_object object) {
    static const char *const kind_names[] = {[MEMORY_HEAP] = "Heap",
                                             [MEMORY_STATIC] = "Global",
                                             [MEMORY_STACK] = "Stack",
                                             [MEMORY_MAPPING] = "Mapping",
                                             [MEMORY_THREAD_LOCAL] = "Thread-Local"};
    struct profile_memory *memory = &loader->profile->memory;
    if (!map_get(&loader->memory.objects_by_label, object.label)) {
        object.kind_name = object.kind ? text_id(loader, kind_names[object.kind]) : 0;
        vector_push(&memory->objects, object);
        map_put(&loader->memory.objects_by_label, object.label, memory->objects.count);
    }
    uint32_t index = map_get(&loader->memory.objects_by_label, object.label) - 1;
    memory->objects.items[index].size = MAX(memory->objects.items[index].size, object.size);
    return index;
}

/* Of one that has no stack. A label in brackets is of memory that has no better name. */
static const char *label_of(struct loader *loader, const struct record_memory_object *record) {
    const struct profile *profile = loader->profile;
    struct arena *arena = &loader->memory.arena;
    switch (record->kind) {
    case MEMORY_HEAP:
        return "[Unnamed heap]";
    case MEMORY_STATIC:
        return arena_format(arena, "[Static data of %s]",
                            profile_string(profile, profile->modules.items[record->module].name));
    case MEMORY_STACK:
        return arena_format(arena, "Stack of %s",
                            profile_string(profile, profile->threads.items[record->thread].label));
    case MEMORY_MAPPING:
        return *record->name ? arena_format(arena, "Mapping of %s", record->name)
                             : "[Anonymous mapping]";
    case MEMORY_THREAD_LOCAL:
        return "[Thread-local data]";
    default:
        return NULL;
    }
}

void loader_name_objects(struct loader *loader) {
    loader->profile->memory.no_field = text_id(loader, "[No field]");
    loader_pool_object(loader, (struct profile_memory_object){text_id(loader, "[Unknown object]"),
                                                              .is_vague = true});
    loader_pool_object(loader, (struct profile_memory_object){text_id(loader, "[Unknown address]"),
                                                              .is_vague = true});
    loader_name_blocks(loader);
    vector_each (object, &loader->memory.objects) {
        if (object->record.kind == MEMORY_MAPPING && strcmp(object->record.name, "[heap]") == 0)
            object->record.kind = MEMORY_HEAP;
        const char *label = object->named ? NULL : label_of(loader, &object->record);
        if (label)
            object->named = loader_pool_object(
                loader, (struct profile_memory_object){text_id(loader, label), object->record.kind,
                                                       .is_vague = *label == '[',
                                                       .size = *label == '[' ? 0 : object->size});
    }
}

static uint32_t variable_object(struct loader *loader, const struct loaded_variable *variable) {
    struct map *known = &loader->memory.objects_by_variable;
    struct variable_name whole = variable->whole;
    uint64_t key = whole.address ^ (uint64_t)whole.module << 40;
    if (!map_get(known, key)) {
        struct profile_memory_object object = {
            text_id(loader, loader_spell_variable(loader, whole, &loader->memory.arena)),
            MEMORY_STATIC, .variable = whole.name,
            .origin = loader->profile->modules.items[whole.module].name, .size = variable->size};
        map_put(known, key, loader_pool_object(loader, object) + 1);
    }
    return map_get(known, key) - 1;
}

/* "table[].key" for "table" and "[12].key". */
static uint32_t field_id(struct loader *loader, const char *root, const char *path) {
    AUTO(buffer) struct buffer text = {0};
    buffer_append_string(&text, root);
    while (*path) {
        buffer_append(&text, path, 1);
        bool opens = *path == '[' || *path == '(';
        path++;
        path += opens ? strspn(path, "-0123456789,") : 0;
    }
    return text_id(loader, buffer_string(&text));
}

static void find_in_variable(struct loader *loader, const struct loaded_variable *variable,
                             struct profile_datum *datum) {
    const char *name = profile_string(loader->profile, variable->whole.name);
    const char *path = profile_string(loader->profile, variable->sure_path);
    AUTO(free) char *member = string_format("%s%s", name, path);
    datum->member = text_id(loader, member);
    if (strpbrk(path, ".%"))
        datum->field = field_id(loader, name, path);
}

/* The path of the member that the access is exactly of, in a block of the receiver's type or an
 * array of that. NULL if there is none. */
static const char *path_in_block(const struct record_receiver *typed,
                                 const struct record_access *access) {
    bool is_array =
        !(typed->flags & RECEIVER_MAY_BE_HEADER) && access->size % typed->type_size == 0;
    if (access->size == 0 || (access->size != typed->type_size && !is_array))
        return NULL;
    for (struct cursor members = cursor_over(typed->members); cursor_left(&members) > 0;) {
        uint64_t offset = access->offset % typed->type_size - cursor_uleb128(&members);
        uint64_t size = cursor_uleb128(&members), element_size = cursor_uleb128(&members);
        const char *path = cursor_string(&members);
        if (offset < size && !members.failed)
            return element_size > 0 && offset % element_size == 0 &&
                           (access->width == element_size ||
                            (size > element_size && access->width <= size - offset))
                       ? path
                       : NULL;
    }
    return NULL;
}

/* The instruction knows better, if it knows. */
static void find_in_block(struct loader *loader, const struct record_receiver *typed,
                          const struct record_access *access, struct profile_datum *datum) {
    const char *path = path_in_block(typed, access);
    uint32_t field = path ? field_id(loader, typed->type, path) : 0;
    if (!field || (datum->field && datum->field != field))
        return;
    datum->member = datum->field = field;
    if (access->size == typed->type_size)
        return;
    uint32_t variable = loader->profile->memory.objects.items[datum->object].variable;
    AUTO(free) char *element = string_format(
        "%s[%" PRIu64 "]", variable ? profile_string(loader->profile, variable) : typed->type,
        access->offset / typed->type_size);
    datum->member = field_id(loader, element, path);
}

struct profile_datum loader_find_datum(struct loader *loader, const struct record_access *access) {
    const struct loaded_object *object = &loader->memory.objects.items[access->object];
    struct profile_datum datum = {object->named, .offset = access->offset};
    const struct record_touch *touch = loader_find_touch(loader, access->location);
    if (touch && *touch->field)
        datum.member = datum.field = field_id(loader, "", touch->field);
    if (access->flags & ACCESS_LACKS_ADDRESS) {
        datum.object = MEMORY_OBJECT_NO_ADDRESS;
        return datum;
    }
    bool is_exact = !(access->flags & (ACCESS_IS_ESTIMATE | ACCESS_LACKS_INDEX));
    const struct loaded_variable *variable =
        object->record.kind == MEMORY_STATIC
            ? loader_find_variable(loader, object->record.module, access->offset)
            : NULL;
    if (variable) {
        datum.object = variable_object(loader, variable);
        datum.offset -= variable->whole.address;
    }
    if (is_exact && variable)
        find_in_variable(loader, variable, &datum);
    else if (is_exact && object->typed)
        find_in_block(loader, object->typed, access, &datum);
    return datum;
}
