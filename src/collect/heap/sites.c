#include "collect/heap/sites.h"

#include "base/clock.h"

#include <math.h>

#define MERGE_NS (20 * NS_PER_MS)

struct amount {
    double count, bytes;
};

/* What is yet to be written. Fractions stay for the next time, or rounding would add a bias. */
struct change {
    struct amount amount;
    double lifetime_ns;
    uint64_t latest_ns; /* 0 if there is nothing new */
};

struct site {
    struct site_key key;
    struct change changes[OPERATION_FREE + 1];
    struct amount live, at_peak;
    uint64_t peak_number; /* that `at_peak` is of. At a later peak, it was as `live` is now. */
    uint64_t block_count;
};

struct sampled_block {
    uint64_t order, clock_ns, size;
    uint32_t site;
    float weight;
};

void sites_deinit(struct sites *sites) {
    interner_deinit(&sites->keys);
    vector_deinit(&sites->all);
    vector_deinit(&sites->changed);
    map_deinit(&sites->block_ids);
    vector_deinit(&sites->blocks);
    vector_deinit(&sites->free_block_ids);
}

static uint64_t whole(double number) { return (uint64_t)fmin(fmax(number + 0.5, 0), 0x1p62); }

/* Returns what it wrote. */
static struct amount write_operation(struct sites *sites, const struct site *site,
                                     enum operation_kind kind, struct change change) {
    struct record_operation operation = {
        .time_ns = recorder_time_ns(sites->recorder, change.latest_ns),
        .thread = site->key.thread,
        .stack = site->key.stack,
        .kind = kind,
        .count = whole(change.amount.count),
        .bytes = whole(change.amount.bytes),
        .duration_ns = whole(change.lifetime_ns),
        .flags = site->key.is_estimate ? OPERATION_IS_ESTIMATE : 0,
    };
    if (!site->key.is_paused && (operation.count > 0 || operation.bytes > 0))
        trace_writer_add(sites->recorder->writer,
                         &(struct record){RECORD_OPERATION, .operation = operation});
    return (struct amount){(double)operation.count, (double)operation.bytes};
}

void sites_flush(struct sites *sites) {
    vector_each (index, &sites->changed) {
        struct site *site = &sites->all.items[*index];
        for (enum operation_kind kind = OPERATION_ALLOCATE; kind <= OPERATION_FREE; kind++) {
            struct change *change = &site->changes[kind];
            if (!change->latest_ns)
                continue;
            struct amount written = write_operation(sites, site, kind, *change);
            *change = (struct change){
                {change->amount.count - written.count, change->amount.bytes - written.bytes}};
        }
    }
    sites->changed.count = 0;
}

void sites_note_peak(struct sites *sites, uint64_t peak_bytes) {
    if (peak_bytes <= sites->peak_bytes)
        return;
    sites->peak_bytes = peak_bytes;
    sites->peak_ns = sites->latest_ns;
    sites->peak_count++;
}

static void keep_peak(const struct sites *sites, struct site *site) {
    if (site->peak_number != sites->peak_count)
        site->at_peak = site->live;
    site->peak_number = sites->peak_count;
}

/* `size` may be a part of the block, which then does not count as one. */
static void change_site(struct sites *sites, const struct sampled_block *block,
                        enum operation_kind kind, uint64_t size, uint64_t clock_ns) {
    if (clock_ns > sites->changed_since_ns + MERGE_NS) {
        sites_flush(sites);
        sites->changed_since_ns = clock_ns;
    }
    sites->latest_ns = MAX(sites->latest_ns, clock_ns);
    struct site *site = &sites->all.items[block->site];
    if (!site->changes[OPERATION_ALLOCATE].latest_ns && !site->changes[OPERATION_FREE].latest_ns)
        vector_push(&sites->changed, block->site);
    bool is_whole = size == block->size;
    struct amount amount = {is_whole ? block->weight : 0, (double)size * block->weight};
    struct change *change = &site->changes[kind];
    change->amount.count += amount.count;
    change->amount.bytes += amount.bytes;
    change->lifetime_ns += amount.count * (double)(clock_ns - MIN(block->clock_ns, clock_ns));
    change->latest_ns = MAX(clock_ns, 1);

    keep_peak(sites, site);
    int sign = kind == OPERATION_ALLOCATE ? 1 : -1;
    site->block_count += is_whole ? sign : 0;
    site->live = site->block_count == 0 ? (struct amount){0}
                                        : (struct amount){site->live.count + sign * amount.count,
                                                          site->live.bytes + sign * amount.bytes};
}

static void release(struct sites *sites, const struct heap_event *event, uint64_t size,
                    uint64_t latest_birth) {
    uint32_t id = map_get(&sites->block_ids, event->key);
    struct sampled_block *block = id ? &sites->blocks.items[id - 1] : NULL;
    if (!block || block->order > latest_birth)
        return;
    size = MIN(size, block->size);
    change_site(sites, block, OPERATION_FREE, size, event->clock_ns);
    block->size -= size;
    if (block->size > 0)
        return;
    map_remove(&sites->block_ids, event->key);
    vector_push(&sites->free_block_ids, id);
}

void sites_free(struct sites *sites, const struct heap_event *event) {
    sites_note_peak(sites, event->peak_bytes);
    release(sites, event, event->size, event->latest_birth);
}

void sites_allocate(struct sites *sites, const struct heap_event *event, struct site_key key) {
    sites_note_peak(sites, event->peak_bytes);
    release(sites, event, UINT64_MAX, UINT64_MAX); /* if that free is still to come */
    bool is_new;
    uint32_t site = interner_add(&sites->keys, bytes_of(&key, sizeof key), &is_new) - 1;
    if (is_new)
        vector_push(&sites->all, (struct site){key});
    if (sites->free_block_ids.count == 0) {
        vector_resize(&sites->blocks, sites->blocks.count + 1);
        vector_push(&sites->free_block_ids, sites->blocks.count);
    }
    uint32_t id = sites->free_block_ids.items[--sites->free_block_ids.count];
    map_put(&sites->block_ids, event->key, id);
    struct sampled_block *block = &sites->blocks.items[id - 1];
    *block =
        (struct sampled_block){event->order, event->clock_ns, event->size, site, event->weight};
    change_site(sites, block, OPERATION_ALLOCATE, event->size, event->clock_ns);
}

void sites_finish(struct sites *sites, uint64_t clock_ns) {
    sites_flush(sites);
    vector_each (site, &sites->all) {
        keep_peak(sites, site);
        write_operation(sites, site, OPERATION_LIVE_AT_PEAK,
                        (struct change){site->at_peak, .latest_ns = sites->peak_ns});
        write_operation(sites, site, OPERATION_LIVE_AT_END,
                        (struct change){site->live, .latest_ns = clock_ns});
    }
}
