#include "unit.h"

#include "collect/gpu/clock.h"

#define SECOND_NS UINT64_C(1000000000)

/* The largest error from the third second on, over a minute of commands that each queue so long. */
static int64_t worst_error_ns(uint64_t origin_ns, double drift, uint64_t queue_ns,
                              bool is_stamped) {
    uint64_t seed = 1;
    struct gpu_clock clock = {0};
    int64_t worst_ns = 0;
    for (uint64_t now = SECOND_NS; now < 60 * SECOND_NS; now += 1 + random_below(&seed, 20000000)) {
        uint64_t call_ns = random_below(&seed, 50) ? 10000 : 30000000; /* some are preempted */
        uint64_t queued = now + random_below(&seed, call_ns), begin = now + call_ns + queue_ns;
        uint64_t end = begin + 50000, seen = end + random_below(&seed, 100000);
#define DEVICE(host_ns) (origin_ns + (host_ns) + (uint64_t)(int64_t)(drift * (double)(host_ns)))
        struct gpu_times times = {
            now, now + call_ns, seen, is_stamped ? DEVICE(queued) : 0, DEVICE(begin), DEVICE(end)};
        int64_t error_ns = llabs((int64_t)(gpu_clock_convert(&clock, &times) - begin));
        if (now > 3 * SECOND_NS)
            worst_ns = MAX(worst_ns, error_ns);
    }
    return worst_ns;
}

TEST(a_clock_with_any_origin_and_drift_is_followed_to_microseconds) {
    static const uint64_t origins_ns[] = {0, UINT64_C(1) << 62, -SECOND_NS / 2};
    for (size_t i = 0; i < COUNT_OF(origins_ns); i++)
        for (int ppm = -200; ppm <= 200; ppm += 100)
            assert_in_range(worst_error_ns(origins_ns[i], ppm / 1e6, 100000, true), 0, 15000);
}

TEST(drift_is_made_up_for_over_a_long_queue) {
    assert_in_range(worst_error_ns(77, -200e-6, 2 * SECOND_NS, true), 0, 40000);
}

TEST(without_a_stamp_of_queuing_it_lies_between_launch_and_sighting) {
    assert_in_range(worst_error_ns(UINT64_C(1) << 50, 50e-6, 20000, false), 0, 150000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clock_with_any_origin_and_drift_is_followed_to_microseconds),
        cmocka_unit_test(drift_is_made_up_for_over_a_long_queue),
        cmocka_unit_test(without_a_stamp_of_queuing_it_lies_between_launch_and_sighting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
