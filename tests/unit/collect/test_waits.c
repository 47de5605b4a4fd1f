/* The joining of waits, fed by hand and by a seeded model of threads. */
#include "unit.h"

#include "base/clock.h"
#include "collect/waits/objects.h"
#include "collect/waits/outlet.h"
#include "collect/waits/waits.h"
#include "trace/reader.h"

#define ORIGIN_NS NS_PER_S
#define AT(ms) (ORIGIN_NS + (uint64_t)((ms) * (double)NS_PER_MS))
enum { PID = 100, THREADS = 40 };

/* Stacks 1 to 4 are the markers of those numbers. */
enum { UNSAMPLED = MARKER_UNSAMPLED, HERE, THERE, YONDER, STACKS };

struct bench {
    struct recorder recorder;
    struct tasks tasks;
    struct waits *waits;
    struct process *process;
    VECTOR(struct record_wait) written;
    uint64_t cpu_ns[THREADS + 1];
    size_t object_count, checked;
};

static struct waits *start(struct bench *bench, int thread_count) {
    *bench = (struct bench){0};
    recorder_init(&bench->recorder, -1, "");
    bench->recorder.origin_ns = ORIGIN_NS;
    for (uint32_t stack = 1; stack < STACKS; stack++)
        recorder_push_frame(&bench->recorder, 0, 0, stack);
    bench->tasks = (struct tasks){.recorder = &bench->recorder, .is_offline = true};
    for (int i = 0; i < thread_count; i++)
        bench->process = tasks_find(&bench->tasks, PID, PID + i, ORIGIN_NS)->process;
    return bench->waits = waits_new(&bench->recorder, &bench->tasks);
}

static struct waits *start_running(struct bench *bench, int thread_count) {
    start(bench, thread_count);
    for (int thread = 1; thread <= thread_count; thread++)
        waits_switch_in(bench->waits, thread, ORIGIN_NS);
    return bench->waits;
}

static uint32_t find_at(struct waits *waits, const struct process *process, enum sync_kind kind,
                        uint64_t address, uint32_t stack) {
    return waits_find_object(
        waits, process,
        (struct record_sync_object){.address = address, .kind = kind, .stack = stack});
}

static uint32_t object(struct bench *bench, enum sync_kind kind) {
    return find_at(bench->waits, bench->process, kind, 0x1000 + kind, HERE);
}

static void block(struct waits *waits, uint32_t thread, double from_ms, double to_ms) {
    waits_switch_out(waits, thread, AT(from_ms), false, 0, 0);
    waits_switch_in(waits, thread, AT(to_ms));
}

static void finish(struct bench *bench, double ms) {
    waits_end(bench->waits, AT(ms));
    waits_free(bench->waits);
    tasks_deinit(&bench->tasks);
    AUTO(buffer) struct buffer file = {0};
    trace_writer_flush(bench->recorder.writer, &file);
    recorder_deinit(&bench->recorder);
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    assert_ok(trace_reader_new(buffer_bytes(&file), "", TRACE_EVERYTHING, &reader));
    for (struct record record; trace_reader_next(reader, &record);) {
        if (record.kind == RECORD_WAIT)
            vector_push(&bench->written, record.wait);
        else if (record.kind == RECORD_SAMPLE)
            bench->cpu_ns[record.sample.thread] += record.sample.weight_ns;
        else if (record.kind == RECORD_SYNC_OBJECT)
            bench->object_count = MAX(bench->object_count, record.sync_object.id);
    }
}

/* Checks the next wait that was written, which lasted between those milliseconds. */
#define EXPECT(bench, from_ms, to_ms, ...)                                                         \
    expect(bench, from_ms, to_ms, (struct record_wait){__VA_ARGS__})

static void expect(struct bench *bench, double from_ms, double to_ms, struct record_wait wanted) {
    assert_true(bench->checked < bench->written.count);
    struct record_wait wait = bench->written.items[bench->checked++];
    assert_int_equal(wait.end_ns, AT(to_ms) - ORIGIN_NS);
    assert_int_equal(wait.duration_ns, wanted.duration_ns ?: AT(to_ms) - AT(from_ms));
    assert_int_equal(wait.span_ns, wanted.duration_ns ? AT(to_ms) - AT(from_ms) : 0);
    assert_int_equal(wait.thread, wanted.thread ?: 1);
    assert_int_equal(wait.state, wanted.state);
    assert_int_equal(wait.stack, wanted.stack ?: HERE);
    assert_int_equal(wait.sync_object, wanted.sync_object);
    assert_int_equal(wait.count, wanted.count);
    assert_int_equal(wait.blocker_thread, wanted.blocker_thread);
    assert_int_equal(wait.blocker_stack, wanted.blocker_stack);
    assert_int_equal(wait.ready_ns, wanted.ready_ns);
    assert_int_equal(wait.flags, wanted.flags);
}

static void expect_no_more(struct bench *bench) {
    assert_int_equal(bench->checked, bench->written.count);
    vector_deinit(&bench->written);
}

TEST(a_lock_s_wait_is_split_among_its_holders_whichever_source_comes_first) {
    struct bench bench;
    struct waits *waits = start_running(&bench, 3);
    uint32_t lock = object(&bench, SYNC_MUTEX);
    block(waits, 1, 11, 32);
    waits_release(waits, 3, AT(30), lock, YONDER);
    waits_enter(waits, 1, AT(10), lock, HERE);
    waits_leave(waits, 1, AT(33), 0, false);
    waits_release(waits, 2, AT(20), lock, THERE);
    finish(&bench, 40);
    EXPECT(&bench, 10, 11, .state = WAIT_SPINNING, .sync_object = lock, .blocker_thread = 2,
           .blocker_stack = THERE);
    EXPECT(&bench, 11, 20, .sync_object = lock, .count = 1, .blocker_thread = 2,
           .blocker_stack = THERE);
    EXPECT(&bench, 20, 32, .sync_object = lock, .blocker_thread = 3, .blocker_stack = YONDER,
           .ready_ns = 2 * NS_PER_MS);
    EXPECT(&bench, 32, 33, .state = WAIT_SPINNING, .sync_object = lock, .blocker_thread = 3,
           .blocker_stack = YONDER, .ready_ns = NS_PER_MS);
    expect_no_more(&bench);
}

TEST(a_condition_goes_to_the_signal_that_woke_it_and_a_timeout_to_none) {
    struct bench bench;
    struct waits *waits = start_running(&bench, 3);
    uint32_t condition = object(&bench, SYNC_CONDITION);
    for (int at = 0; at <= 20; at += 20) {
        waits_enter(waits, 1, AT(at + 1), condition, HERE);
        block(waits, 1, at + 2, at + 10);
        waits_release(waits, 3, AT(at + 5), condition, YONDER);
        waits_release(waits, 2, AT(at + 9), condition, THERE);
        waits_release(waits, 3, AT(at + 11), condition, YONDER);
        waits_leave(waits, 1, AT(at + 12), 0, at > 0);
    }
    finish(&bench, 40);
    EXPECT(&bench, 2, 10, .sync_object = condition, .count = 1, .blocker_thread = 2,
           .blocker_stack = THERE, .ready_ns = NS_PER_MS);
    EXPECT(&bench, 22, 30, .sync_object = condition, .count = 1, .flags = WAIT_WAS_CANCELLED);
    expect_no_more(&bench);
}

TEST(a_barrier_goes_to_the_last_to_arrive_though_another_is_back_for_the_next_round) {
    struct bench bench;
    struct waits *waits = start_running(&bench, 3);
    uint32_t barrier = object(&bench, SYNC_BARRIER);
    waits_enter(waits, 1, AT(1), barrier, HERE);
    block(waits, 1, 1, 15);
    waits_leave(waits, 1, AT(15), 0, false);
    waits_enter(waits, 2, AT(10), barrier, THERE);
    waits_leave(waits, 2, AT(10), 0, false);
    waits_enter(waits, 3, AT(12), barrier, YONDER);
    finish(&bench, 20);
    EXPECT(&bench, 1, 15, .sync_object = barrier, .count = 1, .blocker_thread = 2,
           .blocker_stack = THERE, .ready_ns = 5 * NS_PER_MS);
    EXPECT(&bench, 12, 20, .thread = 3, .state = WAIT_SPINNING, .stack = YONDER,
           .sync_object = barrier, .count = 1);
    expect_no_more(&bench);
}

TEST(a_join_goes_to_the_thread_that_ended_and_the_outermost_call_counts) {
    struct bench bench;
    struct waits *waits = start_running(&bench, 2);
    uint32_t end = object(&bench, SYNC_THREAD);
    waits_enter(waits, 1, AT(1), end, HERE);
    waits_enter(waits, 1, AT(2), object(&bench, SYNC_MUTEX), THERE);
    block(waits, 1, 3, 10);
    waits_end_thread(waits, 2, AT(9));
    waits_leave(waits, 1, AT(11), 0, false);
    waits_leave(waits, 1, AT(12), 0, false);
    finish(&bench, 20);
    EXPECT(&bench, 3, 10, .sync_object = end, .count = 1, .blocker_thread = 2,
           .ready_ns = NS_PER_MS);
    expect_no_more(&bench);
}

TEST(what_passes_no_hook_is_named_by_samples_glimpses_and_wake_ups_or_else_marked) {
    struct bench bench;
    struct waits *waits = start_running(&bench, 2);
    uint32_t pipe = object(&bench, SYNC_PIPE);
    waits_sample(waits, 1, AT(1), THERE);
    waits_switch_out(waits, 1, AT(2), true, 0, 0);
    waits_switch_in(waits, 1, AT(4));
    block(waits, 1, 5, 7);
    block(waits, 1, 8, 10);
    waits_glimpse(waits, 1, AT(8.5), pipe, HERE);
    waits_wake(waits, 1, AT(9), 2, YONDER);
    block(waits, 1, 11, 13);
    block(waits, 1, 14, 14.125);
    waits_steal(waits, 1, AT(19), 3 * NS_PER_MS);
    finish(&bench, 20);
    EXPECT(&bench, 2, 4, .state = WAIT_PREEMPTED, .stack = THERE, .count = 1);
    EXPECT(&bench, 5, 7, .stack = UNSAMPLED, .count = 1);
    EXPECT(&bench, 8, 10, .sync_object = pipe, .count = 1, .blocker_thread = 2,
           .blocker_stack = YONDER, .ready_ns = NS_PER_MS, .flags = WAIT_IS_SAMPLED);
    EXPECT(&bench, 11, 13, .sync_object = pipe, .count = 1, .flags = WAIT_IS_SAMPLED);
    EXPECT(&bench, 14, 14.125, .stack = UNSAMPLED, .count = 1);
    EXPECT(&bench, 16, 19, .state = WAIT_OFF_CPU, .stack = THERE);
    expect_no_more(&bench);
}

TEST(a_long_wait_comes_in_parts_and_leaves_out_pauses) {
    struct bench bench;
    struct waits *waits = start_running(&bench, 1);
    uint32_t lock = object(&bench, SYNC_MUTEX);
    pauses_request(&bench.recorder.pauses, AT(400), true);
    pauses_request(&bench.recorder.pauses, AT(450), false);
    waits_enter(waits, 1, AT(10), lock, HERE);
    waits_switch_out(waits, 1, AT(10), false, 0, 0);
    waits_settle(waits, AT(100));
    waits_settle(waits, AT(300));
    finish(&bench, 500);
    EXPECT(&bench, 10, 300, .sync_object = lock, .count = 1, .flags = WAIT_AWAITS_BLAME);
    EXPECT(&bench, 300, 400, .sync_object = lock);
    EXPECT(&bench, 450, 500, .sync_object = lock);
    expect_no_more(&bench);
}

TEST(without_switches_waits_are_what_the_cpu_clock_leaves) {
    struct bench bench;
    struct waits *waits = start(&bench, 1);
    uint32_t lock = object(&bench, SYNC_MUTEX), pipe = object(&bench, SYNC_PIPE);
    waits_enter(waits, 1, AT(2), lock, HERE);
    waits_leave(waits, 1, AT(12), NS_PER_MS, false);
    waits_charge(waits, 1, AT(16), 4 * NS_PER_MS);
    waits_sample(waits, 1, AT(16), THERE);
    waits_glimpse(waits, 1, AT(20), pipe, HERE);
    waits_charge(waits, 1, AT(30), 4 * NS_PER_MS);
    finish(&bench, 30);
    EXPECT(&bench, 2, 3, .state = WAIT_SPINNING, .sync_object = lock);
    EXPECT(&bench, 3, 12, .sync_object = lock, .count = 1);
    EXPECT(&bench, 0, 16, .state = WAIT_OFF_CPU, .stack = THERE, .duration_ns = 3 * NS_PER_MS);
    EXPECT(&bench, 16, 26, .sync_object = pipe, .count = 1, .flags = WAIT_IS_SAMPLED);
    expect_no_more(&bench);
}

static uint64_t total_ns(const struct bench *bench, uint32_t thread) {
    uint64_t total = 0;
    vector_each (wait, &bench->written)
        total += wait->thread == thread && wait->state != WAIT_SPINNING ? wait->duration_ns : 0;
    return total;
}

TEST(a_flood_is_merged_with_exact_totals_and_its_switches_are_cpu_time) {
    enum { ROUNDS = 2 * WAIT_BUDGET_AT_START, PERIOD_NS = 10000, RUN_NS = 3000, COST_NS = 2000 };
    struct bench bench;
    struct waits *waits = start(&bench, 1);
    for (uint64_t i = 0; i < ROUNDS; i++) {
        uint64_t now_ns = ORIGIN_NS + i * PERIOD_NS;
        if (i % 500 == 0)
            waits_read_clock(waits, 1, now_ns, 1 + i * (RUN_NS + COST_NS));
        waits_switch_in(waits, 1, now_ns);
        waits_switch_out(waits, 1, now_ns + RUN_NS, false, 0, 0);
        waits_advance(waits, now_ns);
    }
    finish(&bench, (double)ROUNDS * PERIOD_NS / NS_PER_MS);
    uint64_t count = 0;
    vector_each (wait, &bench.written)
        count += wait->count;
    assert_int_equal(count, ROUNDS);
    assert_int_equal(total_ns(&bench, 1) + bench.cpu_ns[1],
                     (uint64_t)ROUNDS * (PERIOD_NS - RUN_NS));
    assert_in_range(bench.cpu_ns[1], (ROUNDS - 500) * COST_NS, ROUNDS * COST_NS);
    assert_in_range(bench.written.count, WAIT_BUDGET_AT_START, WAIT_BUDGET_AT_START * 21 / 20);
    vector_deinit(&bench.written);
}

TEST(a_crowd_s_wait_is_shared_by_how_long_each_held_the_lock) {
    struct bench bench;
    struct waits *waits = start_running(&bench, THREADS);
    uint32_t lock = object(&bench, SYNC_MUTEX);
    for (uint32_t thread = 3; thread <= THREADS; thread++) {
        waits_enter(waits, thread, AT(0), lock, HERE);
        waits_switch_out(waits, thread, AT(0), false, 0, 0);
    }
    uint64_t seed = 1, blamed_ns[STACKS] = {0};
    for (uint64_t now_ns = ORIGIN_NS; now_ns < AT(400);) {
        waits_release(waits, 1, now_ns += random_below(&seed, 3000), lock, THERE);
        waits_release(waits, 2, now_ns += random_below(&seed, 1000), lock, YONDER);
    }
    finish(&bench, 400);
    vector_each (wait, &bench.written)
        blamed_ns[wait->blocker_stack] += wait->duration_ns;
    assert_float_equal((double)blamed_ns[THERE] / (THREADS - 2) / NS_PER_MS, 300, 15);
    assert_float_equal((double)blamed_ns[YONDER] / (THREADS - 2) / NS_PER_MS, 100, 15);
    vector_deinit(&bench.written);
}

TEST(objects_are_told_apart_until_there_are_too_many) {
    struct bench bench;
    struct waits *waits = start(&bench, 1);
    const struct process *process = bench.process;
    uint32_t word = find_at(waits, process, SYNC_FUTEX, 8, HERE);
    assert_int_equal(find_at(waits, process, SYNC_MUTEX, 8, THERE), word);
    assert_int_equal(find_at(waits, process, SYNC_FUTEX, 8, HERE), word);
    assert_int_equal(find_at(waits, process, SYNC_CONDITION, 8, HERE), word + 1);
    waits_forget_object(waits, process, 8);
    assert_int_equal(find_at(waits, process, SYNC_CONDITION, 8, HERE), word + 2);
    for (uint64_t i = 2; i < UINT64_C(10) * SYNC_OBJECTS_APART; i++)
        find_at(waits, process, SYNC_MUTEX, 8 * i, HERE + i % 2);
    finish(&bench, 0);
    assert_int_equal(bench.object_count, SYNC_OBJECTS_APART + 2);
}

/* One thread's life at random. Returns its CPU time. */
static uint64_t live(struct bench *bench, uint32_t thread, bool has_switches, uint64_t end_ns,
                     uint64_t *seed) {
    struct waits *waits = bench->waits;
    uint64_t ran_ns = 0, charged_ns = 0, entered_ns = 0;
    bool is_in_call = false;
    for (uint64_t now_ns = ORIGIN_NS; now_ns < end_ns;) {
        uint64_t step_ns = 1 + random_below(seed, 1000 << random_below(seed, 12));
        step_ns = MIN(step_ns, end_ns - now_ns);
        uint32_t some = object(bench, random_below(seed, SYNC_KIND_COUNT));
        uint64_t choice = random_below(seed, 6);
        if (choice == 0 && (is_in_call = !is_in_call)) {
            waits_enter(waits, thread, now_ns, some, HERE);
            entered_ns = ran_ns;
        } else if (choice == 0) {
            waits_leave(waits, thread, now_ns, ran_ns - entered_ns, random_below(seed, 4) == 0);
        } else if (choice == 1) {
            waits_release(waits, thread, now_ns, some, THERE);
        } else if (choice <= 3) {
            step_ns = random_below(seed, 300) ? step_ns : MIN(500 * NS_PER_MS, end_ns - now_ns);
            if (has_switches)
                waits_switch_out(waits, thread, now_ns, choice == 2, 0, 0);
            if (choice == 3 && random_below(seed, 2))
                waits_glimpse(waits, thread, now_ns + step_ns / 2, some, YONDER);
            now_ns += step_ns;
            if (has_switches)
                waits_switch_in(waits, thread, now_ns);
        } else {
            now_ns += step_ns;
            ran_ns += step_ns;
        }
        if (!has_switches && ran_ns - charged_ns >= NS_PER_MS) {
            waits_charge(waits, thread, now_ns, ran_ns - charged_ns);
            waits_sample(waits, thread, now_ns, THERE);
            charged_ns = ran_ns;
        }
    }
    if (is_in_call)
        waits_leave(waits, thread, end_ns, ran_ns - entered_ns, false);
    if (!has_switches)
        waits_charge(waits, thread, end_ns, ran_ns - charged_ns);
    waits_end_thread(waits, thread, end_ns);
    return ran_ns;
}

TEST(every_thread_s_states_add_up_to_its_life) {
    enum { COUNT = 4, LIFE_MS = 3000 };
    for (uint64_t round = 0; round < 16; round++) {
        struct bench bench;
        bool has_switches = round % 2;
        uint64_t seed = round, ran_ns[COUNT + 1], written_to_ns[COUNT + 1] = {0};
        (has_switches ? start_running : start)(&bench, COUNT);
        for (uint32_t thread = 1; thread <= COUNT; thread++)
            ran_ns[thread] = live(&bench, thread, has_switches, AT(LIFE_MS), &seed);
        for (int ms = 0; ms < LIFE_MS; ms += 250)
            waits_settle(bench.waits, AT(ms));
        finish(&bench, LIFE_MS + 1);
        /* Without switches, a wait may be written before the CPU time in it is known. */
        for (uint32_t thread = 1; thread <= COUNT; thread++)
            assert_in_range(ran_ns[thread] + total_ns(&bench, thread), LIFE_MS * NS_PER_MS,
                            (LIFE_MS + (has_switches ? 0 : 3)) * NS_PER_MS);
        vector_each (wait, &bench.written) {
            assert_true(wait->ready_ns <= wait->duration_ns);
            assert_int_not_equal(wait->blocker_thread, wait->thread);
            if (wait->span_ns || (wait->state == WAIT_OFF_CPU && !wait->sync_object))
                continue;
            assert_true(wait->end_ns - wait->duration_ns >= written_to_ns[wait->thread]);
            written_to_ns[wait->thread] = wait->end_ns;
        }
        vector_deinit(&bench.written);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_s_wait_is_split_among_its_holders_whichever_source_comes_first),
        cmocka_unit_test(a_condition_goes_to_the_signal_that_woke_it_and_a_timeout_to_none),
        cmocka_unit_test(
            a_barrier_goes_to_the_last_to_arrive_though_another_is_back_for_the_next_round),
        cmocka_unit_test(a_join_goes_to_the_thread_that_ended_and_the_outermost_call_counts),
        cmocka_unit_test(
            what_passes_no_hook_is_named_by_samples_glimpses_and_wake_ups_or_else_marked),
        cmocka_unit_test(a_long_wait_comes_in_parts_and_leaves_out_pauses),
        cmocka_unit_test(without_switches_waits_are_what_the_cpu_clock_leaves),
        cmocka_unit_test(a_flood_is_merged_with_exact_totals_and_its_switches_are_cpu_time),
        cmocka_unit_test(a_crowd_s_wait_is_shared_by_how_long_each_held_the_lock),
        cmocka_unit_test(objects_are_told_apart_until_there_are_too_many),
        cmocka_unit_test(every_thread_s_states_add_up_to_its_life),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
