#include "unit.h"

#include "runtime/jvm/pauses.h"

enum { COUNT = 3000 };

struct told {
    struct jvm_pause pauses[COUNT];
    size_t count;
};

static void tell(void *context, struct jvm_pause pause) {
    struct told *told = context;
    assert_true(told->count < COUNT);
    told->pauses[told->count++] = pause;
}

static struct jvm_pause_reading read_at(const struct jvm_pause *pauses, uint64_t now_ns) {
    struct jvm_pause_reading reading = {0};
    for (size_t i = 0; i < COUNT && pauses[i].begin_ns <= now_ns; i++) {
        reading.figures[JVM_PAUSE_COUNT]++;
        reading.figures[JVM_PAUSE_BEGIN] = pauses[i].begin_ns;
        if (pauses[i].end_ns > now_ns)
            break;
        reading.figures[JVM_PAUSE_END] = pauses[i].end_ns;
        reading.figures[JVM_PAUSE_SUM] += pauses[i].end_ns - pauses[i].begin_ns;
    }
    return reading;
}

TEST(count_and_sum_are_exact_however_seldom_they_are_read) {
    uint64_t seed = 1, end_ns = 0, error_ns = 0;
    static struct jvm_pause truth[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        truth[i].begin_ns = end_ns + 1 + random_below(&seed, 2000);
        truth[i].end_ns = end_ns = truth[i].begin_ns + 1 + random_below(&seed, 1000);
    }
    static struct told told;
    for (uint64_t since_ns = 0, now_ns; since_ns < end_ns; since_ns = now_ns) {
        now_ns = since_ns + 1 + random_below(&seed, 6000);
        assert_true(jvm_pauses_between(read_at(truth, since_ns), since_ns, read_at(truth, now_ns),
                                       tell, &told));
    }
    assert_int_equal(told.count, COUNT);
    size_t estimate_count = 0;
    for (size_t i = 0; i < COUNT; i++) {
        struct jvm_pause pause = told.pauses[i];
        assert_true(pause.begin_ns <= pause.end_ns &&
                    (i == 0 || told.pauses[i - 1].end_ns <= pause.begin_ns));
        uint64_t excess_ns = pause.end_ns - pause.begin_ns - (truth[i].end_ns - truth[i].begin_ns);
        assert_true(excess_ns == 0 || pause.is_estimate);
        error_ns += excess_ns;
        estimate_count += pause.is_estimate;
    }
    assert_int_equal(error_ns, 0);
    assert_in_range(estimate_count, 1, COUNT * 3 / 4);
}

TEST(a_reading_whose_sum_is_not_stored_yet_is_ignored) {
    struct jvm_pause_reading earlier = {{1, 10, 100, 110}}, torn = {{2, 10, 200, 230}};
    assert_false(jvm_pauses_between(earlier, 150, torn, tell, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(count_and_sum_are_exact_however_seldom_they_are_read),
        cmocka_unit_test(a_reading_whose_sum_is_not_stored_yet_is_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
