#include "unit.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/process/code_history.h"
#include "runtime/jit/formats.h"

static void release(void *count, struct code_entry *entry) {
    --*(int *)count;
    free(entry);
}

static struct code_entry *load(struct code_history *history, uint64_t address, uint64_t size,
                               uint64_t clock_ns) {
    struct code_entry *entry = NEW(struct code_entry);
    *entry = (struct code_entry){address, size, clock_ns};
    ++*(int *)history->context;
    return code_history_add(history, entry) ? entry : NULL;
}

TEST(later_code_unloads_all_that_it_overlaps_in_any_order_of_reports) {
    int count = 0;
    struct code_history history = {release, &count};
    struct code_entry *later = load(&history, 0x2000, 0x10, 20);
    struct code_entry *earlier = load(&history, 0x1000, 0x1008, 10);
    assert_null(code_history_find(&history, 0x1000, 9));
    assert_ptr_equal(code_history_find(&history, 0x2000, 19), earlier);
    assert_ptr_equal(code_history_find(&history, 0x2000, 20), later);
    assert_null(code_history_find(&history, 0x1000, 20));
    assert_null(load(&history, UINT64_MAX - 8, 16, 30));
    code_history_deinit(&history);
    assert_int_equal(count, 0);
}

TEST(replaced_code_is_forgotten) {
    int count = 0;
    struct code_history history = {release, &count};
    for (uint64_t i = 0; i < 5000; i++)
        load(&history, 0x1000, 16, i * NS_PER_S);
    assert_in_range(count, 1, 1100);
    code_history_deinit(&history);
}

TEST(a_map_may_end_anywhere) {
    static const char text[] = "0x7F00 1a a name\r\n\nzz 1 bad\n10 0X2\tlast\n";
    static const enum jit_kind kinds[] = {JIT_LOAD, JIT_OTHER, JIT_DAMAGED, JIT_LOAD};
    struct jit_record record;
    for (size_t size = 0, lines = 0; size < sizeof text; lines += text[size++] == '\n') {
        struct cursor cursor = cursor_over(bytes_of(text, size));
        for (size_t i = 0; i < lines; i++)
            assert_int_equal(perf_map_read(&cursor, &record), kinds[i]);
        assert_int_equal(perf_map_read(&cursor, &record), JIT_INCOMPLETE);
    }
    struct cursor cursor = cursor_over(bytes_of_string(text));
    perf_map_read(&cursor, &record);
    assert_int_equal(record.address, 0x7f00);
    assert_int_equal(record.size, 0x1a);
    assert_true(bytes_equal(record.name, bytes_of_string("a name")));
}

TEST(no_record_of_a_jitdump_reaches_beyond_itself) {
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint64_t words[12];
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = random_below(&seed, 4) ? random_below(&seed, 40) : random_next(&seed);
        uint64_t size = random_below(&seed, 2 * sizeof words);
        words[0] = random_below(&seed, 6) | size << 32;
        struct cursor cursor = cursor_over(bytes_of(words, sizeof words));
        struct jit_record record;
        enum jit_kind kind = jitdump_read(&cursor, &record);
        assert_int_equal(kind == JIT_BROKEN, size < 16);
        assert_int_equal(kind == JIT_INCOMPLETE, size > sizeof words);
        if (kind > JIT_DAMAGED && record.data.size > 0)
            assert_true(record.data.data + record.data.size <= (uint8_t *)words + size);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_code_unloads_all_that_it_overlaps_in_any_order_of_reports),
        cmocka_unit_test(replaced_code_is_forgotten),
        cmocka_unit_test(a_map_may_end_anywhere),
        cmocka_unit_test(no_record_of_a_jitdump_reaches_beyond_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
