#include "query/breakdown/trunk.h"

#include "base/memory.h"

struct preorder {
    struct call *calls;
    uint32_t *of_path;
};

static void release_preorder(void *value) {
    struct preorder *preorder = value;
    free(preorder->calls);
    free(preorder->of_path);
    free(preorder);
}

static struct preorder put_in_preorder(const struct paths *paths) {
    size_t count = paths->paths.count;
    const struct path *all = paths->paths.items;
    /* How many lie below a path gives way to its call, whose `end` grows as its callees are placed.
     */
    uint32_t *numbers = NEW_ARRAY(uint32_t, count);
    for (size_t path = count; path-- > 1;)
        numbers[all[path].parent] += numbers[path] + 1;
    struct call *calls = NEW_ARRAY(struct call, count);
    calls[0].end = 1;
    numbers[0] = 0;
    for (size_t path = 1; path < count; path++) {
        uint32_t parent = numbers[all[path].parent], call = calls[parent].end;
        calls[parent].end += numbers[path] + 1;
        calls[call] = (struct call){parent, all[path].frame, call + 1};
        numbers[path] = call;
    }
    return (struct preorder){calls, numbers};
}

static const struct preorder *preorder_of(const struct paths *paths) {
    struct preorder *preorder = paths_recall(paths, "preorder");
    if (!preorder) {
        *(preorder = NEW(struct preorder)) = put_in_preorder(paths);
        paths_keep(paths, "preorder", preorder, release_preorder);
    }
    return preorder;
}

void trunk_init(struct trunk *trunk, const struct paths *paths, const struct fold *fold) {
    const struct preorder *preorder = preorder_of(paths);
    size_t word_count = paths->paths.count / TIP_WORD_BITS + 1, width = fold->sums.width;
    struct tip_word *words = NEW_ARRAY(struct tip_word, word_count);
    *trunk = (struct trunk){preorder->calls, paths->paths.count, preorder->of_path, words, {width}};
    AUTO(free) uint32_t *tips = NEW_ARRAY(uint32_t, fold->slices.count); /* by slice, its call */
    for (size_t i = 0; i < fold->slices.count; i++) {
        tips[i] = preorder->of_path[paths->of_stack[fold->slices.items[i].stack]];
        words[tips[i] / TIP_WORD_BITS].are_tips |= UINT64_C(1) << tips[i] % TIP_WORD_BITS;
    }
    size_t tip_count = 0;
    for (struct tip_word *word = words; word < words + word_count; word++) {
        word->tips_before = tip_count;
        tip_count += __builtin_popcountll(word->are_tips);
    }
    vector_resize(&trunk->before.amounts, (tip_count + 1) * width);
    uint64_t *before = trunk->before.amounts.items;
    for (size_t i = 0; i < fold->slices.count; i++)
        tips[i] = trunk_tips_before(trunk, tips[i]);
    for (size_t i = 0; i < fold->slices.count; i++)
        for (size_t column = 0; column < width; column++)
            before[(tips[i] + 1) * width + column] += sums_of(&fold->sums, i)[column];
    for (size_t i = width; i < (tip_count + 1) * width; i++)
        before[i] += before[i - width];
}

void trunk_deinit(struct trunk *trunk) {
    free(trunk->words);
    sums_deinit(&trunk->before);
}
