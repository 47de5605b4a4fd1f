#include "base/macros.h"
#include "base/memory.h"
#include "collect/space/history.h"
#include "unit.h"

enum { BASE = 0x70000000, SPAN = 12 * BLOCKS_PAGE_SIZE };

/* The live blocks, in no order. */
struct model {
    struct block blocks[SPAN / 8];
    size_t count;
};

static bool overlaps(struct block block, uint64_t begin, uint64_t size) {
    return block.begin < begin + size && begin < block.begin + block.size;
}

static const struct block *model_find(const struct model *model, uint64_t begin, uint64_t size) {
    for (size_t i = 0; i < model->count; i++)
        if (overlaps(model->blocks[i], begin, size))
            return &model->blocks[i];
    return NULL;
}

static void model_remove(struct model *model, const struct block *block) {
    model->blocks[block - model->blocks] = model->blocks[model->count - 1];
    model->count--;
}

static void assert_same(const struct blocks *blocks, const struct model *model, uint64_t address) {
    const struct block *expected = model_find(model, address, 1);
    struct block found;
    assert_int_equal(blocks_find(blocks, address, UINT64_MAX, &found), expected != NULL);
    if (expected) {
        assert_int_equal(found.begin, expected->begin);
        assert_int_equal(found.size, expected->size);
        assert_int_equal(found.stack, expected->stack);
    }
}

/* Some neighbours of one kind. Some take the place of blocks whose end was never told. */
static void add_some(struct blocks *blocks, struct model *model, uint64_t *seed, uint64_t now) {
    static const uint64_t sizes[] = {1, 8, 16, 24, 24, 40, 64, 700, 4095, 4096, 9000};
    struct block block = {BASE + random_below(seed, SPAN / 8) * 8,
                          sizes[random_below(seed, COUNT_OF(sizes))], 1 + random_below(seed, 2)};
    uint64_t stride =
        roundup(block.size, 8) + 8 * (random_below(seed, 4) ?: random_below(seed, 30));
    bool may_replace = random_below(seed, 4) == 0, descends = random_below(seed, 4) == 0;
    for (uint64_t left = 1 + random_below(seed, 1 << random_below(seed, 10));
         left > 0 && block.begin - BASE < SPAN; left--) {
        const struct block *old = model_find(model, block.begin, block.size);
        if (old && !may_replace)
            return;
        for (; old; old = model_find(model, block.begin, block.size)) {
            if (block.size >= BLOCKS_PAGE_SIZE ? old->size < BLOCKS_PAGE_SIZE
                                               : old->size >= BLOCKS_PAGE_SIZE)
                blocks_remove(blocks, old->begin);
            model_remove(model, old);
        }
        blocks_add(blocks, block, now);
        model->blocks[model->count++] = block;
        block.begin += descends ? -stride : stride;
    }
}

static void change(struct blocks *blocks, struct model *model, uint64_t *seed, uint64_t now) {
    uint64_t choice = random_below(seed, 100), address = BASE + random_below(seed, SPAN);
    if (choice < 20) {
        add_some(blocks, model, seed, now);
    } else if (choice < 21) {
        blocks_forget_page(blocks, address, 5000);
        for (size_t i = model->count; i-- > 0;)
            if (model->blocks[i].begin / BLOCKS_PAGE_SIZE == address / BLOCKS_PAGE_SIZE &&
                model->blocks[i].size < 5000)
                model_remove(model, &model->blocks[i]);
    } else {
        if (choice < 90 && model->count > 0)
            address = model->blocks[random_below(seed, model->count)].begin;
        const struct block *block = model_find(model, address, 1);
        if (block && block->begin == address)
            model_remove(model, block);
        blocks_remove(blocks, address);
    }
}

TEST(a_table_and_its_copies_agree_with_plain_lists) {
    uint64_t seed = 7;
    struct blocks blocks[2] = {0};
    AUTO(free) struct model *models = NEW_ARRAY(struct model, 2);
    for (uint64_t now = 1; now < 20000; now++) {
        size_t side = random_below(&seed, 2);
        if (random_below(&seed, 100) == 0) {
            blocks_deinit(&blocks[side]);
            blocks[side] = blocks_copy(&blocks[!side]);
            models[side] = models[!side];
        }
        change(&blocks[side], &models[side], &seed, now);
        for (size_t i = 0; i < 16; i++)
            assert_same(&blocks[i % 2], &models[i % 2], BASE + random_below(&seed, SPAN + 9000));
    }
    blocks_deinit(&blocks[0]);
    blocks_deinit(&blocks[1]);
}

TEST(neighbours_of_one_kind_take_one_run_a_page_in_any_order) {
    enum { COUNT = 1 << 14, STRIDE = 32 };
    struct blocks blocks = {0};
    for (uint64_t i = 0; i < COUNT; i++)
        blocks_add(&blocks, (struct block){BASE + i * STRIDE, 24, 5}, 1);
    assert_int_equal(blocks_run_count(&blocks), COUNT * STRIDE / BLOCKS_PAGE_SIZE);
    for (uint64_t i = 0; i < COUNT; i += 3)
        blocks_remove(&blocks, BASE + i * 7919 % COUNT * STRIDE);
    for (uint64_t i = 0; i < COUNT; i += 3)
        blocks_add(&blocks, (struct block){BASE + i * 7919 % COUNT * STRIDE, 24, 5}, 2);
    assert_int_equal(blocks_run_count(&blocks), COUNT * STRIDE / BLOCKS_PAGE_SIZE);
    blocks_deinit(&blocks);
}

TEST(of_a_small_block_and_a_large_one_around_it_the_later_counts) {
    struct blocks blocks = {0};
    struct block found;
    blocks_add(&blocks, (struct block){BASE + 20000, 16, 1}, 1);
    blocks_add(&blocks, (struct block){BASE, 100000, 2}, 2);
    blocks_add(&blocks, (struct block){BASE + 40000, 16, 3}, 3);
    assert_true(blocks_find(&blocks, BASE + 20000, 3, &found) && found.stack == 2);
    assert_true(blocks_find(&blocks, BASE + 40000, 3, &found) && found.stack == 3);
    assert_true(blocks_find(&blocks, BASE + 40016, 3, &found) && found.stack == 2);
    blocks_deinit(&blocks);
}

static void tell(struct lane *lane, uint64_t clock_ns, enum change_kind kind, uint64_t address,
                 uint64_t size, uint32_t id) {
    vector_push(&lane->changes, (struct change){clock_ns, address, size, id, kind});
}

static uint32_t stack_at(struct history *history, uint64_t address, uint64_t clock_ns) {
    return history_find(history, address, clock_ns).object.stack;
}

/* Each slot is allocated by one thread and freed by another, over and over. */
TEST(an_address_belongs_to_whoever_had_it_then_and_a_late_question_is_never_misled) {
    enum { LANES = 5, SLOTS = 8, STEPS = 5000, SLOT_SIZE = 8192 };
    static uint32_t owners[STEPS][SLOTS];
    uint64_t seed = 11;
    struct history history = {0};
    struct lane *lanes[LANES];
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = history_add_lane(&history);
    for (uint64_t now = 1, asked = 0; now < STEPS; now++) {
        uint64_t slot = random_below(&seed, SLOTS);
        memcpy(owners[now], owners[now - 1], sizeof owners[now]);
        owners[now][slot] = owners[now][slot] ? 0 : now;
        tell(lanes[random_below(&seed, LANES)], now,
             owners[now][slot] ? CHANGE_ALLOCATED : CHANGE_FREED, BASE + slot * SLOT_SIZE,
             random_below(&seed, 2) ? 32 : SLOT_SIZE, now);
        if (now % 100 != 0)
            continue;
        for (; asked < now - 30; asked += random_below(&seed, 4)) {
            slot = random_below(&seed, SLOTS);
            uint64_t address = BASE + slot * SLOT_SIZE + 8, earlier = asked - MIN(asked, 10);
            assert_int_equal(stack_at(&history, address, asked), owners[asked][slot]);
            uint32_t late = stack_at(&history, address, earlier);
            assert_true(late == 0 || late == owners[earlier][slot]);
        }
        history_tidy(&history);
    }
    history_deinit(&history);
}

TEST(nothing_from_before_the_end_of_a_loss_is_believed) {
    struct history history = {0};
    struct lane *lane = history_add_lane(&history);
    tell(lane, 10, CHANGE_ALLOCATED, BASE, 16, 1);
    tell(lane, 11, CHANGE_MAPPED, BASE + SPAN, SPAN, 2);
    tell(lane, 32, CHANGE_ALLOCATED, BASE + 32, 16, 3);
    tell(lane, 50, CHANGE_ALLOCATED, BASE + 64, 16, 4);
    history_lose(&history, 20, 30);
    history_lose(&history, 25, 40);
    assert_int_equal(stack_at(&history, BASE, 19), 1);
    assert_int_equal(stack_at(&history, BASE + SPAN, 19), 2);
    assert_int_equal(stack_at(&history, BASE, 20), 0);
    assert_int_equal(stack_at(&history, BASE + SPAN, 60), 0);
    assert_int_equal(stack_at(&history, BASE + 32, 60), 0);
    assert_int_equal(stack_at(&history, BASE + 64, 60), 4);
    history_deinit(&history);
}

TEST(a_mapping_keeps_its_maker_when_it_is_cut_or_moved) {
    struct history history = {0};
    struct lane *lane = history_add_lane(&history);
    tell(lane, 1, CHANGE_MAPPED, BASE, 0x4000, 7);
    tell(lane, 2, CHANGE_UNMAPPED, BASE, 0x1000, 0);
    tell(lane, 3, CHANGE_UNMAPPED, BASE + 0x1000, 0x3000, 0);
    tell(lane, 4, CHANGE_REMAPPED, BASE + 0x10000, 0x8000, 0);
    tell(lane, 5, CHANGE_MAPPED_NAMED, BASE + 0x10000, 0x1000, 9);
    struct place place = history_find(&history, BASE + 0x1008, 2);
    assert_true(place.object.stack == 7 && place.offset == 0x1008 && place.size == 0x4000);
    assert_int_equal(history_find(&history, BASE, 2).object.kind, MEMORY_UNKNOWN);
    assert_int_equal(history_find(&history, BASE + 0x1008, 4).object.kind, MEMORY_UNKNOWN);
    assert_int_equal(stack_at(&history, BASE + 0x17000, 5), 7);
    assert_int_equal(history_find(&history, BASE + 0x10000, 5).object.name, 9);
    history_deinit(&history);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_and_its_copies_agree_with_plain_lists),
        cmocka_unit_test(neighbours_of_one_kind_take_one_run_a_page_in_any_order),
        cmocka_unit_test(of_a_small_block_and_a_large_one_around_it_the_later_counts),
        cmocka_unit_test(
            an_address_belongs_to_whoever_had_it_then_and_a_late_question_is_never_misled),
        cmocka_unit_test(nothing_from_before_the_end_of_a_loss_is_believed),
        cmocka_unit_test(a_mapping_keeps_its_maker_when_it_is_cut_or_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
