#include "base/cleanup.h"
#include "base/macros.h"
#include "query/compare/sequence.h"
#include "unit.h"

enum { LONGEST = 24 };

static size_t common_length(const uint32_t *a, size_t a_count, const uint32_t *b, size_t b_count) {
    size_t lengths[LONGEST + 1][LONGEST + 1] = {0};
    for (size_t i = 0; i < a_count; i++)
        for (size_t j = 0; j < b_count; j++)
            lengths[i + 1][j + 1] =
                a[i] == b[j] ? lengths[i][j] + 1 : MAX(lengths[i][j + 1], lengths[i + 1][j]);
    return lengths[a_count][b_count];
}

TEST(pairs_are_a_longest_common_subsequence) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 3000; trial++) {
        uint32_t a[LONGEST], b[LONGEST];
        for (size_t i = 0; i < LONGEST; i++) {
            a[i] = random_below(&seed, 4);
            b[i] = random_below(&seed, 4);
        }
        size_t a_count = random_below(&seed, LONGEST), b_count = random_below(&seed, LONGEST);
        AUTO(free) size_t *partners = sequence_pair(a, a_count, b, b_count);
        size_t pair_count = 0, next = 0;
        for (size_t i = 0; i < b_count; i++) {
            if (partners[i] == SIZE_MAX)
                continue;
            assert_in_range(partners[i], next, a_count - 1);
            assert_int_equal(a[partners[i]], b[i]);
            next = partners[i] + 1;
            pair_count++;
        }
        assert_int_equal(pair_count, common_length(a, a_count, b, b_count));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs_are_a_longest_common_subsequence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
