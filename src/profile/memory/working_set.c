/* Samples see few of the lines that a loop touches, but how often they see one again tells how many
 * there are: Chao's estimator of unseen species needs only the numbers that were seen once and
 * twice. Where lines hardly repeat, ever larger stretches of memory are counted in their place. */
#include "profile/memory/working_set.h"

#include "base/macros.h"

#include <stdbool.h>

enum {
    LINE_BITS = 6,
    BITS_PER_STEP = 2,
    LEAST_COUNT = 16,
    LEAST_PAIRS = 25, /* for an error of a fifth */
};

struct census {
    uint64_t distinct, once, twice;
};

static struct census take_census(const uint64_t *addresses, size_t count, unsigned bits) {
    struct census census = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && addresses[end] >> bits == addresses[first] >> bits)
            end++;
        census.distinct++;
        census.once += end - first == 1;
        census.twice += end - first == 2;
    }
    return census;
}

static uint64_t estimate_from(const uint64_t *addresses, size_t count, unsigned bits) {
    struct census census = take_census(addresses, count, bits);
    uint64_t unseen = census.once * (MAX(census.once, 1) - 1) / (2 * (census.twice + 1));
    /* A sweep leaves evenly spaced samples, which repeat less than random ones would. */
    uint64_t span = (addresses[count - 1] >> bits) - (addresses[0] >> bits) + 1;
    return MIN(census.distinct + unseen, span) << bits;
}

uint64_t working_set_estimate(const uint64_t *addresses, size_t count) {
    for (unsigned bits = LINE_BITS; count >= LEAST_COUNT && bits < 48; bits += BITS_PER_STEP) {
        struct census census = take_census(addresses, count, bits);
        bool has_seen_most = census.once <= count / 4;
        if (census.twice < LEAST_PAIRS && !has_seen_most)
            continue;
        /* Lines that miss more often than their neighbours repeat more, and make the estimate too
         * small. Larger stretches even that out, and serve unless they are mostly gaps. */
        uint64_t fine = estimate_from(addresses, count, bits);
        uint64_t coarse = estimate_from(addresses, count, bits + 2 * BITS_PER_STEP);
        return !has_seen_most && coarse / 3 <= fine ? coarse : fine;
    }
    return 0;
}
