/* Follows anonymous mappings, page by page. Pages count while the program may access them: those
 * with PROT_NONE are only reserved, and count from the mprotect or mmap that opens them. */
#include "base/macros.h"
#include "heap/latch.h"
#include "heap/report.h"

enum state { ABSENT, RESERVED, COUNTED };

struct span {
    uint64_t begin, end;
    uint64_t birth; /* in the order of `table.change_count` */
    uint64_t key;   /* by which the collector knows it, or 0 */
    enum state state;
};

static struct table {
    struct latch latch;
    uint64_t change_count;
    size_t count, capacity;
    struct span *spans; /* apart, and from the top down, as the kernel hands them out */
} table;

void mappings_restart(void) { table = (struct table){0}; }

/* The index of the first span that begins below the address. */
static size_t first_below(uint64_t address) {
    size_t low = 0, high = table.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table.spans[middle].begin < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool grow(void) {
    size_t capacity = MAX(2 * table.capacity, 1024), size = sizeof *table.spans;
    struct span *spans = system_map(capacity * size, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    if (!spans)
        return false;
    if (table.spans) {
        memcpy(spans, table.spans, table.count * size);
        SYSTEM_CALL(munmap, table.spans, table.capacity * size);
    }
    table.spans = spans;
    table.capacity = capacity;
    return true;
}

/* NULL if the change cannot be followed. Otherwise there is room for three more spans. */
static struct heap_counters *begin_change(void) {
    struct heap_counters *counters = report_counters();
    if (!counters)
        return NULL;
    if (latch_take(&table.latch)) {
        if (table.count + 3 <= table.capacity || grow())
            return counters;
        latch_release(&table.latch);
    }
    counters->missed_count++;
    return NULL;
}

static void insert(size_t index, struct span span) {
    for (size_t i = table.count++; i > index; i--)
        table.spans[i] = table.spans[i - 1];
    table.spans[index] = span;
}

/* Makes the address a boundary. Returns the index of the first span below it. */
static size_t split_at(uint64_t address) {
    size_t index = first_below(address);
    if (index == table.count || table.spans[index].end <= address)
        return index;
    struct span upper = table.spans[index];
    upper.begin = table.spans[index].end = address;
    insert(index, upper);
    return index + 1;
}

static void set_state(struct heap_counters *counters, struct span *span, enum state state,
                      struct hook_caller caller) {
    uint64_t size = span->end - span->begin;
    if (span->state == COUNTED && state != COUNTED) {
        report_free(counters, span->key, size, UINT64_MAX);
    } else if (span->state != COUNTED && state == COUNTED) {
        uint64_t key = 2 * ++table.change_count + 1;
        span->key = report_allocation(counters, key, size, caller) ? key : 0;
    }
    span->state = state;
}

/* Of the spans within the pages, but for those that are younger than `latest_birth`. */
static void set_states(struct heap_counters *counters, struct allocator_pages pages,
                       enum state state, uint64_t latest_birth, struct hook_caller caller) {
    size_t first = split_at(pages.end), end = split_at(pages.begin), kept = first;
    for (size_t i = first; i < end; i++) {
        if (table.spans[i].birth <= latest_birth)
            set_state(counters, &table.spans[i], state, caller);
        if (table.spans[i].state != ABSENT)
            table.spans[kept++] = table.spans[i];
    }
    if (kept < end)
        memmove(table.spans + kept, table.spans + end, (table.count - end) * sizeof *table.spans);
    table.count -= end - kept;
}

static void replace(struct allocator_pages pages, enum state state, struct hook_caller caller) {
    struct heap_counters *counters = begin_change();
    if (!counters)
        return;
    set_states(counters, pages, ABSENT, UINT64_MAX, caller);
    if (state != ABSENT) {
        struct span span = {pages.begin, pages.end, ++table.change_count};
        set_state(counters, &span, state, caller);
        insert(first_below(pages.end), span);
    }
    latch_release(&table.latch);
}

static enum state state_for(int protection) {
    return protection & (PROT_READ | PROT_WRITE | PROT_EXEC) ? COUNTED : RESERVED;
}

void allocator_mapped(struct allocator_pages pages, int protection, int flags, int fd,
                      struct hook_caller caller) {
    (void)fd;
    replace(pages, flags & MAP_ANONYMOUS ? state_for(protection) : ABSENT, caller);
}

/* Changes that leave the state as it is are many, as in a JIT compiler, and must split nothing. */
static bool has_other_state(struct allocator_pages pages, enum state state) {
    for (size_t i = first_below(pages.end); i < table.count && table.spans[i].end > pages.begin;
         i++)
        if (table.spans[i].state != state)
            return true;
    return false;
}

void allocator_protected(struct allocator_pages pages, int protection, struct hook_caller caller) {
    struct heap_counters *counters = begin_change();
    if (!counters)
        return;
    if (pages.begin < pages.end && has_other_state(pages, state_for(protection)))
        set_states(counters, pages, state_for(protection), UINT64_MAX, caller);
    latch_release(&table.latch);
}

struct allocator_receipt allocator_moving(uint64_t address) {
    if (!begin_change())
        return (struct allocator_receipt){0};
    size_t index = first_below(address + 1);
    bool is_known = index < table.count && table.spans[index].end > address;
    struct allocator_receipt receipt = {
        {is_known ? table.spans[index].state : ABSENT, table.change_count}};
    latch_release(&table.latch);
    return receipt;
}

void allocator_moved(struct allocator_pages from, struct allocator_pages to,
                     struct allocator_receipt receipt, struct hook_caller caller) {
    struct heap_counters *counters = from.begin < from.end ? begin_change() : NULL;
    if (counters) {
        set_states(counters, from, ABSENT, receipt.words[1], caller);
        latch_release(&table.latch);
    }
    if (to.begin < to.end)
        replace(to, (enum state)receipt.words[0], caller);
}
