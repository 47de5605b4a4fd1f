/* Each container against a plain array that does the same job slowly. */
#include "unit.h"

#include <sys/mman.h>

#include "base/interner.h"
#include "base/map.h"
#include "base/range_table.h"

enum { KEY_COUNT = 300, SPACE = 200 };

/* With 0, the highest keys, and keys that differ only in their high half. */
static uint64_t key_of(size_t index) {
    return index % 3 == 0 ? index << 40 : index % 3 == 1 ? -index : index;
}

static void assert_map_equals(const struct map *map, const uint64_t *model) {
    size_t count = 0, visited = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        assert_int_equal(map_get(map, key_of(i)), model[i]);
        count += model[i] != 0;
    }
    map_each (entry, map) {
        assert_int_equal(map_get(map, entry->key), entry->value);
        visited++;
    }
    assert_int_equal(map->count, count);
    assert_int_equal(visited, count);
}

TEST(map_agrees_with_an_array) {
    for (uint64_t round = 0, seed = 1; round < 20; round++) {
        AUTO(map) struct map map = {0};
        uint64_t model[KEY_COUNT] = {0};
        for (int step = 0; step < 1000; step++) {
            size_t index = random_below(&seed, 15 * (round + 1));
            model[index] = random_below(&seed, 3) == 0 ? 0 : random_next(&seed) | 1;
            if (model[index])
                map_put(&map, key_of(index), model[index]);
            else
                map_remove(&map, key_of(index));
            if (step % 10 == 0)
                assert_map_equals(&map, model);
        }
    }
}

struct cell {
    uint64_t value, offset;
};

static void assert_table_equals(const struct range_table *table, const struct cell *model) {
    for (uint64_t address = 0; address < SPACE; address++) {
        const struct range *range = range_table_find(table, address);
        assert_int_equal(range ? range->value : 0, model[address].value);
        assert_int_equal(range ? range->offset + address - range->begin : 0, model[address].offset);
    }
}

TEST(a_new_range_covers_what_was_there) {
    for (uint64_t round = 0, seed = 2; round < 100; round++) {
        AUTO(range_table) struct range_table table = {0};
        struct cell model[SPACE] = {0};
        for (uint64_t value = 1; value <= 40; value++) {
            uint64_t begin = random_below(&seed, SPACE), size = random_below(&seed, round + 2);
            struct range range = {begin, MIN(begin + size, SPACE), random_below(&seed, 9999),
                                  value};
            range_table_put(&table, range);
            for (uint64_t address = range.begin; address < range.end; address++)
                model[address] = (struct cell){value, range.offset + address - begin};
            assert_table_equals(&table, model);
        }
        AUTO(range_table) struct range_table copy = range_table_copy(&table);
        range_table_put(&table, (struct range){0, SPACE, 0, 99});
        assert_table_equals(&copy, model);
    }
}

TEST(equal_bytes_get_one_id_and_never_move) {
    AUTO(interner) struct interner interner = {0};
    static const uint8_t zeros[KEY_COUNT]; /* values that differ in length alone */
    uint32_t ids[KEY_COUNT] = {0}, count = 0;
    const uint8_t *places[KEY_COUNT] = {0};
    for (uint64_t step = 0, seed = 3; step < 3000; step++) {
        size_t index = random_below(&seed, KEY_COUNT);
        struct bytes value = index % 2 ? bytes_of(&index, sizeof index) : bytes_of(zeros, index);
        assert_int_equal(interner_find(&interner, value), ids[index]);
        bool is_new;
        uint32_t id = interner_add(&interner, value, &is_new);
        assert_int_equal(is_new, ids[index] == 0);
        assert_int_equal(id, is_new ? ++count : ids[index]);
        struct bytes stored = interner_get(&interner, id);
        assert_true(bytes_equal(stored, value));
        assert_int_equal(stored.data[stored.size], 0);
        assert_true(is_new || stored.data == places[index]);
        ids[index] = id;
        places[index] = stored.data;
    }
    assert_int_equal(interner_count(&interner), count);
}

TEST(arena_blocks_are_aligned_zeroed_and_apart) {
    AUTO(arena) struct arena arena = {0};
    struct bytes blocks[200];
    uint64_t seed = 4;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        size_t size = 1 + random_below(&seed, i % 50 == 7 ? 300000 : 2000);
        uint8_t *block = arena_alloc(&arena, size, 1);
        assert_int_equal((uintptr_t)block % 8, 0);
        assert_true(block[0] == 0 && memcmp(block, block + 1, size - 1) == 0);
        blocks[i] = bytes_of(memset(block, (int)i + 1, size), size);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        assert_true(blocks[i].data[0] == i + 1 && blocks[i].data[blocks[i].size - 1] == i + 1);
}

TEST(a_vector_can_push_its_own_item_while_it_grows) {
    AUTO(vector) VECTOR(uint64_t) numbers = {0};
    vector_push(&numbers, 7);
    for (int i = 0; i < 1000; i++)
        vector_push(&numbers, *vector_last(&numbers) + 1);
    assert_int_equal(*vector_last(&numbers), 1007);
    vector_resize(&numbers, 1);
    vector_resize(&numbers, 3);
    assert_int_equal(numbers.items[0], 7);
    assert_int_equal(numbers.items[2], 0);
}

TEST(a_leap_of_a_vector_is_zeroed_and_takes_no_memory) {
    enum { OLD = (5 << 20) + 3, FAR = 100 << 20 };
    AUTO(vector) VECTOR(uint8_t) bytes = {0};
    vector_reserve(&bytes, FAR);
    memset(bytes.items, 1, OLD + 1);
    bytes.count = 5;
    vector_resize(&bytes, OLD);
    assert_ptr_equal(memchr(bytes.items + 4, 0, OLD), bytes.items + 5);
    assert_ptr_equal(memchr(bytes.items + 5, 1, OLD), bytes.items + OLD);
    vector_resize(&bytes, FAR);
    uint8_t *middle = bytes.items + FAR / 2, is_resident;
    assert_int_equal(mincore(middle - (uintptr_t)middle % getpagesize(), 1, &is_resident), 0);
    assert_false(is_resident & 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(a_new_range_covers_what_was_there),
        cmocka_unit_test(equal_bytes_get_one_id_and_never_move),
        cmocka_unit_test(arena_blocks_are_aligned_zeroed_and_apart),
        cmocka_unit_test(a_vector_can_push_its_own_item_while_it_grows),
        cmocka_unit_test(a_leap_of_a_vector_is_zeroed_and_takes_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
