#include "collect/space/history.h"

#include "base/memory.h"

#include <string.h>

void holdings_deinit(struct holdings *holdings) {
    blocks_deinit(&holdings->blocks);
    range_table_deinit(&holdings->mappings);
}

struct holdings holdings_copy(struct holdings *holdings) {
    return (struct holdings){blocks_copy(&holdings->blocks), range_table_copy(&holdings->mappings)};
}

static void free_lane(struct lane *lane) {
    vector_deinit(&lane->changes);
    free(lane);
}

void history_deinit(struct history *history) {
    holdings_deinit(&history->holdings);
    vector_each (lane, &history->lanes)
        free_lane(*lane);
    vector_deinit(&history->lanes);
    vector_deinit(&history->due);
}

struct lane *history_add_lane(struct history *history) {
    vector_push(&history->lanes, NEW(struct lane));
    return *vector_last(&history->lanes);
}

void history_lose(struct history *history, uint64_t begin_ns, uint64_t end_ns) {
    struct lane *lane = history_add_lane(history);
    vector_push(&lane->changes, (struct change){begin_ns, .kind = CHANGE_LOSS_BEGAN});
    vector_push(&lane->changes, (struct change){end_ns, .kind = CHANGE_LOSS_ENDED});
    lane->is_closed = true;
}

/* Without a name or a stack it is left out, as the kernel's list tells as much. */
static void put_mapping(struct holdings *holdings, const struct change *change, uint64_t value) {
    struct range range = {change->address, change->address + change->size, 0, value};
    if (!value) {
        range_table_remove(&holdings->mappings, range.begin, range.end);
        return;
    }
    range_table_put(&holdings->mappings, range);
    holdings->mapped_ns = MAX(holdings->mapped_ns, change->clock_ns);
}

static void apply_next(struct holdings *holdings, struct lane *lane) {
    const struct change *change = &lane->changes.items[lane->next++];
    if (holdings->loss_depth > 0 && change->kind < CHANGE_LOSS_BEGAN) {
        lane->unmapped = 0;
        return;
    }
    switch (change->kind) {
    case CHANGE_ALLOCATED:
        blocks_add(&holdings->blocks, (struct block){change->address, change->size, change->id},
                   change->clock_ns);
        break;
    case CHANGE_FREED:
        blocks_remove(&holdings->blocks, change->address);
        break;
    case CHANGE_PAGE_UNSURE:
        blocks_forget_page(&holdings->blocks, change->address, change->size);
        break;
    case CHANGE_MAPPED:
        put_mapping(holdings, change, map_pair(0, change->id));
        break;
    case CHANGE_MAPPED_NAMED:
        put_mapping(holdings, change, map_pair(change->id, 0));
        break;
    case CHANGE_UNMAPPED: {
        const struct range *old = range_table_find(&holdings->mappings, change->address);
        lane->unmapped = old ? old->value : 0;
        put_mapping(holdings, change, 0);
        break;
    }
    case CHANGE_REMAPPED:
        put_mapping(holdings, change, lane->unmapped);
        break;
    case CHANGE_LOSS_BEGAN:
        holdings_deinit(holdings);
        holdings->loss_depth++;
        break;
    case CHANGE_LOSS_ENDED:
        holdings->loss_depth--;
        break;
    }
}

static uint64_t next_ns(const struct lane *lane) {
    return lane->next < lane->changes.count ? lane->changes.items[lane->next].clock_ns : UINT64_MAX;
}

static bool is_due(const struct lane *lane, uint64_t clock_ns) {
    return lane->next < lane->changes.count && next_ns(lane) <= clock_ns;
}

/* A block that has come and gone by then need not enter the table. */
static void skip_fleeting(struct lane *lane, uint64_t clock_ns) {
    const struct change *next = lane->changes.items + lane->next;
    for (const struct change *end = lane->changes.items + lane->changes.count;
         next + 1 < end && next[0].kind == CHANGE_ALLOCATED && next[1].kind == CHANGE_FREED &&
         next[0].address == next[1].address && next[1].clock_ns <= clock_ns;)
        next += 2;
    lane->next = next - lane->changes.items;
}

static void sift_down(struct lane **heap, size_t count, size_t parent) {
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && next_ns(heap[child + 1]) < next_ns(heap[child]);
        if (next_ns(heap[parent]) <= next_ns(heap[child]))
            return;
        struct lane *later = heap[parent];
        heap[parent] = heap[child];
        heap[child] = later;
    }
}

void history_advance(struct history *history, uint64_t clock_ns) {
    vector_each (lane, &history->lanes)
        if (is_due(*lane, clock_ns))
            vector_push(&history->due, *lane);
    struct lane **heap = history->due.items;
    for (size_t i = history->due.count / 2; i-- > 0;)
        sift_down(heap, history->due.count, i);
    while (history->due.count > 0) {
        apply_next(&history->holdings, heap[0]);
        skip_fleeting(heap[0], clock_ns);
        if (!is_due(heap[0], clock_ns))
            heap[0] = heap[--history->due.count];
        sift_down(heap, history->due.count, 0);
    }
}

void history_tidy(struct history *history) {
    size_t kept_count = 0;
    vector_each (each, &history->lanes) {
        struct lane *lane = *each;
        size_t left = lane->changes.count - lane->next;
        if (left == 0 && lane->is_closed) {
            free_lane(lane);
            continue;
        }
        history->lanes.items[kept_count++] = lane;
        if (lane->next < left) /* so that each change is moved once at most, on average */
            continue;
        if (left > 0)
            memmove(lane->changes.items, lane->changes.items + lane->next,
                    left * sizeof(struct change));
        else if (lane->next == 0) /* it has been idle since the last time */
            vector_deinit(&lane->changes);
        lane->changes.count = left;
        lane->next = 0;
    }
    history->lanes.count = kept_count;
}

struct place history_find(struct history *history, uint64_t address, uint64_t clock_ns) {
    history_advance(history, clock_ns);
    const struct holdings *holdings = &history->holdings;
    struct block block;
    if (blocks_find(&holdings->blocks, address, clock_ns, &block))
        return block.stack ? (struct place){{MEMORY_HEAP, .stack = block.stack},
                                            address - block.begin,
                                            block.size}
                           : (struct place){{MEMORY_MAPPING, .name = NAME_OF_HEAP}};
    const struct range *range = range_table_find(&holdings->mappings, address);
    if (!range || holdings->mapped_ns > clock_ns)
        return (struct place){0};
    return (struct place){
        {MEMORY_MAPPING, .stack = (uint32_t)range->value, .name = range->value >> 32},
        range->offset + (address - range->begin),
        range->offset + (range->end - range->begin)};
}
