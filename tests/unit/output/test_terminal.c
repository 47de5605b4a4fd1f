#include "base/utf8.h"
#include "output/terminal.h"
#include "unit.h"

static void assert_escapes(const char *text, const char *expected) {
    AUTO(buffer) struct buffer escaped = {0};
    terminal_escape(text, &escaped);
    assert_string_equal(buffer_string(&escaped), expected);
}

TEST(controls_are_spelled_out) {
    assert_escapes("größe 計算 \\", "größe 計算 \\");
    assert_escapes("a\nb\tc\r\033[2J\177", "a\\nb\\tc\\x0d\\x1b[2J\\x7f");
    assert_escapes("\302\233 \342\200\250", "\\u009b \\u2028");
}

TEST(what_is_not_utf8_is_spelled_out) {
    assert_escapes("\377", "\\xff");
    assert_escapes("\350\250", "\\xe8\\xa8");                   /* cut */
    assert_escapes("\300\233", "\\xc0\\x9b");                   /* a long spelling of ESC */
    assert_escapes("\355\240\200", "\\xed\\xa0\\x80");          /* a surrogate */
    assert_escapes("\364\220\200\200", "\\xf4\\x90\\x80\\x80"); /* past the last character */
}

TEST(any_bytes_become_printable_and_stay_so) {
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char text[16] = "";
        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = (char)(1 + random_below(&seed, 255));
        AUTO(buffer) struct buffer escaped = {0};
        terminal_escape(text, &escaped);
        for (const char *rest = buffer_string(&escaped); *rest;) {
            uint32_t character;
            size_t size = utf8_decode(rest, &character);
            assert_true(size > 0 && character >= ' ' && (character < 0x7f || character >= 0xa0));
            rest += size;
        }
        assert_escapes(buffer_string(&escaped), buffer_string(&escaped));
    }
}

TEST(widths_are_in_cells) {
    assert_int_equal(terminal_width("a計e\314\201"), 4);
    assert_int_equal(terminal_head_size("a計算", 4), strlen("a計"));
    assert_int_equal(terminal_tail_size("計算a", 4), strlen("算a"));
    assert_int_equal(terminal_head_size("e\314\201x", 1), strlen("e\314\201"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_are_spelled_out),
        cmocka_unit_test(what_is_not_utf8_is_spelled_out),
        cmocka_unit_test(any_bytes_become_printable_and_stay_so),
        cmocka_unit_test(widths_are_in_cells),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
