#include "collect/space/blocks.h"

#include "base/memory.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { GAP_BITS = 7, COUNT_BITS = 9, STACK_BITS = 24 };

struct run {
    uint64_t begin : 12, size : 12;
    uint64_t gap : GAP_BITS; /* between two of its blocks */
    uint64_t count : COUNT_BITS;
    uint64_t stack : STACK_BITS;
};

/* Its runs are in order, and none reaches into another. The last may reach into the next page. */
struct block_page {
    uint64_t number;
    uint64_t added_ns; /* the latest block */
    uint32_t owner_count;
    uint16_t count, capacity;
    struct run runs[];
};

struct large_block {
    struct block block;
    uint64_t added_ns;
    struct large_block *previous, *next;
};

static int stride_of(struct run run) { return (int)run.size + (int)run.gap; }
static int last_of(struct run run) { return run.begin + (run.count - 1) * stride_of(run); }
static int end_of(struct run run) { return last_of(run) + (int)run.size; }

static size_t page_bytes(size_t capacity) {
    return sizeof(struct block_page) + capacity * sizeof(struct run);
}

static void release_page(struct block_page *page) {
    if (--page->owner_count == 0)
        free(page);
}

static void close_page(struct blocks *blocks) {
    struct block_page *page = MOVE(blocks->open_page);
    if (page && page->count == 0) {
        map_remove(&blocks->pages, page->number);
        free(page);
    }
}

static struct block_page *find_page(const struct blocks *blocks, uint64_t number) {
    return blocks->open_page && blocks->open_page->number == number
               ? blocks->open_page
               : map_get_pointer(&blocks->pages, number);
}

/* Makes it ready to gain two runs. */
static struct block_page *open_page(struct blocks *blocks, uint64_t number) {
    struct block_page *old = find_page(blocks, number);
    /* A heap that grows fills one page much as it did the last. */
    const struct block_page *last = blocks->open_page;
    size_t likely_count = last && last->number + 1 == number ? last->count : 0;
    if (old != last)
        close_page(blocks);
    if (old && old->owner_count == 1 && old->count + 2 <= old->capacity)
        return blocks->open_page = old;
    size_t count = old ? old->count : 0,
           capacity = (old ? count + count / 4 : likely_count + likely_count / 8) + 4;
    struct block_page *page = memory_resize(NULL, 1, page_bytes(capacity));
    *page = (struct block_page){number, old ? old->added_ns : 0, 1, count, capacity};
    if (old) {
        memcpy(page->runs, old->runs, count * sizeof *page->runs);
        release_page(old);
    }
    map_put_pointer(&blocks->pages, number, page);
    return blocks->open_page = page;
}

static size_t first_ending_after(const struct block_page *page, int offset) {
    size_t low = 0, high = page->count;
    if (high > 0 && end_of(page->runs[high - 1]) <= offset)
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (end_of(page->runs[middle]) > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Leaves `count` runs to be filled in place of those from `first` up to `last`. */
static void splice(struct block_page *page, size_t first, size_t last, size_t count) {
    if (last < page->count && first + count != last)
        memmove(page->runs + first + count, page->runs + last,
                (page->count - last) * sizeof *page->runs);
    page->count += first + count - last;
}

/* Removes the blocks that overlap those offsets, and returns where a run of them would go. */
static size_t cut(struct block_page *page, int begin, int end) {
    size_t first = first_ending_after(page, begin), last = first;
    while (last < page->count && (int)page->runs[last].begin < end)
        last++;
    if (first == last)
        return first;
    struct run before = page->runs[first], after = page->runs[last - 1];
    int room = begin - (int)before.begin - (int)before.size;
    bool has_before = room >= 0, has_after = last_of(after) >= end;
    splice(page, first, last, has_before + has_after);
    if (has_before) {
        before.count = room / stride_of(before) + 1;
        page->runs[first++] = before;
    }
    if (has_after) {
        int skipped = howmany(end - (int)after.begin, stride_of(after));
        after.begin += skipped * stride_of(after);
        after.count -= skipped;
        page->runs[first] = after;
    }
    return first;
}

/* Makes `run` go on with `next`, if they are alike. */
static bool join(struct run *run, struct run next) {
    int gap = (int)next.begin - end_of(*run);
    if (run->size != next.size || run->stack != next.stack || gap >= 1 << GAP_BITS ||
        (run->count > 1 && (int)run->gap != gap) || (next.count > 1 && (int)next.gap != gap) ||
        run->count + next.count >= 1 << COUNT_BITS)
        return false;
    run->gap = gap;
    run->count += next.count;
    return true;
}

/* The offsets may lie outside the page. */
static void clear_page(struct blocks *blocks, uint64_t number, int begin, int end) {
    const struct block_page *page = find_page(blocks, number);
    size_t index = page ? first_ending_after(page, begin) : 0;
    if (page && index < page->count && (int)page->runs[index].begin < end)
        cut(open_page(blocks, number), begin, end);
}

static void add_small(struct blocks *blocks, struct block block, uint64_t clock_ns) {
    uint64_t number = block.begin / BLOCKS_PAGE_SIZE;
    int begin = (int)(block.begin % BLOCKS_PAGE_SIZE), end = begin + (int)block.size;
    struct block_page *page = open_page(blocks, number);
    struct run run = {begin, block.size, 0, 1, block.stack >> STACK_BITS ? 0 : block.stack};
    size_t index = cut(page, begin, end);
    size_t last = index + (index < page->count && join(&run, page->runs[index]));
    bool is_joined = index > 0 && join(&page->runs[index - 1], run);
    splice(page, index, last, !is_joined);
    if (!is_joined)
        page->runs[index] = run;
    page->added_ns = MAX(page->added_ns, clock_ns);
    if (index == 0)
        clear_page(blocks, number - 1, begin + BLOCKS_PAGE_SIZE, end + BLOCKS_PAGE_SIZE);
    if (end > BLOCKS_PAGE_SIZE)
        clear_page(blocks, number + 1, 0, end - BLOCKS_PAGE_SIZE);
}

static bool find_in_page(const struct block_page *page, int offset, struct block *out) {
    size_t index = page ? first_ending_after(page, offset) : 0;
    if (!page || index == page->count || (int)page->runs[index].begin > offset)
        return false;
    struct run run = page->runs[index];
    int within = offset - (int)run.begin;
    if (run.count > 1)
        within %= stride_of(run);
    *out = (struct block){page->number * BLOCKS_PAGE_SIZE + offset - within, run.size, run.stack};
    return within < (int)run.size;
}

/* Blocks that overlap count as equal. */
static int compare_large(const void *a, const void *b) {
    const struct block *first = a, *second = b;
    return (first->begin >= second->begin + second->size) -
           (second->begin >= first->begin + first->size);
}

static struct large_block *find_large(const struct blocks *blocks, uint64_t begin, uint64_t size) {
    struct large_block **found =
        tfind(&(struct block){begin, size}, &blocks->large_tree, compare_large);
    return found ? *found : NULL;
}

static void remove_large(struct blocks *blocks, struct large_block *large) {
    tdelete(large, &blocks->large_tree, compare_large);
    *(large->previous ? &large->previous->next : &blocks->large_list) = large->next;
    if (large->next)
        large->next->previous = large->previous;
    free(large);
}

static void insert_large(struct blocks *blocks, struct block block, uint64_t clock_ns) {
    struct large_block *large = NEW(struct large_block);
    *large = (struct large_block){block, clock_ns};
    for (struct large_block **at;
         (at = tsearch(large, &blocks->large_tree, compare_large)) && *at != large;)
        remove_large(blocks, *at);
    large->next = blocks->large_list;
    if (large->next)
        large->next->previous = large;
    blocks->large_list = large;
}

/* Small blocks whose end was missed may stay in the pages between: they are the older ones. */
static void add_large(struct blocks *blocks, struct block block, uint64_t clock_ns) {
    uint64_t end = block.begin + block.size;
    uint64_t first = block.begin / BLOCKS_PAGE_SIZE, last = (end - 1) / BLOCKS_PAGE_SIZE;
    int offset = (int)(block.begin % BLOCKS_PAGE_SIZE);
    clear_page(blocks, first - 1, offset + BLOCKS_PAGE_SIZE, 2 * BLOCKS_PAGE_SIZE);
    clear_page(blocks, first, offset, 2 * BLOCKS_PAGE_SIZE);
    clear_page(blocks, last, 0, (int)(end - last * BLOCKS_PAGE_SIZE));
    insert_large(blocks, block, clock_ns);
}

void blocks_add(struct blocks *blocks, struct block block, uint64_t clock_ns) {
    if (block.size == 0 || block.begin + block.size < block.begin)
        return;
    if (block.size < BLOCKS_PAGE_SIZE)
        add_small(blocks, block, clock_ns);
    else
        add_large(blocks, block, clock_ns);
}

void blocks_remove(struct blocks *blocks, uint64_t begin) {
    uint64_t number = begin / BLOCKS_PAGE_SIZE;
    int offset = (int)(begin % BLOCKS_PAGE_SIZE);
    struct block small;
    if (find_in_page(find_page(blocks, number), offset, &small) && small.begin == begin) {
        cut(open_page(blocks, number), offset, offset + 1);
        return;
    }
    struct large_block *large = find_large(blocks, begin, 1);
    if (large && large->block.begin == begin)
        remove_large(blocks, large);
}

void blocks_forget_page(struct blocks *blocks, uint64_t address, uint64_t kept_size) {
    uint64_t number = address / BLOCKS_PAGE_SIZE;
    clear_page(blocks, number, 0, BLOCKS_PAGE_SIZE);
    struct large_block *large = find_large(blocks, address | (BLOCKS_PAGE_SIZE - 1), 1);
    if (large && large->block.begin / BLOCKS_PAGE_SIZE == number && large->block.size < kept_size)
        remove_large(blocks, large);
}

bool blocks_find(const struct blocks *blocks, uint64_t address, uint64_t clock_ns,
                 struct block *out) {
    const struct large_block *large = find_large(blocks, address, 1);
    for (int back = 0; back < 2; back++) {
        const struct block_page *page = find_page(blocks, address / BLOCKS_PAGE_SIZE - back);
        if (find_in_page(page, (int)(address % BLOCKS_PAGE_SIZE) + back * BLOCKS_PAGE_SIZE, out) &&
            (!large || large->added_ns <= page->added_ns))
            return page->added_ns <= clock_ns;
    }
    if (large)
        *out = large->block;
    return large && large->added_ns <= clock_ns;
}

struct blocks blocks_copy(struct blocks *blocks) {
    close_page(blocks);
    struct blocks copy = {.pages = map_copy(&blocks->pages)};
    map_each (entry, &copy.pages)
        ((struct block_page *)entry->pointer)->owner_count++;
    for (const struct large_block *large = blocks->large_list; large; large = large->next)
        insert_large(&copy, large->block, large->added_ns);
    return copy;
}

void blocks_deinit(struct blocks *blocks) {
    map_each (entry, &blocks->pages)
        release_page(entry->pointer);
    map_deinit(&blocks->pages);
    tdestroy(blocks->large_tree, free);
    *blocks = (struct blocks){0};
}

size_t blocks_run_count(const struct blocks *blocks) {
    size_t count = 0;
    map_each (entry, &blocks->pages)
        count += ((const struct block_page *)entry->pointer)->count;
    return count;
}
