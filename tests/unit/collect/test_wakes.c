#include "unit.h"

#include "collect/unhooked/wakes.h"

enum { WAKER = 41, WOKEN = 42 };

static const char format_text[] =
    "name: sched_waking\n"
    "ID: 321\n"
    "format:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
    "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
    "\n"
    "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
    "\tfield:pid_t pid;\toffset:24;\tsize:4;\tsigned:1;\n";

static pid_t decode(uint8_t flags, pid_t tid, size_t size) {
    struct wake_format format;
    assert_true(wake_format_parse(format_text, &format));
    assert_int_equal(format.tracepoint, 321);
    uint8_t raw[28] = {[2] = flags, [4] = WAKER, [24] = WOKEN};
    return wake_decode(&format, &(struct perf_record){.tid = tid, .sample.raw = {raw, size}});
}

TEST(only_a_thread_that_wakes_another_counts) {
    assert_int_equal(decode(0x01, WAKER, 28), WOKEN); /* interrupts are off, as ever there */
    assert_int_equal(decode(0x09, WAKER, 28), 0);     /* in an interrupt */
    assert_int_equal(decode(0x11, WAKER, 28), 0);     /* in a soft interrupt */
    assert_int_equal(decode(0x01, 7, 28), 0);         /* in an inner pid namespace */
    assert_int_equal(decode(0x01, WAKER, 27), 0);
}

TEST(another_format_is_refused) {
    struct wake_format format;
    assert_false(wake_format_parse("ID: 5\nformat:\n", &format));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_thread_that_wakes_another_counts),
        cmocka_unit_test(another_format_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
