#include "analysis/criterion.h"
#include "unit.h"

#include <math.h>

enum { RUNS = 5, TRIALS = 4000 };

struct machine {
    double deviation;   /* of every run */
    double jump_chance; /* that a run takes 10% to 80% longer */
};

static double draw_fraction(uint64_t *seed) { return ldexp(random_next(seed) >> 11, -53); }

static double draw_run(struct machine machine, uint64_t *seed) {
    double normal = sqrt(-2 * log(1 - draw_fraction(seed)));
    normal *= cos(2 * M_PI * draw_fraction(seed));
    double jump = draw_fraction(seed) < machine.jump_chance ? 0.1 + 0.7 * draw_fraction(seed) : 0;
    return exp(machine.deviation * normal) * (1 + jump);
}

/* Of gates at +5%, on a build that does so many times the work. */
static double failing_share(struct machine machine, double work) {
    const struct criterion gate = {.is_above = true, .is_relative = true, .limit = 0.05};
    uint64_t seed = 1;
    double failures = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct observation before[RUNS], after[RUNS];
        for (int i = 0; i < RUNS; i++) {
            before[i] = (struct observation){draw_run(machine, &seed)};
            after[i] = (struct observation){work * draw_run(machine, &seed)};
        }
        struct change change = change_estimate((struct observations){before, RUNS},
                                               (struct observations){after, RUNS});
        failures += criterion_judge(&gate, change) == OUTCOME_FAIL;
    }
    return failures / TRIALS;
}

TEST(the_gate_tells_more_work_from_noise) {
    static const struct {
        struct machine machine;
        double most_false_alarms, least_power;
    } cases[] = {
        {{0.01, 0}, 0.001, 0.999}, {{0.01, 0.15}, 0.01, 0.97}, {{0.03, 0.1}, 0.01, 0.97},
        {{0.03, 0.2}, 0.02, 0.92}, {{0.05, 0.15}, 0.03, 0.9},  {{0.08, 0.1}, 0.05, 0.75},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double alarms = failing_share(cases[i].machine, 1);
        double power = failing_share(cases[i].machine, 1.2);
        print_message("deviation %.2f, jumps %.2f: %.3f of unchanged builds fail, %.3f of slower\n",
                      cases[i].machine.deviation, cases[i].machine.jump_chance, alarms, power);
        assert_true(alarms <= cases[i].most_false_alarms);
        assert_true(power >= cases[i].least_power);
    }
}

/* The logarithms deviate by 0.02, so the margin is t(0.9, 4) * 0.02 * sqrt(2 / 3). */
TEST(the_interval_is_students) {
    struct observation before[] = {{exp(-0.02)}, {1}, {exp(0.02)}};
    struct observation after[] = {{2 * exp(-0.02)}, {2}, {2 * exp(0.02)}};
    struct change change =
        change_estimate((struct observations){before, 3}, (struct observations){after, 3});
    assert_float_equal(log((change.before + change.high) / change.after),
                       1.533 * 0.02 * sqrt(2.0 / 3), 1e-4);
    assert_float_equal(student_t_975(8), 2.306, 0.005);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gate_tells_more_work_from_noise),
        cmocka_unit_test(the_interval_is_students),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
