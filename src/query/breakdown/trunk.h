/* The paths as one tree in preorder, with the amounts of a fold. All that lies below a call is one
 * run of numbers, so its total is a subtraction. Equal paths are not merged.
 *
 * The tree depends on no filter and is kept with the paths, so it has calls that lead to none of
 * the fold's samples too. Those at which samples end are its *tips*. */
#pragma once

#include "query/fold.h"
#include "query/stack/paths.h"

/* Call 0 stands for everything, and has no frame. */
struct call {
    uint32_t parent, frame;
    uint32_t end; /* the first call that is not below it */
};

enum { TIP_WORD_BITS = 64 };

struct trunk {
    const struct call *calls;
    size_t call_count;
    const uint32_t *of_path; /* its call */
    struct tip_word {
        uint64_t are_tips;
        size_t tips_before;
    } * words;          /* for so many calls each */
    struct sums before; /* by tip, and one more: the own amounts of all earlier ones */
};

/* It lasts no longer than the paths. */
void trunk_init(struct trunk *trunk, const struct paths *paths, const struct fold *fold);
void trunk_deinit(struct trunk *trunk);

static inline size_t trunk_tips_before(const struct trunk *trunk, uint32_t call) {
    struct tip_word word = trunk->words[call / TIP_WORD_BITS];
    return word.tips_before +
           __builtin_popcountll(word.are_tips & ((UINT64_C(1) << call % TIP_WORD_BITS) - 1));
}

/* The first call from this one on that leads to samples, or else `end`, the end of some caller. */
static inline uint32_t trunk_find_used(const struct trunk *trunk, uint32_t call, uint32_t end) {
    while (call < end &&
           trunk_tips_before(trunk, call) == trunk_tips_before(trunk, trunk->calls[call].end))
        call = trunk->calls[call].end;
    return call;
}

/* Declares `call` as each one but the first that leads to samples. */
#define trunk_each_used(call, trunk)                                                               \
    for (uint32_t call = 0; ((call) = trunk_find_used(trunk, (call) + 1, (trunk)->call_count)) <   \
                            (trunk)->call_count;)

/* Adds the own amounts of the calls from `first` up to `end`. */
static inline void trunk_add(const struct trunk *trunk, uint32_t first, uint32_t end,
                             uint64_t *amounts) {
    const uint64_t *from = sums_of(&trunk->before, trunk_tips_before(trunk, first));
    const uint64_t *to = sums_of(&trunk->before, trunk_tips_before(trunk, end));
    for (size_t i = 0; i < trunk->before.width; i++)
        amounts[i] += to[i] - from[i];
}
