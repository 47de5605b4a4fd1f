/* Loads each process's exact totals, and scales its estimates so that its operations add up to
 * them. What is known for sure stays as it is. */
#include "base/memory.h"
#include "profile/load/load.h"

enum { HEAP_KIND_COUNT = OPERATION_LIVE_AT_PEAK + 1 };

/* Where more is missing, the sample was too small to say whose it is, and it is [Unsampled]. */
enum { LARGEST_FACTOR = 2 };

/* Of the bytes or the count of one kind of operation in one process. */
struct scale {
    uint64_t sure, estimated; /* as recorded */
    uint64_t from, to;        /* what is scaled, and what it is to add up to */
    uint64_t seen, given;     /* of those two, so far */
    uint64_t missing;
    bool is_set, scales_all;
};

struct scales {
    struct scale bytes[HEAP_KIND_COUNT], allocations;
};

void loader_read_heap(struct loader *loader, struct record_heap heap) {
    heap.thread = loader_mention_thread(loader, heap.thread);
    vector_push(&loader->profile->heaps, (struct profile_heap){heap});
}

/* Returns each process's place among the heaps, from 1. */
static uint32_t *keep_last_totals(struct profile *profile) {
    uint32_t *places = NEW_ARRAY(uint32_t, profile->processes.count), count = 0;
    vector_each (heap, &profile->heaps) {
        heap->process = profile->threads.items[heap->totals.thread].process;
        uint32_t *place = &places[heap->process];
        *place = *place ?: ++count;
        profile->heaps.items[*place - 1] = *heap;
    }
    profile->heaps.count = count;
    return places;
}

static void note(struct scale *scale, uint64_t amount, bool is_estimate) {
    *(is_estimate ? &scale->estimated : &scale->sure) += amount;
}

/* A block that was freed just as another thread made the peak can take `sure` past the total. */
static void set_total(struct scale *scale, uint64_t total) {
    scale->is_set = true;
    scale->scales_all = scale->sure > total;
    scale->from = scale->estimated + (scale->scales_all ? scale->sure : 0);
    uint64_t wanted = scale->scales_all ? total : total - scale->sure;
    scale->to = MIN(wanted, LARGEST_FACTOR * scale->from);
    scale->missing = wanted - scale->to;
}

/* It rounds the running sum, so the parts add up. */
static void apply(struct scale *scale, uint64_t *amount, bool is_estimate) {
    if (!scale->is_set || scale->from == 0 || !(is_estimate || scale->scales_all))
        return;
    scale->seen += *amount;
    uint64_t due = (uint64_t)((unsigned __int128)scale->seen * scale->to / scale->from);
    *amount = due - scale->given;
    scale->given = due;
}

/* The totals take in what a pause or a ring buffer left out, and lag where a trace is cut. The
 * estimates then stay as they are, which is without bias too. */
static void set_totals(const struct profile *profile, const struct record_heap *totals,
                       struct scales *scales) {
    if (!(totals->flags & HEAP_IS_FINAL) || profile_was_paused(profile))
        return;
    set_total(&scales->bytes[OPERATION_LIVE_AT_END], totals->live_bytes);
    set_total(&scales->bytes[OPERATION_LIVE_AT_PEAK], totals->peak_bytes);
    if (profile->begin_ns > 0)
        return;
    set_total(&scales->allocations, totals->allocation_count);
    set_total(&scales->bytes[OPERATION_ALLOCATE], totals->allocated_bytes);
    set_total(&scales->bytes[OPERATION_FREE],
              totals->allocated_bytes - MIN(totals->live_bytes, totals->allocated_bytes));
}

static void add_missing(struct loader *loader, const struct record_heap *totals,
                        const struct scales *scales, uint32_t *stack) {
    for (uint32_t kind = 0; kind < HEAP_KIND_COUNT; kind++) {
        uint64_t count = kind == OPERATION_ALLOCATE ? scales->allocations.missing : 0;
        if (count == 0 && scales->bytes[kind].missing == 0)
            continue;
        *stack = *stack ?: profile_add_unsampled_stack(loader->profile);
        vector_push(&loader->operations, (struct record_operation){
                                             totals->time_ns, totals->thread, *stack, kind,
                                             .count = count, .bytes = scales->bytes[kind].missing});
    }
}

/* NULL unless it is of a heap that has totals. */
static struct scales *scales_of(const struct profile *profile, const uint32_t *places,
                                struct scales *all, const struct record_operation *operation) {
    uint32_t place = places[profile->threads.items[operation->thread].process];
    return place && operation->kind < HEAP_KIND_COUNT ? &all[place - 1] : NULL;
}

void loader_finish_heaps(struct loader *loader) {
    struct profile *profile = loader->profile;
    AUTO(free) uint32_t *places = keep_last_totals(profile);
    AUTO(free) struct scales *all = NEW_ARRAY(struct scales, profile->heaps.count);
    vector_each (operation, &loader->operations) {
        if (operation->kind < HEAP_KIND_COUNT && operation->stack != UNKNOWN_STACK)
            profile->stacks.items[operation->stack].operates = true;
        struct scales *scales = scales_of(profile, places, all, operation);
        bool is_estimate = operation->flags & OPERATION_IS_ESTIMATE;
        if (scales)
            note(&scales->bytes[operation->kind], operation->bytes, is_estimate);
        if (scales && operation->kind == OPERATION_ALLOCATE)
            note(&scales->allocations, operation->count, is_estimate);
    }
    for (size_t i = 0; i < profile->heaps.count; i++) {
        struct profile_heap *heap = &profile->heaps.items[i];
        struct scale *allocations = &all[i].allocations;
        set_totals(profile, &heap->totals, &all[i]);
        heap->has_estimates = allocations->estimated > 0 || allocations->missing > 0;
    }
    vector_each (operation, &loader->operations) {
        struct scales *scales = scales_of(profile, places, all, operation);
        bool is_estimate = operation->flags & OPERATION_IS_ESTIMATE;
        if (scales)
            apply(&scales->bytes[operation->kind], &operation->bytes, is_estimate);
        if (scales && operation->kind == OPERATION_ALLOCATE)
            apply(&scales->allocations, &operation->count, is_estimate);
    }
    uint32_t unsampled_stack = 0;
    for (size_t i = 0; i < profile->heaps.count; i++)
        add_missing(loader, &profile->heaps.items[i].totals, &all[i], &unsampled_stack);
}
