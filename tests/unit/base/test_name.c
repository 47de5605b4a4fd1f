#include "unit.h"

#include "base/name.h"

#include <string.h>

static const char *const names[] = {"report", "report-output", "report-width", "result-dir"};

/* The name chosen, or the hint of the error. */
static void assert_answer(const char *typed, const char *expected) {
    size_t index = 0;
    AUTO(error) struct error *error = name_choose("name", typed, names, COUNT_OF(names), &index);
    assert_string_equal(error ? error->hint : names[index], expected);
}

TEST(each_word_may_be_cut_short) {
    assert_answer("report", "report");
    assert_answer("rep", "report");
    assert_answer("r-o", "report-output");
    assert_answer("report-out", "report-output");
    assert_answer("res", "result-dir");
    assert_false(name_abbreviates("", "report"));
    assert_false(name_abbreviates("report-", "report-output"));
    assert_false(name_abbreviates("reports", "report"));
}

TEST(a_mistake_gets_a_suggestion_or_the_list) {
    assert_answer("reprot", "did you mean 'report'?");
    assert_answer("Result-Dir", "did you mean 'result-dir'?");
    assert_answer("width", "did you mean 'report-width'?");
    assert_answer("zzz", "choose from: report, report-output, report-width, result-dir");
    size_t index;
    AUTO(error) struct error *error = name_choose("name", "report", names + 1, 3, &index);
    assert_string_equal(error->hint, "write one of: report-output, report-width");
}

TEST(a_huge_word_is_near_nothing) {
    static char huge[100000];
    memset(huge, 'r', sizeof huge - 1);
    assert_null(name_suggest(huge, names, COUNT_OF(names)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_word_may_be_cut_short),
        cmocka_unit_test(a_mistake_gets_a_suggestion_or_the_list),
        cmocka_unit_test(a_huge_word_is_near_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
