/* What generated code a process has had, by address and by time. Reports may come out of order. Of
 * two entries that overlap, the later one unloads all of the earlier, so code that moves or changes
 * is a new entry. */
#pragma once

#include "base/map.h"
#include "base/vector.h"

#include <stdbool.h>

/* The first member of the owner's own struct. */
struct code_entry {
    uint64_t address, size;
    uint64_t loaded_ns;   /* of two with the same time, the one that was added last is later */
    uint64_t unloaded_ns; /* set by the history; UINT64_MAX while it is loaded */
};

enum { CODE_SIZE_LIMIT = 1 << 30 };

/* Starts with the first two members. An entry is released once it has been unloaded for longer than
 * samples are on their way, and only within `code_history_add` or `code_history_deinit`. */
struct code_history {
    void (*release)(void *context, struct code_entry *entry);
    void *context;

    /* Private. */
    VECTOR(struct code_entry *) all;
    struct map pages;  /* lists of the entries that touch each */
    size_t page_count; /* of all entries together */
    size_t tidy_count; /* of pages, at which to forget what was unloaded */
};

void code_history_deinit(struct code_history *history);

/* Takes the entry. False if it was released at once: it is empty, too large or not at a user's
 * address, or the history holds 16 GiB of code or four million entries. */
bool code_history_add(struct code_history *history, struct code_entry *entry);

/* NULL if no code held the address at that time. */
struct code_entry *code_history_find(const struct code_history *history, uint64_t address,
                                     uint64_t clock_ns);

/* Has no effect on an entry that was loaded after that time. */
void code_entry_unload(struct code_entry *entry, uint64_t clock_ns);

bool code_entry_overlaps(const struct code_entry *a, const struct code_entry *b);
