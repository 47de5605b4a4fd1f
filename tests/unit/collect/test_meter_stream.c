#include "unit.h"

#include "meter/meter.h"

#define MS UINT64_C(1000000)

static struct meter_message last;
static uint64_t sent_count;
static int64_t worst_error_ns;

/* A sample's first level is its middle on the host's clock, so that a mean of them is too. */
void meter_send(const struct meter_message *message) {
    uint64_t middle_ns = (message->begin_ns + message->end_ns) / 2;
    worst_error_ns = MAX(worst_error_ns, llabs((int64_t)middle_ns - (int64_t)message->levels[0]));
    last = *message;
    sent_count++;
}

/* Samples of a millisecond, read in twenties, and for a while three seconds late. */
static void play(uint64_t sample_count, uint64_t wrap_ns) {
    struct stream stream = {0};
    uint64_t read_ns = 0;
    sent_count = worst_error_ns = 0;
    for (uint64_t first = 0; first < sample_count; first += 20) {
        struct meter_message samples[20];
        for (uint64_t i = 0; i < 20; i++) {
            uint64_t begin_ns = (first + i + 7) * MS % wrap_ns;
            samples[i] = (struct meter_message){.begin_ns = begin_ns,
                                                .end_ns = begin_ns + MS,
                                                .levels = {((double)(first + i) + 5000.5) * MS}};
        }
        read_ns = MAX(read_ns, (first + 5020 + (first == 1000 ? 3000 : 0)) * MS + MS / 4);
        stream_send(&stream, samples, 20, read_ns);
    }
}

TEST(late_reads_and_a_clock_that_wraps_move_no_sample) {
    play(20000, 6000 * MS);
    assert_in_range(worst_error_ns, 0, MS);
    assert_in_range(sent_count, 20000 - 3 * 20, 20000);
}

TEST(a_long_run_has_means_of_ten_samples) {
    play(40000, UINT64_MAX);
    assert_in_range(worst_error_ns, 0, MS);
    assert_int_equal(sent_count, 30000 + 1000);
    assert_in_range(last.end_ns - last.begin_ns, 10 * MS - 1000, 10 * MS + 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_reads_and_a_clock_that_wraps_move_no_sample),
        cmocka_unit_test(a_long_run_has_means_of_ten_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
