#include "collect/waits/objects.h"

#include "collect/process/statics.h"

/* An array of locks can be static too, and so can those of a million short processes. */
enum { STATIC_OBJECTS_APART = 16 * SYNC_OBJECTS_APART };

enum key_type { KEY_ADDRESS, KEY_NAME, KEY_STACK };

void sync_objects_deinit(struct sync_objects *objects) {
    interner_deinit(&objects->keys);
    vector_deinit(&objects->ids_by_key);
    vector_deinit(&objects->kinds);
    buffer_deinit(&objects->key);
}

uint32_t sync_objects_define(struct sync_objects *objects, struct record_sync_object object) {
    if (sync_object_id(object.id) != object.id) /* it stands for many, which keep their name */
        return object.id;
    if (!object.id) {
        if (sync_object_id(objects->kinds.count + 1) == 0)
            return 0;
        vector_push(&objects->kinds, 0);
        object.id = objects->kinds.count;
    }
    objects->kinds.items[object.id - 1] = object.kind;
    trace_writer_add(objects->tasks->recorder->writer,
                     &(struct record){RECORD_SYNC_OBJECT, .sync_object = object});
    return object.id;
}

/* Valid until the next call. */
static struct bytes make_key(struct sync_objects *objects, enum key_type type, uint32_t process,
                             uint64_t number, const char *title, const char *name) {
    uint64_t numbers[] = {map_pair(type, process), number};
    objects->key.size = 0;
    buffer_append(&objects->key, numbers, sizeof numbers);
    buffer_append(&objects->key, title, strlen(title) + 1);
    buffer_append_string(&objects->key, name);
    return buffer_bytes(&objects->key);
}

static uint32_t id_of(const struct sync_objects *objects, struct bytes key) {
    uint32_t index = interner_find(&objects->keys, key);
    return index ? objects->ids_by_key.items[index - 1] : 0;
}

static uint32_t define_as(struct sync_objects *objects, struct bytes key,
                          struct record_sync_object object) {
    uint32_t index = interner_add(&objects->keys, key, NULL);
    vector_resize(&objects->ids_by_key, interner_count(&objects->keys));
    return objects->ids_by_key.items[index - 1] = sync_objects_define(objects, object);
}

static uint32_t find_shared(struct sync_objects *objects, struct record_sync_object object) {
    enum { TAGS = (1 << (32 - SYNC_OBJECT_ID_BITS)) - 1 };
    const char *type = object.type ?: "", *name = *type && object.name ? object.name : "";
    uint32_t tag = 1 + (object.address * UINT64_C(0x9e3779b97f4a7c15) >> 32) % TAGS;
    struct bytes key = make_key(objects, KEY_STACK, object.process,
                                map_pair(object.kind, object.stack), type, name);
    uint32_t id =
        id_of(objects, key)
            ?: define_as(objects, key,
                         (struct record_sync_object){.process = object.process,
                                                     .type = type,
                                                     .name = name,
                                                     .kind = object.kind,
                                                     .stack = object.stack,
                                                     .was_made_there = object.was_made_there});
    return id ? tag << SYNC_OBJECT_ID_BITS | id : 0;
}

uint32_t sync_objects_find(struct sync_objects *objects, const struct process *process,
                           struct record_sync_object object) {
    const char *type = object.type ?: "", *name = object.name ?: "";
    struct bytes key =
        object.address
            ? make_key(objects, KEY_ADDRESS, process->id, object.address, type, *type ? name : "")
            : make_key(objects, KEY_NAME, process->id, object.kind, type, name);
    uint32_t id = id_of(objects, key);
    /* From outside, every object in memory looks like a futex. */
    enum sync_kind known_kind = sync_objects_kind(objects, id);
    if (id && (object.kind == known_kind || object.kind == SYNC_FUTEX))
        return id;
    object.id = known_kind == SYNC_FUTEX ? id : 0;
    object.process = process->id;
    struct module *module =
        statics_find(objects->tasks->modules, process, object.address, &object.link_address);
    size_t *count = module ? &objects->static_count : &objects->apart_count;
    if (!object.id && (object.address || *name)) {
        if (*count >= (module ? STATIC_OBJECTS_APART : SYNC_OBJECTS_APART))
            return find_shared(objects, object);
        ++*count;
    }
    object.module = module ? modules_id_of(objects->tasks->modules, module) : 0;
    return define_as(objects, key, object);
}

void sync_objects_forget(struct sync_objects *objects, const struct process *process,
                         uint64_t address) {
    uint64_t link_address;
    uint32_t index =
        interner_find(&objects->keys, make_key(objects, KEY_ADDRESS, process->id, address, "", ""));
    /* A variable stays the same thing, however often it is set up. */
    if (index && !statics_find(objects->tasks->modules, process, address, &link_address))
        objects->ids_by_key.items[index - 1] = 0;
}
