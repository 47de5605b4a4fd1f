#include "base/memory.h"
#include "profile/moments.h"
#include "query/fold.h"
#include "unit.h"

enum { STACK_COUNT = 300, OBJECT_COUNT = 5, KEY_COUNT = STACK_COUNT * OBJECT_COUNT };

static size_t key_of(uint32_t stack, uint32_t object) { return stack * OBJECT_COUNT + object; }

/* Returns the CPU time and the wait time of each key. Late in the run, only waits come. */
static uint64_t *add_samples(struct profile_samples *samples, size_t count) {
    uint64_t seed = count, *sums = NEW_ARRAY(uint64_t, 2 * (size_t)KEY_COUNT);
    while (samples->count < count) {
        size_t i = profile_samples_add(samples);
        bool is_wait = i > count / 4 * 3 || (i > count / 4 && random_below(&seed, 9) == 0);
        uint32_t stack = 1 + random_below(&seed, 1 + i * (STACK_COUNT - 1) / count);
        uint32_t object = is_wait ? random_below(&seed, OBJECT_COUNT) : 0;
        uint64_t time_ns = 1 + random_below(&seed, 1000);
        sample_set_id(samples, i, DIMENSION_STACK, stack);
        sample_set_id(samples, i, DIMENSION_SYNC_OBJECT, object);
        sample_set_id(samples, i, DIMENSION_ACTIVITY,
                      is_wait ? ACTIVITY_BLOCKED : ACTIVITY_EFFECTIVE);
        packed_set(is_wait ? &samples->off_cpu_ns : &samples->weight_ns, i, time_ns);
        sums[2 * key_of(stack, object) + is_wait] += time_ns;
    }
    return sums;
}

/* The largest is folded in halves. */
TEST(a_fold_has_each_slice_once_with_its_exact_sums) {
    static const size_t counts[] = {0, 1, BATCH_SIZE, BATCH_SIZE + 1, 1100001};
    static const struct query query = {
        .metrics = {{METRIC_CPU_TIME, UNIT_NANOSECONDS}, {METRIC_WAIT_TIME, UNIT_NANOSECONDS}},
        .metric_count = 2};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        struct profile profile = {.stacks.count = STACK_COUNT};
        AUTO(free) uint64_t *left = add_samples(&profile.samples, counts[i]);
        AUTO(fold) struct fold fold;
        fold_init(&fold, &profile, &query, DIMENSION_BIT(DIMENSION_SYNC_OBJECT));
        for (size_t slice = 0; slice < fold.slices.count; slice++) {
            const uint32_t *ids = fold_ids(&fold, slice);
            uint64_t *sums = &left[2 * key_of(ids[DIMENSION_STACK], ids[DIMENSION_SYNC_OBJECT])];
            assert_memory_equal(sums, sums_of(&fold.sums, slice), 2 * sizeof *sums);
            sums[0] = sums[1] = 0;
        }
        for (size_t j = 0; j < 2 * (size_t)KEY_COUNT; j++)
            assert_int_equal(left[j], 0);
        for (size_t column = 0; column < query.metric_count; column++)
            assert_int_equal(fold.totals[column], metric_total(&profile, query.metrics[column]));
        profile_samples_deinit(&profile.samples);
    }
}

TEST(a_fold_of_some_stacks_is_that_of_their_samples) {
    static const struct query query = {
        .metrics = {{METRIC_CPU_TIME, UNIT_NANOSECONDS}, {METRIC_WAIT_TIME, UNIT_NANOSECONDS}},
        .metric_count = 2};
    struct profile_derived derived = {0};
    struct profile whole = {.stacks.count = STACK_COUNT, .derived = &derived};
    free(add_samples(&whole.samples, 20000));
    for (uint64_t seed = 1, round = 0; round < 8; round++) {
        bool is_kept[STACK_COUNT];
        for (size_t stack = 0; stack < STACK_COUNT; stack++)
            is_kept[stack] = random_below(&seed, 8) < round;
        AUTO(vector) id_vector kept =
            profile_samples_with(&whole.samples, DIMENSION_STACK, is_kept);
        struct profile part = {.stacks.count = STACK_COUNT,
                               .derived = &derived,
                               .unfiltered = whole.samples,
                               .samples = profile_samples_select(&whole.samples, &kept)};
        unsigned dimensions = round % 2 * DIMENSION_BIT(DIMENSION_SYNC_OBJECT);
        AUTO(fold) struct fold direct;
        fold_init(&direct, &part, &query, dimensions);
        part.samples.kept_stacks = is_kept;
        AUTO(fold) struct fold reused;
        fold_init(&reused, &part, &query, dimensions);
        assert_int_equal(reused.slices.count, direct.slices.count);
        for (size_t i = 0; i < direct.slices.count; i++) {
            assert_memory_equal(fold_ids(&reused, i), fold_ids(&direct, i),
                                sizeof(struct slice_kind));
            assert_memory_equal(sums_of(&reused.sums, i), sums_of(&direct.sums, i),
                                2 * sizeof(uint64_t));
        }
        assert_memory_equal(reused.totals, direct.totals, sizeof direct.totals);
        profile_samples_deinit(&part.samples);
    }
    assert_int_equal(derived.folds.entries.count, 2);
    memo_deinit(&derived.folds);
    profile_samples_deinit(&whole.samples);
}

TEST(moments_are_sorted_stably_however_late_they_come) {
    enum { COUNT = 500 };
    for (uint64_t seed = 1, lateness = 1; lateness < 100000; lateness *= 3) {
        struct moment moments[COUNT];
        uint64_t times_ns[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            moments[i] = (struct moment){times_ns[i] = i / 2 + random_below(&seed, lateness), i};
        moments_sort(moments, COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            assert_int_equal(moments[i].time_ns, times_ns[moments[i].index]);
            assert_true(i == 0 || (COMPARE(moments[i - 1].time_ns, moments[i].time_ns)
                                       ?: COMPARE(moments[i - 1].index, moments[i].index)) < 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fold_has_each_slice_once_with_its_exact_sums),
        cmocka_unit_test(a_fold_of_some_stacks_is_that_of_their_samples),
        cmocka_unit_test(moments_are_sorted_stably_however_late_they_come),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
