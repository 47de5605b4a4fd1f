/* What threads share, by key: open tasks that another thread may end, frames, counters and
 * synchronization objects. All of it is under the process's lock. */
#pragma once

#include "process.h"

enum key_kind {
    KEY_OVERLAPPED,
    KEY_FIBER,
    KEY_FRAME,
    KEY_EVENT,
    KEY_COUNTER,
    KEY_SYNC,
    KEY_FUNCTION,
};

struct key {
    uint32_t kind;
    uint32_t epoch; /* of what is open, which a later epoch must not find; else 0 */
    struct name *domain;
    struct itt_id id;
};

struct entry {
    struct entry *next;
    struct key key;
    struct name *name;
    union {
        struct {
            uint64_t begin_ns;
            struct itt_id frame_id;
            uint32_t ticket, details_size;
            char details[156];
        };
        struct {
            struct itt_counter handle;
            double value;
        };
        struct name *type;
    };
};

/* The newest with that key, or NULL. */
struct entry *table_find(struct key key);

/* A zeroed entry; NULL if memory is short, or a million are in use. */
struct entry *table_add(struct key key);
void table_remove(struct entry *entry);
