#include "output/shorten.h"
#include "output/terminal.h"
#include "unit.h"

static void assert_shortens(const char *text, enum unit unit, size_t width, const char *expected) {
    AUTO(buffer) struct buffer shortened = {0};
    shorten(text, unit, width, "…", &shortened);
    assert_string_equal(buffer_string(&shortened), expected);
}

TEST(a_symbol_gives_up_what_tells_least_first) {
    const char *name = "app::Table<Key, std::vector<std::pair<int, int>>>::insert(int, long)";
    assert_shortens(name, UNIT_SYMBOL, strlen(name), name);
    assert_shortens(name, UNIT_SYMBOL, 62,
                    "app::Table<Key, std::vector<std::pair<…>>>::insert(int, long)");
    assert_shortens(name, UNIT_SYMBOL, 55, "app::Table<Key, std::vector<…>>::insert(int, long)");
    assert_shortens(name, UNIT_SYMBOL, 40, "app::Table<…>::insert(int, long)");
    assert_shortens(name, UNIT_SYMBOL, 25, "app::Table<…>::insert(…)");
    assert_shortens(name, UNIT_SYMBOL, 22, "…::Table<…>::insert(…)");
    assert_shortens(name, UNIT_SYMBOL, 15, "…::insert(…)");
    assert_shortens(name, UNIT_SYMBOL, 9, "insert(…)");
    assert_shortens(name, UNIT_SYMBOL, 5, "inse…");
}

TEST(not_every_bracket_holds_arguments) {
    assert_shortens("Out<char, traits>::operator<<", UNIT_SYMBOL, 20, "Out<…>::operator<<");
    assert_shortens("Ptr<Some, Thing>::operator->", UNIT_SYMBOL, 20, "Ptr<…>::operator->");
    assert_shortens("(anonymous namespace)::f(int, int, int)", UNIT_SYMBOL, 30,
                    "(anonymous namespace)::f(…)");
    assert_shortens("<Vec<u8, Global> as Drop>::drop", UNIT_SYMBOL, 25, "<Vec<…> as Drop>::drop");
}

TEST(paths_keep_their_end_and_other_text_its_start) {
    assert_shortens("/usr/lib/libc.so", UNIT_PATH, 9, "…/libc.so");
    assert_shortens("libstdc++.so.6.0.30", UNIT_TEXT, 13, "libstdc++.so…");
}

TEST(a_loop_keeps_its_line) {
    const char *name = "[Loop at line 7 in geometry::dot<double>]";
    assert_shortens(name, UNIT_SYMBOL, 30, "[Loop at line 7 in …::dot<…>]");
    assert_shortens(name, UNIT_SYMBOL, 16, "[Loop at line 7…");
}

TEST(anything_fits_any_width) {
    static const char *const pieces[] = {"<", ">", "(", ")", "::", "name", "計", "operator<", "->"};
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        AUTO(buffer) struct buffer text = {0};
        for (size_t count = random_below(&seed, 20); count > 0; count--)
            buffer_append_string(&text, pieces[random_below(&seed, COUNT_OF(pieces))]);
        size_t width = random_below(&seed, 30);
        AUTO(buffer) struct buffer shortened = {0};
        shorten(buffer_string(&text), UNIT_TEXT + round % 3, width, round % 2 ? "…" : "..",
                &shortened);
        assert_in_range(terminal_width(buffer_string(&shortened)), 0, width);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_symbol_gives_up_what_tells_least_first),
        cmocka_unit_test(not_every_bracket_holds_arguments),
        cmocka_unit_test(paths_keep_their_end_and_other_text_its_start),
        cmocka_unit_test(a_loop_keeps_its_line),
        cmocka_unit_test(anything_fits_any_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
