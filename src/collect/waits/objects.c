#include "collect/waits/objects.h"

void sync_objects_deinit(struct sync_objects *objects) {
    interner_deinit(&objects->keys);
    vector_deinit(&objects->ids_by_key);
    vector_deinit(&objects->kinds);
}

uint32_t sync_objects_define(struct sync_objects *objects, struct record_sync_object object) {
    if (!object.id) {
        vector_push(&objects->kinds, 0);
        object.id = objects->kinds.count;
    }
    objects->kinds.items[object.id - 1] = object.kind;
    trace_writer_add(objects->tasks->recorder->writer,
                     &(struct record){RECORD_SYNC_OBJECT, .sync_object = object});
    return object.id;
}

uint32_t sync_objects_find(struct sync_objects *objects, const struct process *process,
                           enum sync_kind kind, uint64_t address, const char *name,
                           uint32_t stack) {
    uint64_t numbers[] = {process->id, address, address ? 0 : kind};
    AUTO(buffer) struct buffer key = {0};
    buffer_append(&key, numbers, sizeof numbers);
    buffer_append_string(&key, name && !address ? name : "");
    bool is_new;
    uint32_t index = interner_add(&objects->keys, buffer_bytes(&key), &is_new) - 1;
    if (is_new) {
        struct record_sync_object object = {
            .process = process->id, .address = address, .name = name, .kind = kind, .stack = stack};
        vector_push(&objects->ids_by_key, sync_objects_define(objects, object));
    }
    return objects->ids_by_key.items[index];
}
