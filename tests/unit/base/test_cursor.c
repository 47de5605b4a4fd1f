#include "unit.h"

#include "base/buffer.h"
#include "base/cursor.h"

TEST(leb128_has_the_usual_bytes) {
    AUTO(buffer) struct buffer out = {0};
    buffer_append_uleb128(&out, 127);
    buffer_append_uleb128(&out, 128);
    buffer_append_uleb128(&out, 624485);
    buffer_append_sleb128(&out, -1);
    buffer_append_sleb128(&out, 64);
    buffer_append_sleb128(&out, -123456);
    assert_int_equal(out.size, 12);
    assert_memory_equal(out.data, "\x7f\x80\x01\xe5\x8e\x26\x7f\xc0\x00\xc0\xbb\x78", 12);
}

static void assert_round_trip(uint64_t value) {
    AUTO(buffer) struct buffer out = {0};
    buffer_append_uleb128(&out, value);
    buffer_append_sleb128(&out, (int64_t)value);
    for (size_t size = 0; size <= out.size; size++) {
        struct cursor cursor = cursor_over(bytes_of(out.data, size));
        uint64_t first = cursor_uleb128(&cursor), second = (uint64_t)cursor_sleb128(&cursor);
        assert_int_equal(cursor.failed, size < out.size);
        assert_int_equal(cursor_left(&cursor), 0);
        assert_true(cursor.failed || (first == value && second == value));
    }
}

TEST(leb128_round_trips_and_fails_when_cut) {
    uint64_t seed = 1;
    for (unsigned bit = 0; bit < 64; bit++) {
        uint64_t power = UINT64_C(1) << bit;
        const uint64_t values[] = {power, power - 1, random_next(&seed) >> bit};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            assert_round_trip(values[i]);
            assert_round_trip(-values[i]);
        }
    }
}

TEST(a_leb128_that_never_ends_fails) {
    uint8_t endless[32];
    struct cursor cursor =
        cursor_over(bytes_of(memset(endless, 0x80, sizeof endless), sizeof endless));
    assert_int_equal(cursor_uleb128(&cursor), 0);
    assert_true(cursor.failed);
}

TEST(a_read_past_the_end_fails_for_good) {
    struct cursor cursor = cursor_over(bytes_of("\x01\x02\x03", 3));
    assert_int_equal(cursor_u16(&cursor), 0x0201);
    assert_int_equal(cursor_u16(&cursor), 0);
    cursor_seek(&cursor, 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);

    cursor = cursor_over(bytes_of("ab\0cd", 5));
    assert_string_equal(cursor_string(&cursor), "ab");
    assert_string_equal(cursor_string(&cursor), "");
    assert_true(cursor.failed);

    assert_null(bytes_slice(bytes_of("abc", 3), 2, UINT64_MAX).data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leb128_has_the_usual_bytes),
        cmocka_unit_test(leb128_round_trips_and_fails_when_cut),
        cmocka_unit_test(a_leb128_that_never_ends_fails),
        cmocka_unit_test(a_read_past_the_end_fails_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
