#include "base/interner.h"

#include <xxhash.h>

void interner_deinit(struct interner *interner) {
    arena_deinit(&interner->arena);
    map_deinit(&interner->ids_by_hash);
    vector_deinit(&interner->values);
}

/* The value's id, or 0 and the key to store it under. Colliding values take the next keys. */
static uint32_t lookup(const struct interner *interner, struct bytes value, uint64_t *key) {
    for (*key = XXH3_64bits(value.data, value.size);; ++*key) {
        uint32_t id = map_get(&interner->ids_by_hash, *key);
        if (!id || bytes_equal(interner_get(interner, id), value))
            return id;
    }
}

uint32_t interner_add(struct interner *interner, struct bytes value, bool *is_new) {
    uint64_t key;
    uint32_t id = lookup(interner, value, &key);
    if (is_new)
        *is_new = !id;
    if (id)
        return id;
    void *copy = arena_copy(&interner->arena, value.data, value.size);
    vector_push(&interner->values, bytes_of(copy, value.size));
    map_put(&interner->ids_by_hash, key, interner->values.count);
    return interner->values.count;
}

uint32_t interner_find(const struct interner *interner, struct bytes value) {
    uint64_t key;
    return lookup(interner, value, &key);
}
