#include "profile/moments.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/vector.h"

static void sort_by_digits(struct moment **moments, size_t count) {
    enum { DIGIT_BITS = 11, DIGIT_COUNT = 1 << DIGIT_BITS };
    uint64_t used_bits = 0;
    for (size_t i = 0; i < count; i++)
        used_bits |= (*moments)[i].time_ns;
    AUTO(free) struct moment *spare = NEW_ARRAY(struct moment, count);
    for (unsigned shift = 0; shift < 64 && used_bits >> shift; shift += DIGIT_BITS) {
        struct moment *from = *moments;
        size_t starts[DIGIT_COUNT + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].time_ns >> shift) % DIGIT_COUNT + 1]++;
        for (size_t digit = 1; digit < DIGIT_COUNT; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[(from[i].time_ns >> shift) % DIGIT_COUNT]++] = from[i];
        *moments = spare;
        spare = from;
    }
}

/* Most come in order. Those that come late are taken out, sorted, and merged back in. */
void moments_sort(struct moment *items, size_t count) {
    AUTO(vector) VECTOR(struct moment) late = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && items[i].time_ns < items[kept - 1].time_ns)
            vector_push(&late, items[i]);
        else
            items[kept++] = items[i];
    }
    sort_by_digits(&late.items, late.count);
    while (late.count > 0)
        items[--count] = kept > 0 && items[kept - 1].time_ns > vector_last(&late)->time_ns
                             ? items[--kept]
                             : late.items[--late.count];
}
