#include "base/memo.h"

#include "base/memory.h"

#include <string.h>

static struct memo_entry take(struct memo *memo, struct memo_entry *entry) {
    struct memo_entry taken = *entry;
    memmove(entry, entry + 1, (size_t)(vector_last(&memo->entries) - entry) * sizeof *entry);
    memo->entries.count--;
    return taken;
}

static void drop(struct memo *memo, struct memo_entry *entry) {
    struct memo_entry dropped = take(memo, entry);
    dropped.release(dropped.value);
    free(dropped.key);
}

void memo_deinit(struct memo *memo) {
    while (memo->entries.count > 0)
        drop(memo, vector_last(&memo->entries));
    vector_deinit(&memo->entries);
}

void *memo_recall(struct memo *memo, const char *key) {
    vector_each (entry, &memo->entries) {
        if (strcmp(entry->key, key) == 0) {
            vector_push(&memo->entries, take(memo, entry));
            return vector_last(&memo->entries)->value;
        }
    }
    return NULL;
}

void memo_keep(struct memo *memo, size_t limit, const char *key, void *value,
               void (*release)(void *value)) {
    vector_push(&memo->entries, (struct memo_entry){string_copy(key), value, release});
    if (memo->entries.count > limit)
        drop(memo, memo->entries.items);
}

void memo_forget(struct memo *memo, const char *key) {
    if (memo_recall(memo, key))
        drop(memo, vector_last(&memo->entries));
}
