#include "unit.h"

#include "collect/time/pauses.h"

enum { LENGTH = 2000, LATENESS = 20 };

static void paint(void *context, uint64_t begin_ns, uint64_t end_ns) {
    for (int *visits = context; begin_ns < end_ns; begin_ns++)
        visits[begin_ns]++;
}

TEST(late_and_repeated_requests_act_as_if_they_came_in_order) {
    uint64_t seed = 1;
    AUTO(pauses) struct pauses pauses = {0};
    int last_request[LENGTH] = {0}, visits[LENGTH] = {0};
    for (uint64_t now = LATENESS; now < LENGTH; now++) {
        if (random_below(&seed, 4) == 0) {
            uint64_t when = now - random_below(&seed, LATENESS);
            last_request[when] = random_below(&seed, 2) ? 1 : -1;
            pauses_request(&pauses, when, last_request[when] > 0);
        }
        if (random_below(&seed, 30) == 0)
            pauses_seal(&pauses, now - LATENESS, paint, visits);
    }
    pauses_seal(&pauses, LENGTH, paint, visits);
    bool is_paused = false;
    for (uint64_t time = 0; time < LENGTH; time++) {
        is_paused = last_request[time] ? last_request[time] > 0 : is_paused;
        assert_int_equal(pauses_cover(&pauses, time), is_paused);
        assert_int_equal(visits[time], is_paused);
    }
}

TEST(what_is_sealed_stays) {
    AUTO(pauses) struct pauses pauses = {0};
    pauses_seal(&pauses, 100, paint, NULL);
    pauses_request(&pauses, 50, true);
    assert_false(pauses_cover(&pauses, 99));
    assert_true(pauses_cover(&pauses, 100));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_and_repeated_requests_act_as_if_they_came_in_order),
        cmocka_unit_test(what_is_sealed_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
