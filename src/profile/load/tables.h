/* How the loader's files enter stored ids and names in a profile's tables. */
#pragma once

#include "profile/load/load.h"

/* The index for a stored id; `next` if this is its first mention. */
static inline uint32_t index_of(id_vector *indexes, uint32_t id, uint32_t next) {
    if (id == 0)
        return 0;
    if (id >= indexes->count)
        vector_resize(indexes, id + 1);
    if (!indexes->items[id])
        indexes->items[id] = next;
    return indexes->items[id];
}

#define MENTION_IN(indexes, table, id)                                                             \
    ({                                                                                             \
        uint32_t index_ = index_of(indexes, id, (table)->count);                                   \
        if (index_ == (table)->count)                                                              \
            vector_push(table, (table)->items[0]);                                                 \
        index_;                                                                                    \
    })

/* The index of the entry of `table` that a stored id names. It may move the table. */
#define MENTION(loader, kind, table, id)                                                           \
    MENTION_IN(&(loader)->indexes[kind], &(loader)->profile->table, id)

/* Stores an entry under its id. Nothing can redefine entry 0. */
#define DEFINE(loader, kind, table, id, entry)                                                     \
    ({                                                                                             \
        uint32_t defined_ = MENTION(loader, kind, table, id);                                      \
        if (defined_)                                                                              \
            (loader)->profile->table.items[defined_] = (entry);                                    \
        defined_;                                                                                  \
    })

static inline uint32_t name_id(struct loader *loader, const char *name) {
    return interner_add_string(&loader->profile->strings, *name ? name : PROFILE_UNKNOWN_NAME);
}

static inline uint32_t text_id(struct loader *loader, const char *text) {
    return *text ? name_id(loader, text) : 0;
}

static inline uint32_t base_name_id(struct loader *loader, const char *path) {
    const char *slash = strrchr(path, '/');
    return name_id(loader, slash ? slash + 1 : path);
}

/* A function without code, and its scope, which is returned. */
static inline uint32_t add_placeholder(struct profile *profile, uint32_t name, uint32_t module) {
    vector_push(&profile->scopes, (struct profile_scope){.function = profile->functions.count});
    vector_push(&profile->functions, (struct profile_function){name, name, name, module});
    return profile->scopes.count - 1;
}
