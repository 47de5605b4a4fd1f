#include "base/packed.h"
#include "unit.h"

enum { COUNT = 300 };

static uint64_t draw(uint64_t *seed, unsigned most_bits) {
    uint64_t word = random_next(seed);
    unsigned bits = random_below(seed, most_bits + 1);
    return bits > 0 ? word >> (64 - bits) : 0;
}

TEST(it_holds_what_a_plain_array_does_while_it_widens) {
    uint64_t seed = 1, plain[COUNT] = {0}, read[COUNT];
    struct packed packed = {0};
    packed_reserve(&packed, COUNT);
    for (unsigned step = 0; step < 65 * 20; step++) {
        size_t first = random_below(&seed, COUNT), count = random_below(&seed, COUNT - first + 1);
        for (size_t i = first; i < first + count; i++)
            plain[i] = step % 7 ? draw(&seed, step / 20) : 0;
        packed_write(&packed, first, count, plain + first);
        size_t index = random_below(&seed, COUNT);
        packed_set(&packed, index, plain[index] = draw(&seed, step / 20));
        packed_read(&packed, 0, COUNT, read);
        assert_memory_equal(read, plain, sizeof plain);
        assert_true(packed.width <= (step / 20 + 7) / 8);
    }
    assert_int_equal(packed.width, 8);
    packed_deinit(&packed);
}

TEST(it_keeps_its_numbers_as_it_grows) {
    struct packed packed = {0};
    for (size_t i = 0; i < 5000; i++) {
        packed_reserve(&packed, i + 1);
        assert_int_equal(packed_get(&packed, i), 0);
        packed_set_last(&packed, i, i * i * i);
    }
    for (size_t i = 0; i < 5000; i++)
        assert_int_equal(packed_get(&packed, i), i * i * i);
    packed_deinit(&packed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_holds_what_a_plain_array_does_while_it_widens),
        cmocka_unit_test(it_keeps_its_numbers_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
