#include "unit.h"

#include "pmu/model/binding.h"

#include <math.h>

static const char text[] = "\xef\xbb\xbf# A comment\r\n"
                           "metric Mine = 2 * CPI\r\n"
                           "cpu base\r\n"
                           "  counters 4\r\n"
                           "  match part=1\r\n"
                           "event cycles = event=0x3c\n"
                           "event instructions = event=0xc0\n"
                           "  alias inst\n"
                           "let SMT = 0\n"
                           "let clocks = either(any, cycles) / 2 if SMT \\\n"
                           "             else cycles\n"
                           "metric CPI = clocks / INST\n"
                           "  advice Mend it.\n"
                           "metric Later\n"
                           "let loop = 1 + loop\n"
                           "cpu child\n"
                           "like base\n"
                           "let SMT = 1\n"
                           "metric CPI\n"
                           "  above 1\n";

static const char *const names[] = {"cycles", "instructions", "page-faults", "any"};
static const double counts[] = {600, 200, 7, 1000};

static bool find_event(void *count, const char *name, const struct model_entry *event,
                       size_t *out) {
    (void)event;
    for (*out = 0; *out < *(size_t *)count; ++*out)
        if (strcmp(names[*out], name) == 0)
            return true;
    return false;
}

struct outcome {
    double value;
    size_t event_count;
    char missing[32];
    bool is_endless;
};

/* With so many of the names as the events that there are. */
static struct outcome work_out(const char *model, const char *source, size_t count) {
    AUTO(catalogue) struct catalogue catalogue = {0};
    assert_null(catalogue_read(&catalogue, bytes_of_string(text), "text"));
    const struct formula *formula;
    assert_null(formula_parse(source, &catalogue.arena, &formula));
    struct supply supply = {catalogue_choose(&catalogue, model), NULL, find_event, &count};
    struct binding binding = binding_of(formula, &supply, &catalogue.arena);
    double inputs[COUNT_OF(names)] = {0};
    for (size_t i = 0; i < binding.event_count; i++)
        inputs[i] = counts[binding.events[i]];
    struct outcome outcome = {binding.formula ? formula_evaluate(binding.formula, inputs) : -1,
                              binding.event_count, .is_endless = binding.is_endless};
    snprintf(outcome.missing, sizeof outcome.missing, "%s", binding.missing ?: "");
    return outcome;
}

TEST(operators_bind_as_in_arithmetic) {
    static const struct {
        const char *source;
        double value;
    } cases[] = {
        {"1 + 2 * 3 - 4 / 8", 6.5},
        {"10 - 3 - 2", 5},
        {"-(1 + 2) * -2", 6},
        {"max(1, 3, 2) + min(5, .5e1, 4)", 7},
        {"1 if 2 > 3 else 4", 4},
        {"1 if cycles > 500 else 2 if 1 else 3", 1},
        {"page-faults - 1", 6},
        {"\"page-faults\"*2", 14},
        {"either(nothing, lacking, 9)", 9},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_float_equal(work_out("base", cases[i].source, 4).value, cases[i].value, 0);
    assert_true(isnan(work_out("base", "max(0, 1 / (cycles - 600))", 4).value));
}

TEST(a_formula_takes_the_events_that_there_are) {
    assert_float_equal(work_out("base", "CPI", 4).value, 3, 0);
    assert_float_equal(work_out("child", "CPI", 4).value, 2.5, 0);
    assert_float_equal(work_out("child", "Mine", 3).value, 3, 0);
    assert_int_equal(work_out("base", "either(page-faults + any, cycles / cycles)", 3).event_count,
                     1);
    assert_string_equal(work_out("child", "CPI", 1).missing, "INST");
    assert_string_equal(work_out("base", "Later", 4).missing, "Later");
    assert_true(work_out("base", "either(loop, 1)", 4).is_endless);
}

TEST(a_model_inherits_all_but_what_tells_the_other_apart) {
    AUTO(catalogue) struct catalogue catalogue = {0};
    assert_null(catalogue_read(&catalogue, bytes_of_string(text), "text"));
    const struct core_model *child = catalogue_choose(&catalogue, "CHILD");
    assert_string_equal(fact_value(child->facts, "counters"), "4");
    assert_null(fact_value(child->facts, "match"));
    assert_string_equal(fact_value(model_find(child, "cpi")->facts, "advice"), "Mend it.");
    assert_string_equal(model_find(child, "inst")->terms, "event=0xc0");
    assert_null(
        fact_value(model_find(catalogue_choose(&catalogue, "base"), "CPI")->facts, "above"));
}

TEST(a_mistake_is_named_with_its_line) {
    char deep[200] = "let a = ";
    memset(deep + strlen(deep), '(', 100);
    const char *const cases[][2] = {
        {"\nlet a = 1 + \\\n 2\nmetric b = (1",
         "f, line 4: expected ')' at the end of the formula"},
        {"metric a = 1 2", "f, line 1: expected an operator at '2'"},
        {"let a", "f, line 1: expected 'let NAME = ...'"},
        {"cpu a\nlike a", "f, line 2: no other cpu 'a' is defined before this line"},
        {"unit percent", "f, line 1: a line cannot start with 'unit' here"},
        {"cpu a; match model=1-", "f, line 1: 'model=1-' is not a match"},
        {"event a = event=1; counters 64",
         "f, line 1: expected counters such as 0-3, any or none, not '64'"},
        {"event a; needs pair, luck",
         "f, line 1: expected slots, lead, privilege, alone, pair or apart, not 'luck'"},
        {"metric a\nhelp One; two.\nabove 5%", "f, line 3: expected a number, not '5%'"},
        {deep, "f, line 1: the formula is more than 64 operations deep"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(catalogue) struct catalogue catalogue = {0};
        AUTO(error)
        struct error *error = catalogue_read(&catalogue, bytes_of_string(cases[i][0]), "f");
        assert_string_equal(error ? error->message : "", cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_arithmetic),
        cmocka_unit_test(a_formula_takes_the_events_that_there_are),
        cmocka_unit_test(a_model_inherits_all_but_what_tells_the_other_apart),
        cmocka_unit_test(a_mistake_is_named_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
