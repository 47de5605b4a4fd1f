#include "collect/process/code_history.h"

#include "base/clock.h"
#include "base/memory.h"

enum {
    PAGE_SHIFT = 12,
    ADDRESS_BITS = 48,
    PAGE_LIMIT = 1 << 22,
    NEIGHBOUR_LIMIT = 1 << PAGE_SHIFT, /* a page holds no more that are loaded */
};
#define KEEP_UNLOADED_NS (2 * NS_PER_S)

typedef VECTOR(struct code_entry *) entry_list;

static void clear_pages(struct code_history *history) {
    map_each (page, &history->pages) {
        vector_deinit((entry_list *)page->pointer);
        free(page->pointer);
    }
    map_deinit(&history->pages);
    history->pages = (struct map){0};
    history->page_count = 0;
}

void code_history_deinit(struct code_history *history) {
    clear_pages(history);
    vector_each (entry, &history->all)
        history->release(history->context, *entry);
    vector_deinit(&history->all);
}

bool code_entry_overlaps(const struct code_entry *a, const struct code_entry *b) {
    return a->address < b->address + b->size && b->address < a->address + a->size;
}

void code_entry_unload(struct code_entry *entry, uint64_t clock_ns) {
    if (entry->loaded_ns <= clock_ns)
        entry->unloaded_ns = MIN(entry->unloaded_ns, clock_ns);
}

static void settle_overlaps(const entry_list *neighbours, struct code_entry *entry) {
    for (size_t i = 0; i < MIN(neighbours->count, NEIGHBOUR_LIMIT); i++) {
        struct code_entry *other = neighbours->items[neighbours->count - 1 - i];
        if (code_entry_overlaps(other, entry))
            code_entry_unload(other->loaded_ns <= entry->loaded_ns ? other : entry,
                              MAX(other->loaded_ns, entry->loaded_ns));
    }
}

static void index_entry(struct code_history *history, struct code_entry *entry, bool is_new) {
    uint64_t last = (entry->address + entry->size - 1) >> PAGE_SHIFT;
    for (uint64_t page = entry->address >> PAGE_SHIFT; page <= last; page++) {
        entry_list *list = map_get_pointer(&history->pages, page);
        if (!list)
            map_put_pointer(&history->pages, page, list = NEW(entry_list));
        if (is_new)
            settle_overlaps(list, entry);
        vector_push(list, entry);
        history->page_count++;
    }
}

static void forget_unloaded(struct code_history *history, uint64_t clock_ns) {
    clear_pages(history);
    size_t kept = 0;
    vector_each (entry, &history->all) {
        if ((*entry)->unloaded_ns <= clock_ns - MIN(clock_ns, KEEP_UNLOADED_NS)) {
            history->release(history->context, *entry);
        } else {
            index_entry(history, *entry, false);
            history->all.items[kept++] = *entry;
        }
    }
    history->all.count = kept;
    history->tidy_count = 2 * history->page_count + 1024;
}

bool code_history_add(struct code_history *history, struct code_entry *entry) {
    if (history->page_count >= history->tidy_count)
        forget_unloaded(history, entry->loaded_ns);
    if (entry->size == 0 || entry->size > CODE_SIZE_LIMIT || history->page_count >= PAGE_LIMIT ||
        entry->address >= (UINT64_C(1) << ADDRESS_BITS) - CODE_SIZE_LIMIT) {
        history->release(history->context, entry);
        return false;
    }
    entry->unloaded_ns = UINT64_MAX;
    vector_push(&history->all, entry);
    index_entry(history, entry, true);
    return true;
}

struct code_entry *code_history_find(const struct code_history *history, uint64_t address,
                                     uint64_t clock_ns) {
    const entry_list *list = map_get_pointer(&history->pages, address >> PAGE_SHIFT);
    for (size_t i = list ? list->count : 0; i-- > 0;) {
        struct code_entry *entry = list->items[i];
        if (address - entry->address < entry->size && entry->loaded_ns <= clock_ns &&
            clock_ns < entry->unloaded_ns)
            return entry;
    }
    return NULL;
}
