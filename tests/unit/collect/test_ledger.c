/* The ledger, fed by a model of the kernel's timers and switches. */
#include "unit.h"

#include "base/clock.h"
#include "collect/time/ledger.h"
#include "trace/reader.h"

#define INTERVAL_NS NS_PER_MS
enum { EVENT = 1, THREADS = 3, CYCLES_PER_SAMPLE = 3000000 };

/* Stacks 1 to 4 are the markers of those numbers. */
enum { FIRST = MARKER_UNSAMPLED + 1, SECOND, STACKS };

struct bench {
    struct recorder recorder;
    struct ledger *ledger;
    struct steal steal;
    uint64_t now_ns;
    uint32_t running;
    uint64_t timer_left_ns; /* one timer, which every thread takes over */
    double ms[THREADS][STACKS];
};

static void start(struct bench *bench, bool sees_kernel) {
    *bench = (struct bench){.now_ns = NS_PER_S, .timer_left_ns = INTERVAL_NS};
    recorder_init(&bench->recorder, -1, "");
    for (uint32_t stack = 1; stack < STACKS; stack++)
        assert_int_equal(recorder_push_frame(&bench->recorder, 0, 0, stack), stack);
    bench->ledger = ledger_new(&bench->recorder, &bench->steal, INTERVAL_NS, sees_kernel);
}

static void sample(struct bench *bench, uint32_t thread, uint32_t stack, uint64_t count) {
    ledger_sample(bench->ledger, (struct record_sample){bench->now_ns, thread, stack,
                                                        .event = EVENT, .count = count});
}

/* The thread runs in `stack`, or for 0 where the timer yields nothing. */
static void work(struct bench *bench, uint32_t thread, uint32_t stack, uint64_t duration_ns) {
    if (thread != bench->running)
        ledger_run(bench->ledger, 0, thread, 1, bench->now_ns);
    bench->running = thread;
    for (; duration_ns >= bench->timer_left_ns; bench->timer_left_ns = INTERVAL_NS) {
        duration_ns -= bench->timer_left_ns;
        bench->now_ns += bench->timer_left_ns;
        if (stack) {
            ledger_tick(bench->ledger, 0, thread, bench->now_ns, true);
            sample(bench, thread, stack, INTERVAL_NS);
        }
    }
    bench->timer_left_ns -= duration_ns;
    bench->now_ns += duration_ns;
}

static void finish(struct bench *bench) {
    ledger_end(bench->ledger, bench->now_ns);
    ledger_free(bench->ledger);
    steal_deinit(&bench->steal);
    AUTO(buffer) struct buffer file = {0};
    trace_writer_flush(bench->recorder.writer, &file);
    recorder_deinit(&bench->recorder);
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    assert_ok(trace_reader_new(buffer_bytes(&file), "", TRACE_EVERYTHING, &reader));
    for (struct record record; trace_reader_next(reader, &record);)
        if (record.kind == RECORD_SAMPLE)
            bench->ms[record.sample.thread][record.sample.stack] +=
                (double)record.sample.weight_ns / NS_PER_MS;
}

static double total_ms(const struct bench *bench, uint32_t thread) {
    double total = 0;
    for (int stack = 0; stack < STACKS; stack++)
        total += bench->ms[thread][stack];
    return total;
}

TEST(silent_ticks_are_the_kernel) {
    struct bench bench;
    start(&bench, false);
    for (int round = 0; round < 10; round++) {
        work(&bench, 1, FIRST, 30 * NS_PER_MS);
        work(&bench, 1, 0, 10 * NS_PER_MS);
        ledger_settle(bench.ledger, bench.now_ns);
    }
    finish(&bench);
    assert_float_equal(bench.ms[1][FIRST], 300, 0.01);
    assert_float_equal(bench.ms[1][MARKER_KERNEL], 100, 0.01);
}

TEST(threads_that_share_a_timer_keep_their_own_time_and_kernel_time) {
    struct bench bench;
    start(&bench, false);
    uint64_t seed = 1, ran_ns[THREADS] = {0};
    for (int slice = 0; slice < 20000; slice++) {
        uint32_t thread = 1 + slice % 2;
        uint64_t duration_ns = random_below(&seed, 300 * NS_PER_US);
        work(&bench, thread, thread == 1 ? FIRST : 0, duration_ns);
        ledger_idle(bench.ledger, 0, bench.now_ns);
        ran_ns[thread] += duration_ns;
    }
    finish(&bench);
    for (uint32_t thread = 1; thread <= 2; thread++)
        assert_float_equal(total_ms(&bench, thread), (double)ran_ns[thread] / NS_PER_MS, 0.01);
    assert_float_equal(bench.ms[1][MARKER_KERNEL], 0, 0);
    assert_float_equal(bench.ms[2][FIRST], 0, 0);
}

TEST(a_short_thread_s_last_moments_have_their_own_row) {
    struct bench bench;
    start(&bench, true);
    work(&bench, 1, FIRST, 2400 * NS_PER_US);
    ledger_end_thread(bench.ledger, 1, bench.now_ns);
    finish(&bench);
    assert_float_equal(bench.ms[1][FIRST], 2, 0.001);
    assert_float_equal(bench.ms[1][MARKER_UNSAMPLED], 0.4, 0.001);
}

TEST(lost_samples_are_not_the_kernel) {
    struct bench bench;
    start(&bench, false);
    work(&bench, 1, FIRST, 100 * NS_PER_MS);
    ledger_lose_samples(bench.ledger, 0, bench.now_ns + 50 * NS_PER_MS + 1);
    work(&bench, 1, 0, 50 * NS_PER_MS);
    work(&bench, 1, FIRST, 100 * NS_PER_MS);
    finish(&bench);
    assert_float_equal(bench.ms[1][MARKER_LOST], 50, 0.01);
    assert_int_equal(bench.recorder.lost_count, 50);
    assert_float_equal(bench.ms[1][FIRST], 200, 0.01);
}

TEST(throttled_time_goes_to_the_samples_around_it) {
    struct bench bench;
    start(&bench, false);
    for (int round = 0; round < 100; round++) {
        work(&bench, 1, round < 75 ? FIRST : SECOND, NS_PER_MS);
        ledger_throttle(bench.ledger, 0, true, bench.now_ns);
        work(&bench, 1, 0, 3 * NS_PER_MS);
        ledger_throttle(bench.ledger, 0, false, bench.now_ns);
    }
    finish(&bench);
    assert_float_equal(bench.ms[1][FIRST], 300, 4);
    assert_float_equal(bench.ms[1][SECOND], 100, 4);
    assert_float_equal(bench.ms[1][MARKER_KERNEL], 0, 0);
}

/* 100 ms of work with a silence in the middle, while the kernel counts `stolen_ns`. */
static void work_around_silence(struct bench *bench, uint64_t silence_ns, int64_t stolen_ns) {
    start(bench, false);
    bench->steal.read_ns = UINT64_MAX; /* the real counts are never read */
    vector_push(&bench->steal.cpus, (struct cpu_steal){NS_PER_S, .unclaimed_ns = stolen_ns});
    work(bench, 1, FIRST, 50 * NS_PER_MS);
    bench->now_ns += silence_ns;
    work(bench, 1, FIRST, 50 * NS_PER_MS);
    finish(bench);
}

TEST(a_stall_is_not_cpu_time) {
    struct bench bench;
    work_around_silence(&bench, 40400 * NS_PER_US, 40 * NS_PER_MS);
    assert_float_equal(total_ms(&bench, 1), 100, 0.01);
}

TEST(kernel_time_is_not_taken_for_a_stall) {
    struct bench bench;
    work_around_silence(&bench, 40 * NS_PER_MS, 40 * NS_PER_MS); /* it ends on the beat */
    assert_float_equal(bench.ms[1][MARKER_KERNEL], 40, 0.01);
    work_around_silence(&bench, 900400 * NS_PER_US, 0); /* the kernel does not confirm it */
    assert_float_equal(bench.ms[1][MARKER_KERNEL], 900, 10.5);
}

/* A counter whose period the kernel varies: many small samples must not outweigh few large ones. */
TEST(counter_samples_weigh_by_their_periods) {
    struct bench bench;
    start(&bench, true);
    ledger_run(bench.ledger, 0, 1, 1, bench.now_ns);
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < 10; i++) {
            bench.now_ns += INTERVAL_NS / 10;
            sample(&bench, 1, FIRST, CYCLES_PER_SAMPLE / 10);
        }
        bench.now_ns += 3 * INTERVAL_NS;
        sample(&bench, 1, SECOND, 3 * CYCLES_PER_SAMPLE);
        if (round % 50 == 49)
            ledger_settle(bench.ledger, bench.now_ns);
    }
    finish(&bench);
    assert_float_equal(bench.ms[1][FIRST], 200, 1);
    assert_float_equal(bench.ms[1][SECOND], 600, 1);
}

/* The same number of cycles takes twice as long at half the frequency. */
TEST(cycles_are_weighed_as_time) {
    struct bench bench;
    start(&bench, true);
    ledger_run(bench.ledger, 0, 1, 1, bench.now_ns);
    for (int i = 0; i < 1000; i++) {
        bench.now_ns += i < 500 ? INTERVAL_NS : 2 * INTERVAL_NS;
        sample(&bench, 1, i < 500 ? FIRST : SECOND, CYCLES_PER_SAMPLE);
    }
    finish(&bench);
    assert_float_equal(bench.ms[1][FIRST], 500, 8);
    assert_float_equal(bench.ms[1][SECOND], 1000, 8);
}

TEST(user_mode_cycles_leave_the_kernel_to_the_timer) {
    struct bench bench;
    start(&bench, false);
    ledger_run(bench.ledger, 0, 1, 1, bench.now_ns);
    for (int tick = 0; tick < 1200; tick++) {
        bench.now_ns += INTERVAL_NS;
        if (tick % 4 == 0)
            continue;
        if (tick % 4 != 3)
            sample(&bench, 1, FIRST, CYCLES_PER_SAMPLE);
        ledger_tick(bench.ledger, 0, 1, bench.now_ns, false);
    }
    finish(&bench);
    assert_float_equal(bench.ms[1][FIRST], 900, 1);
    assert_float_equal(bench.ms[1][MARKER_KERNEL], 300, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(silent_ticks_are_the_kernel),
        cmocka_unit_test(threads_that_share_a_timer_keep_their_own_time_and_kernel_time),
        cmocka_unit_test(a_short_thread_s_last_moments_have_their_own_row),
        cmocka_unit_test(lost_samples_are_not_the_kernel),
        cmocka_unit_test(throttled_time_goes_to_the_samples_around_it),
        cmocka_unit_test(a_stall_is_not_cpu_time),
        cmocka_unit_test(kernel_time_is_not_taken_for_a_stall),
        cmocka_unit_test(counter_samples_weigh_by_their_periods),
        cmocka_unit_test(cycles_are_weighed_as_time),
        cmocka_unit_test(user_mode_cycles_leave_the_kernel_to_the_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
