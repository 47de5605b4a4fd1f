/* The values that were used last, by their keys. A zeroed memo is empty. */
#pragma once

#include "base/vector.h"

struct memo {
    VECTOR(struct memo_entry {
        char *key;
        void *value;
        void (*release)(void *value);
    }) entries; /* the latest is last */
};

void memo_deinit(struct memo *memo);

/* NULL if it is not kept. */
void *memo_recall(struct memo *memo, const char *key);

/* Takes the value, and releases the oldest past `limit`. */
void memo_keep(struct memo *memo, size_t limit, const char *key, void *value,
               void (*release)(void *value));

void memo_forget(struct memo *memo, const char *key);
