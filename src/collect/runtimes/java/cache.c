#include "collect/runtimes/java/cache.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <sys/uio.h>

enum { BATCH_SIZE = 64 };

/* If an entry was found gone so soon after it was seen, a sample in between could be of either. */
#define DOUBT_NS (100 * NS_PER_MS)

static void free_code(struct java_code *code) {
    hotspot_blob_deinit(&code->blob);
    free(code);
}

static void free_old_code(struct java_cache *cache) {
    vector_each (code, &cache->old_code)
        free_code(*code);
    cache->old_code.count = 0;
}

static struct java_code *code_of(const struct range *range) {
    return (struct java_code *)range->value;
}

void java_cache_deinit(struct java_cache *cache) {
    free_old_code(cache);
    vector_each (range, &cache->code.ranges)
        free_code(code_of(range));
    map_each (entry, &cache->methods) {
        hotspot_method_deinit(&((struct java_method *)entry->pointer)->method);
        free(entry->pointer);
    }
    range_table_deinit(&cache->code);
    map_deinit(&cache->methods);
    vector_deinit(&cache->recent);
    vector_deinit(&cache->old_code);
}

/* One system call for all. It stops at a page that is gone: entries after that stay unchecked. */
static void check(const struct java_cache *cache, struct java_entry *const *entries, size_t count) {
    struct iovec places[BATCH_SIZE * HOTSPOT_FACT_LIMIT];
    uint8_t values[COUNT_OF(places) * sizeof(uint64_t)];
    size_t place_count = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < entries[i]->proof.count; j++) {
            const struct hotspot_fact *fact = &entries[i]->proof.facts[j];
            places[place_count++] = (struct iovec){(void *)fact->address, fact->size};
        }
    uint64_t now_ns = clock_now_ns();
    ssize_t size = process_vm_readv(cache->pid, &(struct iovec){values, sizeof values}, 1, places,
                                    place_count, 0);
    bool has_ended = size < 0 && errno == ESRCH; /* and so reuses nothing any more */
    size_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        struct java_entry *entry = entries[i];
        for (size_t j = 0; j < entry->proof.count && !has_ended; j++) {
            const struct hotspot_fact *fact = &entry->proof.facts[j];
            if ((ssize_t)(offset + fact->size) > size) {
                entry->is_gone = true;
                return;
            }
            entry->is_gone |= memcmp(values + offset, &fact->value, fact->size) != 0;
            offset += fact->size;
        }
        entry->checked_ns = entry->is_gone ? entry->checked_ns : now_ns;
    }
}

/* Samples come in rounds, and most of what one round used, the next uses too. */
void java_cache_advance(struct java_cache *cache, uint64_t clock_ns) {
    if (clock_ns <= cache->round_ns)
        return;
    cache->round++;
    cache->round_ns = clock_now_ns();
    for (size_t i = 0; i < cache->recent.count; i += BATCH_SIZE)
        check(cache, cache->recent.items + i, MIN(cache->recent.count - i, BATCH_SIZE));
    cache->recent.count = 0;
    free_old_code(cache);
}

static bool serves(struct java_cache *cache, struct java_entry *entry, uint64_t clock_ns) {
    if (entry->checked_ns < clock_ns && !entry->is_gone)
        check(cache, &entry, 1);
    if (entry->round != cache->round)
        vector_push(&cache->recent, entry);
    entry->round = cache->round;
    return entry->checked_ns >= clock_ns;
}

static struct java_entry entry_after(const struct java_entry *earlier,
                                     const struct hotspot_reader *reader) {
    uint64_t now_ns = clock_now_ns();
    bool is_doubtful = earlier && now_ns - earlier->checked_ns < DOUBT_NS;
    return (struct java_entry){reader->proof, now_ns, is_doubtful ? now_ns : 0};
}

static struct java_code *read_code(struct java_cache *cache, uint64_t address,
                                   const struct java_code *earlier) {
    struct hotspot_reader reader = {&cache->vm};
    struct hotspot_blob blob;
    if (!hotspot_read_blob(&reader, address, &blob))
        return NULL;
    struct java_code *code = NEW(struct java_code);
    *code = (struct java_code){entry_after(earlier ? &earlier->entry : NULL, &reader), blob};
    for (const struct range *range;
         (range = range_table_find_from(&cache->code, blob.address)) && range->begin < blob.end;) {
        vector_push(&cache->old_code, code_of(range));
        range_table_remove(&cache->code, range->begin, range->end);
    }
    range_table_put(&cache->code, (struct range){blob.begin, blob.end, 0, (uint64_t)code});
    return code;
}

struct java_code *java_code_at(struct java_cache *cache, uint64_t address, uint64_t clock_ns) {
    const struct range *range = range_table_find(&cache->code, address);
    struct java_code *code = range ? code_of(range) : NULL;
    if (!code || !serves(cache, &code->entry, clock_ns))
        code = read_code(cache, address, code);
    return code && clock_ns >= code->entry.doubtful_ns ? code : NULL;
}

struct java_method *java_method_at(struct java_cache *cache, uint64_t address, uint64_t clock_ns) {
    struct java_method *known = map_get_pointer(&cache->methods, address);
    if (!known || !serves(cache, &known->entry, clock_ns)) {
        struct hotspot_reader reader = {&cache->vm};
        struct hotspot_method method;
        if (!hotspot_read_method(&reader, address, &method))
            return NULL;
        struct java_entry entry = entry_after(known ? &known->entry : NULL, &reader);
        if (known)
            hotspot_method_deinit(&known->method);
        else
            map_put_pointer(&cache->methods, address, known = NEW(struct java_method));
        *known = (struct java_method){entry, method};
    }
    return clock_ns >= known->entry.doubtful_ns ? known : NULL;
}
