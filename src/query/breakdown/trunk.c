#include "query/breakdown/trunk.h"

#include "base/memory.h"

static uint32_t path_of(const struct paths *paths, const struct slice *slice) {
    return paths->of_stack[slice->stack];
}

/* By path, how many calls it and those below it make. The caller frees the array. */
static uint32_t *count_calls(const struct paths *paths, const struct fold *fold) {
    uint32_t *sizes = NEW_ARRAY(uint32_t, paths->paths.count);
    sizes[0] = 1;
    vector_each (slice, &fold->slices)
        sizes[path_of(paths, slice)] = 1;
    for (size_t path = paths->paths.count; path-- > 1;) {
        uint32_t *parent = &sizes[paths->paths.items[path].parent];
        if (sizes[path])
            *parent = MAX(*parent, 1) + sizes[path];
    }
    return sizes;
}

void trunk_init(struct trunk *trunk, const struct paths *paths, const struct fold *fold) {
    *trunk = (struct trunk){.before.width = fold->sums.width};
    /* A path's size gives way to its call. That call's `end` grows as its callees are placed. */
    uint32_t *numbers = trunk->of_path = count_calls(paths, fold);
    vector_resize(&trunk->calls, numbers[0]);
    struct call *calls = trunk->calls.items;
    calls[0].end = 1;
    numbers[0] = 0;
    for (size_t path = 1; path < paths->paths.count; path++) {
        if (!numbers[path])
            continue;
        uint32_t parent = numbers[paths->paths.items[path].parent], call = calls[parent].end;
        calls[parent].end += numbers[path];
        calls[call] = (struct call){parent, paths->paths.items[path].frame, call + 1};
        numbers[path] = call;
    }
    size_t width = trunk->before.width;
    vector_resize(&trunk->before.amounts, (trunk->calls.count + 1) * width);
    for (size_t i = 0; i < fold->slices.count; i++)
        sums_add(&trunk->before, numbers[path_of(paths, &fold->slices.items[i])] + 1,
                 sums_of(&fold->sums, i));
    for (size_t i = width; i < trunk->before.amounts.count; i++)
        trunk->before.amounts.items[i] += trunk->before.amounts.items[i - width];
}

void trunk_deinit(struct trunk *trunk) {
    vector_deinit(&trunk->calls);
    sums_deinit(&trunk->before);
    free(trunk->of_path);
}
