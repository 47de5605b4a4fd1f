/* Hirschberg's method, which needs room for only two rows of the usual table. */
#include "query/compare/sequence.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <stdbool.h>
#include <string.h>

struct stretch {
    size_t begin, end;
};

struct pairing {
    const uint32_t *a, *b;
    size_t *partners;
    uint32_t *forward, *backward;
};

/* lengths[N] becomes the length of what `a` shares with the first N items of `b`. `step` is -1 to
 * read both backwards from where they point. */
static void measure(const uint32_t *a, size_t a_count, const uint32_t *b, size_t b_count,
                    ptrdiff_t step, uint32_t *lengths) {
    memset(lengths, 0, (b_count + 1) * sizeof *lengths);
    for (size_t i = 0; i < a_count; i++) {
        uint32_t diagonal = 0;
        for (size_t j = 0; j < b_count; j++) {
            uint32_t above = lengths[j + 1];
            bool is_equal = a[step * (ptrdiff_t)i] == b[step * (ptrdiff_t)j];
            lengths[j + 1] = is_equal ? diagonal + 1 : MAX(above, lengths[j]);
            diagonal = above;
        }
    }
}

static void pair(const struct pairing *pairing, struct stretch a, struct stretch b) {
    while (a.begin < a.end && b.begin < b.end && pairing->a[a.begin] == pairing->b[b.begin])
        pairing->partners[b.begin++] = a.begin++;
    while (a.begin < a.end && b.begin < b.end && pairing->a[a.end - 1] == pairing->b[b.end - 1])
        pairing->partners[--b.end] = --a.end;
    if (a.begin == a.end || b.begin == b.end)
        return;
    if (a.end - a.begin == 1) {
        while (b.begin < b.end && pairing->a[a.begin] != pairing->b[b.begin])
            b.begin++;
        if (b.begin < b.end)
            pairing->partners[b.begin] = a.begin;
        return;
    }
    size_t middle = (a.begin + a.end) / 2, count = b.end - b.begin, cut = 0;
    uint32_t *forward = pairing->forward, *backward = pairing->backward;
    measure(pairing->a + a.begin, middle - a.begin, pairing->b + b.begin, count, 1, forward);
    measure(pairing->a + a.end - 1, a.end - middle, pairing->b + b.end - 1, count, -1, backward);
    for (size_t j = 1; j <= count; j++)
        if (forward[j] + backward[count - j] > forward[cut] + backward[count - cut])
            cut = j;
    pair(pairing, (struct stretch){a.begin, middle}, (struct stretch){b.begin, b.begin + cut});
    pair(pairing, (struct stretch){middle, a.end}, (struct stretch){b.begin + cut, b.end});
}

size_t *sequence_pair(const uint32_t *a, size_t a_count, const uint32_t *b, size_t b_count) {
    size_t *partners = NEW_ARRAY(size_t, b_count);
    for (size_t i = 0; i < b_count; i++)
        partners[i] = SIZE_MAX;
    AUTO(free) uint32_t *forward = NEW_ARRAY(uint32_t, b_count + 1);
    AUTO(free) uint32_t *backward = NEW_ARRAY(uint32_t, b_count + 1);
    pair(&(struct pairing){a, b, partners, forward, backward}, (struct stretch){0, a_count},
         (struct stretch){0, b_count});
    return partners;
}
