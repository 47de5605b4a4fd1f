/* Follows each block from its allocation to its free. */
#include "heap/report.h"
#include "heap/shadow.h"

/* In a receipt, above the size. Its other word is the latest event before it. */
#define IS_LIVE (2 * SHADOW_SIZE_LIMIT)
#define IS_SAMPLED SHADOW_SIZE_LIMIT

static inline struct allocator_receipt take(uint8_t *place) {
    struct shadow_entry entry = shadow_take(place);
    if (!entry.is_live)
        return (struct allocator_receipt){0};
    struct heap_counters *counters = entry.is_sampled ? report_counters() : NULL;
    return (struct allocator_receipt){
        {entry.size | IS_LIVE | (counters ? IS_SAMPLED : 0), counters ? counters->order : 0}};
}

void allocator_gave(void *block, size_t size, struct hook_caller caller) {
    struct heap_counters *counters = report_counters();
    if (!counters)
        return;
    uint8_t *place = size < SHADOW_SIZE_LIMIT ? shadow_make((uintptr_t)block) : NULL;
    if (!place) {
        counters->missed_count++;
        return;
    }
    if (*place & SHADOW_HEAD) /* it was freed in a way that passes no hook */
        allocator_took(block, take(place));
    shadow_put(place, size, report_allocation(counters, (uintptr_t)block, size, caller));
}

struct allocator_receipt allocator_taking(void *block) {
    uint8_t *place = shadow_find((uintptr_t)block);
    return place ? take(place) : (struct allocator_receipt){0};
}

void allocator_took(void *block, struct allocator_receipt receipt) {
    struct heap_counters *counters = receipt.words[0] ? report_counters() : NULL;
    if (counters)
        report_free(counters, receipt.words[0] & IS_SAMPLED ? (uintptr_t)block : 0,
                    receipt.words[0] % SHADOW_SIZE_LIMIT, receipt.words[1]);
}

void allocator_left(void *block, struct allocator_receipt receipt) {
    if (receipt.words[0])
        shadow_put(shadow_find((uintptr_t)block), receipt.words[0] % SHADOW_SIZE_LIMIT,
                   receipt.words[0] & IS_SAMPLED);
}
