#include "profile/moments.h"

#include "base/cleanup.h"
#include "base/memory.h"

void moments_sort(struct moment **moments, size_t count) {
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
