/* Tables from MPI's handles to what we know of them, which all threads share under one lock. An
 * entry's memory is used again, but never unmapped. */
#pragma once

#include "mpi/abi.h"

enum { HANDLE_BUCKET_BITS = 14 };

struct handles {
    size_t value_size;
    _Atomic size_t count; /* may be read without the lock */

    /* Private. */
    struct handle_entry *unused, **buckets;
};

void handles_lock(void);
void handles_unlock(void);

/* Unlocks if a signal handler has jumped out of this thread's locked section. */
void handles_recover(void);

/* These need the lock. A new value is zeroed, and is NULL if there is no memory. */
void *handles_find(const struct handles *handles, word handle);
void *handles_find_or_add(struct handles *handles, word handle);
void handles_remove(struct handles *handles, word handle);
