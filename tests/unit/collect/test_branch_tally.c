#include "unit.h"

#include "collect/calls/branch_tally.h"

#include <linux/perf_event.h>

enum { DEPTH = 32, PERIOD = 1009, LEAF = 0x1000, RARE = 0x2000, ELSEWHERE = 0x3000 };

static uint32_t find(void *context, uint64_t address) {
    (void)context;
    return address == LEAF ? 1 : address == RARE ? 2 : 0;
}

static void test_unfilled_entries_stand_for_nothing(void **state) {
    (void)state;
    struct perf_branch_entry entries[DEPTH] = {{1, LEAF}, {1, ELSEWHERE}, {1, LEAF}, {1, LEAF + 4}};
    struct branch_tally tally = {0};
    branch_tally_add(&tally, bytes_of(entries, sizeof entries), 1000, find, NULL);
    branch_tally_add(&tally, bytes_of(entries + 4, 8 * sizeof *entries), 1000, find, NULL);
    assert_int_equal(tally.functions.count, 2);
    assert_true(tally.functions.items[1].calls == 500);
    assert_int_equal(tally.functions.items[1].record_count, 1);
    assert_int_equal(tally.record_count, 1);
    assert_int_equal(tally.empty_count, 1);
    vector_deinit(&tally.functions);
}

/* A burst of calls to one function, and then a loop of any length with one call to the other. */
static void test_a_stream_of_branches_is_estimated(void **state) {
    (void)state;
    struct perf_branch_entry entries[DEPTH] = {0};
    struct branch_tally tally = {0};
    double truth[3] = {0};
    unsigned short seed[3] = {1, 2, 3};
    for (uint64_t taken = 0; taken < 4000 * PERIOD;) {
        long burst = nrand48(seed) % 60, length = burst + nrand48(seed) % 200;
        for (long i = 0; i <= length; i++) {
            uint64_t to = i == length ? RARE : i < burst && i % 3 == 0 ? LEAF : ELSEWHERE;
            truth[find(NULL, to)]++;
            entries[taken % DEPTH].to = to;
            if (++taken % PERIOD == 0)
                branch_tally_add(&tally, bytes_of(entries, sizeof entries), PERIOD, find, NULL);
        }
    }
    for (size_t id = 1; id <= 2; id++) {
        const struct tallied_function *function = &tally.functions.items[id];
        double error = function->calls / truth[id] - 1; /* within four standard errors */
        assert_true(error * error * (double)function->record_count < 16);
    }
    vector_deinit(&tally.functions);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_unfilled_entries_stand_for_nothing),
        cmocka_unit_test(test_a_stream_of_branches_is_estimated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
