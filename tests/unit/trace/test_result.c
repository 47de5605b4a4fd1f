/* Naming and finding results. Each test runs in a new directory. */
#include "unit.h"

#include "base/file.h"
#include "base/memory.h"
#include "trace/result.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

static int enter_new_directory(void **state) {
    char *path = string_format("%s/attune-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    *state = path;
    return mkdtemp(path) ? chdir(path) : -1;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int kind __attribute__((unused)),
                        struct FTW *walk __attribute__((unused))) {
    return remove(path);
}

static int remove_directory(void **state) {
    AUTO(free) char *path = *state;
    return chdir("/") ?: nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void assert_creates(const char *pattern, const char *path) {
    AUTO(new_result) struct new_result result = {0};
    assert_ok(result_create(pattern, "hs", &result));
    assert_string_equal(result.path, path);
}

static void assert_not_created(const char *pattern) {
    struct new_result result;
    AUTO(error) struct error *error = result_create(pattern, "hs", &result);
    assert_true(error && error->hint);
}

TEST(numbers_count_on_from_the_highest) {
    assert_creates(RESULT_DEFAULT_PATTERN, "r000hs");
    assert_creates(RESULT_DEFAULT_PATTERN, "r001hs");
    assert_int_equal(mkdir("r999tr", 0700), 0);
    assert_creates(RESULT_DEFAULT_PATTERN, "r1000hs");
    assert_creates(RESULT_DEFAULT_PATTERN, "r1001hs");
}

TEST(patterns_expand_in_the_last_part_only) {
    assert_creates("out/spawn-r@@@{at}", "out/spawn-r000hs");
    assert_creates("r@@@@{at}_knl/", "r0000hs_knl");
    assert_creates("@@@/{at}/me@@host", "@@@/{at}/me@@host");
}

TEST(nothing_is_overwritten) {
    assert_int_equal(mkdir("empty", 0700), 0);
    assert_creates("empty", "empty");
    assert_not_created("empty");
    assert_not_created("empty/trace");
    assert_not_created("empty/trace/below");
    assert_not_created("");
    assert_int_equal(access("empty/trace", F_OK), 0);
}

TEST(a_result_is_private_and_locked_while_it_is_recorded) {
    struct new_result result;
    assert_ok(result_create("r", "hs", &result));
    assert_true(result_is_recording("r"));
    new_result_deinit(&result);
    assert_false(result_is_recording("r"));

    assert_ok(result_store_file("r", RESULT_SYMBOLS_FILE, bytes_of_string("older")));
    assert_ok(result_store_file("r", RESULT_SYMBOLS_FILE, bytes_of_string("new")));
    assert_int_equal(result_size_bytes("r"), strlen("new"));
    const char *const paths[] = {"r", "r/trace", "r/symbols"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;
        assert_int_equal(stat(paths[i], &status), 0);
        assert_int_equal(status.st_mode & 077, 0);
    }
}

TEST(discarding_removes_only_what_was_made) {
    assert_int_equal(mkdir("given", 0700), 0);
    const char *const names[] = {"given", "made"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO(new_result) struct new_result result = {0};
        assert_ok(result_create(names[i], "hs", &result));
        result_discard(&result);
    }
    assert_int_equal(rmdir("given"), 0);
    assert_int_equal(access("made", F_OK), -1);
}

TEST(a_result_is_found_by_any_of_its_names) {
    assert_creates("r", "r");
    const char *const names[] = {"r", "r//", "r/trace", "r/r.vtune", "r/r.amplxe"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO(free) char *path = NULL;
        assert_ok(result_locate(names[i], &path));
        assert_string_equal(path, "r");
    }
    char *path;
    AUTO(error) struct error *error = result_locate(".", &path);
    assert_true(error && strstr(error->message, "is not a result"));
}

static void assert_newest_after_dating(const char *trace, time_t time_s, const char *expected) {
    assert_int_equal(utimensat(AT_FDCWD, trace, (struct timespec[]){{time_s}, {time_s}}, 0), 0);
    AUTO(free) char *path = NULL;
    assert_ok(result_find_newest(".", &path));
    assert_string_equal(path, expected);
}

TEST(the_newest_goes_by_time_and_then_by_number) {
    assert_creates("r9", "r9");
    assert_creates("r10", "r10");
    assert_int_equal(mkdir("r11", 0700), 0);
    assert_newest_after_dating("r10/trace", 1000, "r9");
    assert_newest_after_dating("r9/trace", 1000, "r10");
}

#define IN_NEW_DIRECTORY(test)                                                                     \
    cmocka_unit_test_setup_teardown(test, enter_new_directory, remove_directory)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_NEW_DIRECTORY(numbers_count_on_from_the_highest),
        IN_NEW_DIRECTORY(patterns_expand_in_the_last_part_only),
        IN_NEW_DIRECTORY(nothing_is_overwritten),
        IN_NEW_DIRECTORY(a_result_is_private_and_locked_while_it_is_recorded),
        IN_NEW_DIRECTORY(discarding_removes_only_what_was_made),
        IN_NEW_DIRECTORY(a_result_is_found_by_any_of_its_names),
        IN_NEW_DIRECTORY(the_newest_goes_by_time_and_then_by_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
