/* Replays, in order of time, what the threads of one process have allocated, freed and mapped, and
 * tells what an address lay in at each moment. A zeroed history is empty. */
#pragma once

#include "base/range_table.h"
#include "collect/space/blocks.h"
#include "collect/space/place.h"

enum change_kind {
    CHANGE_ALLOCATED,
    CHANGE_FREED,
    CHANGE_PAGE_UNSURE, /* blocks of less than `size` that begin in the page may have been freed */
    CHANGE_MAPPED,
    CHANGE_MAPPED_NAMED, /* `id` is its name */
    CHANGE_UNMAPPED,
    CHANGE_REMAPPED,   /* what the thread last unmapped is now here */
    CHANGE_LOSS_BEGAN, /* these two are made by `history_lose` */
    CHANGE_LOSS_ENDED,
};

struct change {
    uint64_t clock_ns;
    uint64_t address, size;
    uint32_t id; /* of the stack */
    enum change_kind kind;
};

/* The changes of one thread that wait for their turn, in order of time. */
struct lane {
    VECTOR(struct change) changes;
    bool is_closed; /* by its writer, who must not use it again */

    /* Private. */
    size_t next;
    uint64_t unmapped; /* the value of that mapping, or 0 */
};

/* What a fork inherits. */
struct holdings {
    struct blocks blocks;
    struct range_table mappings; /* a value is a pair of name and stack */
    uint64_t mapped_ns;          /* the latest of them */
    uint32_t loss_depth;
};

struct history {
    struct holdings holdings;

    /* Private. */
    VECTOR(struct lane *) lanes;
    VECTOR(struct lane *) due; /* a heap, earliest first */
};

void holdings_deinit(struct holdings *holdings);
struct holdings holdings_copy(struct holdings *holdings);

void history_deinit(struct history *history);

/* It belongs to the history. */
struct lane *history_add_lane(struct history *history);

/* Any change between those times may be missing, so all before the end is forgotten. */
void history_lose(struct history *history, uint64_t begin_ns, uint64_t end_ns);

/* Applies the changes up to and with that time. */
void history_advance(struct history *history, uint64_t clock_ns);

/* Releases the room of the changes that were applied. */
void history_tidy(struct history *history);

/* The block, or else the mapping; of kind MEMORY_UNKNOWN if there is neither. */
struct place history_find(struct history *history, uint64_t address, uint64_t clock_ns);
