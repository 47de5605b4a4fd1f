/* Gives each distinct run of bytes (a string, or a key struct without padding) an id, counting
 * from 1 in order of arrival. Stored copies never move and end in a NUL byte. A zeroed interner
 * is empty. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/map.h"
#include "base/vector.h"

struct interner {
    struct arena arena;
    struct map ids_by_hash;
    VECTOR(struct bytes) values;
};

void interner_deinit(struct interner *interner);
DEFINE_AUTO_DEINIT(interner)

/* `is_new` may be NULL. */
uint32_t interner_add(struct interner *interner, struct bytes value, bool *is_new);

/* 0 if absent. */
uint32_t interner_find(const struct interner *interner, struct bytes value);

static inline uint32_t interner_count(const struct interner *interner) {
    return interner->values.count;
}

static inline struct bytes interner_get(const struct interner *interner, uint32_t id) {
    return interner->values.items[id - 1];
}

static inline uint32_t interner_add_string(struct interner *interner, const char *text) {
    return interner_add(interner, bytes_of_string(text), NULL);
}

/* "" for id 0. */
static inline const char *interner_string(const struct interner *interner, uint32_t id) {
    return id ? (const char *)interner_get(interner, id).data : "";
}
