#include "query/sums.h"

#include "base/memory.h"

void sums_add(struct sums *sums, size_t index, const uint64_t *amounts) {
    if (sums->amounts.count < (index + 1) * sums->width)
        vector_resize(&sums->amounts, (index + 1) * sums->width);
    for (size_t i = 0; i < sums->width; i++)
        sums_of(sums, index)[i] += amounts[i];
}

int sums_compare(const struct sums *sums, size_t a, size_t b) {
    for (size_t i = 0; i < sums->width; i++)
        if (sums_of(sums, a)[i] != sums_of(sums, b)[i])
            return COMPARE(sums_of(sums, b)[i], sums_of(sums, a)[i]);
    return 0;
}

struct candidate {
    double share;
    size_t place;
};

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return COMPARE(b->share, a->share) ?: COMPARE(a->place, b->place);
}

void sums_keep_largest(const struct sums *sums, const uint64_t *totals, const struct query *query,
                       uint32_t *order, size_t count, size_t kept_count) {
    if (kept_count == count)
        return;
    size_t other = query->limit_fits_window ? query_companion(query) : 0;
    AUTO(free) struct candidate *candidates = NEW_ARRAY(struct candidate, count);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *amounts = sums_of(sums, order[i]);
        candidates[i] = (struct candidate){MAX((double)amounts[0] / MAX(totals[0], 1),
                                               (double)amounts[other] / MAX(totals[other], 1)),
                                           i};
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    AUTO(free) bool *is_kept = NEW_ARRAY(bool, count);
    for (size_t i = 0; i < kept_count; i++)
        is_kept[candidates[i].place] = true;
    for (size_t i = 0, kept = 0; i < count; i++)
        if (is_kept[i])
            order[kept++] = order[i];
}

void sums_deinit(struct sums *sums) { vector_deinit(&sums->amounts); }
