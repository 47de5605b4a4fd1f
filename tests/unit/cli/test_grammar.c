/* Command lines against what they should mean, with Attune's own actions and options. */
#include "unit.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "cli/grammar.h"

/* "ACTION OPERAND OPTION=VALUE... -- TARGET", or "error: MESSAGE; HINT". */
static char *parse(const char *line) {
    AUTO(free) char *copy = string_copy(line);
    AUTO(vector) VECTOR(char *) words = {0};
    for (char *word = strtok(copy, " "); word; word = strtok(NULL, " "))
        vector_push(&words, word);
    vector_push(&words, NULL);

    AUTO(request) struct request request = {0};
    AUTO(error) struct error *error = grammar_parse(actions, words.items, &request);
    if (error) {
        assert_int_equal(error->kind, ERROR_USAGE);
        assert_non_null(error->hint);
        return string_format("error: %s; %s", error->message, error->hint);
    }
    struct buffer text = {0};
    buffer_printf(&text, "%s %s", request.action->name, request.operand ?: "-");
    vector_each (setting, &request.settings)
        buffer_printf(&text, " %s=%s", setting->option->name, setting->value);
    for (char *const *word = request.target_argv; word && *word; word++)
        buffer_printf(&text, word == request.target_argv ? " -- %s" : " %s", *word);
    return buffer_take_string(&text);
}

static void assert_means(const char *line, const char *expected) {
    AUTO(free) char *meaning = parse(line);
    assert_string_equal(meaning, expected);
}

static void assert_refused(const char *line, const char *reason) {
    AUTO(free) char *meaning = parse(line);
    if (strncmp(meaning, "error: ", strlen("error: ")) != 0 || !strstr(meaning, reason))
        fail_msg("%s: %s", line, meaning);
}

TEST(one_request_has_many_spellings) {
    static const char *const lines[] = {
        "collect hotspots -result-dir D -- ./app -r x",
        "-collect hotspots -r D ./app -r x",
        "--collect=hotspots --result-dir=D -- ./app -r x",
        "-c hotspot -res-d D ./app -r x",
        "-r D -coll hot ./app -r x",
        "--r=D collect advanced-hotspots ./app -r x",
        "collect -result D lightweight-hotspots ./app -r x",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_means(lines[i], "collect hotspots result-dir=D -- ./app -r x");
}

TEST(the_target_keeps_its_own_words) {
    assert_means("collect -- hotspots", "collect - -- hotspots");
    assert_means("collect ./app hotspots", "collect - -- ./app hotspots");
    assert_means("collect hotspots ls -help -- x", "collect hotspots -- ls -help -- x");
    assert_means("collect -- -odd --", "collect - -- -odd --");
    assert_means("collect hotspots --", "collect hotspots");
}

TEST(a_value_is_never_taken_for_anything_else) {
    assert_means("-r collect report", "report - result-dir=collect");
    assert_means("-r -report collect", "collect - result-dir=-report");
    assert_means("collect -run-pass-thru --no-altstack -k=a=b",
                 "collect - run-pass-thru=--no-altstack knob=a=b");
    assert_refused("collect -r -- ./app", "-result-dir needs a value");
    assert_refused("collect -r", "-result-dir needs a value");
}

TEST(switches_turn_on_and_off) {
    assert_means(
        "-q collect -no-summary --no-fol-ch -summary=off -no-sum=false",
        "collect - quiet=true summary=false follow-child=false summary=false summary=true");
    assert_refused("collect -summary=perhaps", "is a switch");
    assert_refused("collect -no-result-dir x", "there is no option");
}

TEST(choices_are_checked_and_expanded) {
    assert_means("collect -call-stack-mode u-o", "collect - call-stack-mode=user-only");
    assert_refused("collect -call-stack-mode user", "ambiguous");
    assert_refused("collect -inline-mode=maybe", "choose from: on, off");
    assert_means("collect ? -inline-mode=?", "collect - help=true help=true");
}

TEST(letters_differ_by_case) {
    assert_means("-R top-down -r D -report-out F", "report top-down result-dir=D report-output=F");
}

TEST(mistakes_are_named) {
    assert_refused("colect hotspots", "did you mean 'collect'?");
    assert_refused("-colect hotspots", "did you mean -collect?");
    assert_refused("collect hotpsots -- ./app", "did you mean 'hotspots'?");
    assert_refused("collect python3 x.py", "-- python3");
    assert_refused("collect -reslut-dir D", "did you mean -result-dir?");
    assert_refused("collect -no-sumary", "did you mean -no-summary?");
    assert_refused("-format csv collect", "-format is not an option of collect");
    assert_refused("collect -p 7", "for perf's -p, write -target-pid");
    assert_refused("collect hotspots -o out ./app", "-o is not an option of collect");
    assert_refused("collect hotspots -C 0-1 ./app", "-cpu-mask");
    assert_refused("report -knob a=b", "-knob is not an option of report");
    assert_refused("-collect hotspots -report summary", "two actions");
    assert_refused("-report summary -report hotspots", "two actions");
    assert_refused("report hotspots r000hs", "-r DIR");
    assert_refused("report -- ./app", "runs no program");
    assert_refused("export", "needs a FORMAT");
    assert_refused("-r D", "no action");
    assert_refused("./app", "attune collect -- ./app");
}

TEST(what_attune_lacks_is_never_ignored) {
    assert_refused("collect fpga-interaction ./app", "has no fpga-interaction analysis");
}

TEST(any_words_give_a_request_or_a_usage_error) {
    static const char *const words[] = {
        "collect", "-R",  "export", "hotspots", "-r", "--",  "-",    "---", "=",  "-=",
        "-no-",    "-no", "-q=",    "?",        "-k", "./a", "-c=h", "--=", "-s", "\xff",
    };
    for (uint64_t round = 0, seed = 1; round < 1000; round++) {
        AUTO(buffer) struct buffer line = {0};
        for (uint64_t count = random_below(&seed, 6); count > 0; count--)
            buffer_printf(&line, "%s ", words[random_below(&seed, COUNT_OF(words))]);
        free(parse(buffer_string(&line)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_request_has_many_spellings),
        cmocka_unit_test(the_target_keeps_its_own_words),
        cmocka_unit_test(a_value_is_never_taken_for_anything_else),
        cmocka_unit_test(switches_turn_on_and_off),
        cmocka_unit_test(choices_are_checked_and_expanded),
        cmocka_unit_test(letters_differ_by_case),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(what_attune_lacks_is_never_ignored),
        cmocka_unit_test(any_words_give_a_request_or_a_usage_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
