#include "query/timeline/lanes.h"

#include "base/memory.h"

enum { BLOCK_SIZE = 64 };

struct lane_block {
    struct time_range extent;
    uint64_t sums_ns[STATE_COUNT];
    uint32_t states; /* the set of those in it */
    uint32_t count;
    uint32_t samples[BLOCK_SIZE];
};

uint32_t lane_of_sample(const struct profile *profile, enum lane_owner owner, size_t sample) {
    if (owner == LANES_OF_CPUS)
        return sample_id(&profile->samples, sample, DIMENSION_CPU);
    uint32_t thread = sample_id(&profile->samples, sample, DIMENSION_THREAD);
    return owner == LANES_OF_THREADS
               ? thread
               : lane_of_process(profile, owner, profile->threads.items[thread].process);
}

static inline void add(struct lanes *lanes, size_t lane, size_t sample) {
    __auto_type blocks = &lanes->blocks[lane];
    if (blocks->count == 0 || vector_last(blocks)->count == BLOCK_SIZE)
        vector_push(blocks, (struct lane_block){lanes->spans[sample]});
    struct lane_block *block = vector_last(blocks);
    enum state state = sample_state(&lanes->profile->samples, sample);
    block->extent = ranges_join(block->extent, lanes->spans[sample]);
    block->sums_ns[state] += sample_length_ns(&lanes->profile->samples, sample);
    block->states |= 1u << state;
    block->samples[block->count++] = sample;
}

void lanes_init(struct lanes *lanes, const struct profile *profile, const struct time_range *spans,
                enum lane_owner owner) {
    size_t count = owner == LANES_OF_THREADS     ? profile->threads.count
                   : owner == LANES_OF_PROCESSES ? profile->processes.count
                   : owner == LANES_OF_RANKS     ? profile->job.ranks.count + 1
                   : owner == LANES_OF_HOSTS     ? profile->job.hosts.count + 1
                                                 : profile->cpus.count;
    bool has_io = owner == LANES_OF_THREADS &&
                  (profile->open_files.count > 1 || profile->gpu_queues.count > 1);
    unsigned calls = ACTIVITIES_OF_IO | ACTIVITY_BIT(ACTIVITY_GPU_CALL);
    bool has_mpi = owner != LANES_OF_CPUS && profile->mpi.ranks.count > 0;
    size_t total = count + 1 + (has_mpi ? 2 * count : has_io ? count : 0);
    *lanes =
        (struct lanes){profile, spans, count, total, memory_alloc(total, sizeof *lanes->blocks)};
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (has_io && sample_is_among(&profile->samples, i, calls))
            add(lanes, lane_of_io(lanes, lane_of_sample(profile, owner, i)), i);
        if (has_mpi && sample_is_among(&profile->samples, i,
                                       ACTIVITIES_OF_MPI & ~ACTIVITY_BIT(ACTIVITY_MPI_BLAME)))
            add(lanes, lane_of_mpi(lanes, lane_of_sample(profile, owner, i)), i);
        if (sample_is_operation(&profile->samples, i))
            continue;
        bool is_wait = sample_is_wait(&profile->samples, i);
        if (!is_wait)
            add(lanes, count, i);
        if (!is_wait || owner == LANES_OF_THREADS)
            add(lanes, lane_of_sample(profile, owner, i), i);
    }
}

void lanes_narrow(struct lanes *kept, const struct lanes *all, size_t lane,
                  const bool *passes) {
    if (!kept->blocks) {
        *kept = *all;
        kept->blocks = memory_alloc(all->total, sizeof *all->blocks);
    }
    if (lane_has_samples(kept, lane))
        return;
    vector_reserve(&kept->blocks[lane], all->blocks[lane].count);
    vector_each (block, &all->blocks[lane])
        for (size_t i = 0; i < block->count; i++)
            if (passes[block->samples[i]])
                add(kept, lane, block->samples[i]);
}

void lanes_deinit(struct lanes *lanes) {
    for (size_t lane = 0; lanes->blocks && lane < lanes->total; lane++)
        vector_deinit(&lanes->blocks[lane]);
    free(lanes->blocks);
}

/* Bins with their edges worked out, since a division for each sample would be slow. */
struct ruler {
    size_t count;
    uint64_t *edges_ns;
    double bins_per_ns;
};

/* The bin that has the nanosecond after a moment, or the nearest. */
static size_t find_bin(const struct ruler *ruler, uint64_t time_ns) {
    double guess = (double)(time_ns - MIN(time_ns, ruler->edges_ns[0])) * ruler->bins_per_ns;
    size_t bin = (size_t)MIN(guess, (double)(ruler->count - 1));
    while (bin > 0 && ruler->edges_ns[bin] > time_ns)
        bin--;
    while (bin + 1 < ruler->count && ruler->edges_ns[bin + 1] <= time_ns)
        bin++;
    return bin;
}

static void spread(const struct ruler *ruler, struct time_range span, uint64_t amount_ns,
                   uint64_t *sums_ns) {
    size_t bin = find_bin(ruler, span.begin_ns);
    uint64_t before_ns = span_weight_before(span, amount_ns, ruler->edges_ns[bin]);
    for (; bin < ruler->count && ruler->edges_ns[bin] < span.end_ns; bin++) {
        uint64_t until_ns = span_weight_before(span, amount_ns, ruler->edges_ns[bin + 1]);
        sums_ns[bin] += until_ns - before_ns;
        before_ns = until_ns;
    }
}

uint64_t *lane_sum(const struct lanes *lanes, size_t lane, struct bins bins) {
    AUTO(free) uint64_t *edges_ns = NEW_ARRAY(uint64_t, bins.count + 1);
    for (size_t bin = 0; bin <= bins.count; bin++)
        edges_ns[bin] = bins_edge_ns(bins, bin);
    struct ruler ruler = {bins.count, edges_ns, (double)bins.count / (double)bins_length_ns(bins)};
    const struct profile_samples *samples = &lanes->profile->samples;
    uint64_t *sums_ns = NEW_ARRAY(uint64_t, STATE_COUNT * bins.count);
    vector_each (block, &lanes->blocks[lane]) {
        if (!ranges_overlap(block->extent, bins.range))
            continue;
        size_t bin = find_bin(&ruler, block->extent.begin_ns);
        if (block->extent.begin_ns >= edges_ns[bin] && block->extent.end_ns <= edges_ns[bin + 1]) {
            for (enum state state = 0; state < STATE_COUNT; state++)
                sums_ns[state * bins.count + bin] += block->sums_ns[state];
            continue;
        }
        /* The samples lie far apart. Read in a loop of their own, their cache misses overlap. */
        struct time_range spans[BLOCK_SIZE];
        uint64_t amounts_ns[BLOCK_SIZE];
        for (size_t i = 0; i < block->count; i++) {
            spans[i] = lanes->spans[block->samples[i]];
            amounts_ns[i] = sample_length_ns(samples, block->samples[i]);
        }
        for (size_t i = 0; i < block->count; i++)
            spread(&ruler, spans[i], amounts_ns[i],
                   sums_ns + sample_state(samples, block->samples[i]) * bins.count);
    }
    return sums_ns;
}

bool lane_find(const struct lanes *lanes, size_t lane, struct time_range range, unsigned states,
               size_t limit, id_vector *out) {
    vector_each (block, &lanes->blocks[lane]) {
        if (!(block->states & states) || !ranges_overlap(block->extent, range))
            continue;
        for (size_t i = 0; i < block->count; i++) {
            uint32_t sample = block->samples[i];
            if (!(states & 1u << sample_state(&lanes->profile->samples, sample)) ||
                !ranges_overlap(lanes->spans[sample], range))
                continue;
            if (out->count == limit)
                return false;
            vector_push(out, sample);
        }
    }
    return true;
}

bool lane_find_next(const struct lanes *lanes, size_t lane, uint64_t time_ns, uint32_t *out) {
    const struct lane_block *chosen = NULL;
    vector_each (block, &lanes->blocks[lane])
        if (block->states % (1u << STATE_BLOCKED) && (!chosen || chosen->extent.end_ns <= time_ns))
            chosen = block;
    for (size_t i = 0; chosen && i < chosen->count; i++) {
        if (sample_is_wait(&lanes->profile->samples, chosen->samples[i]))
            continue;
        *out = chosen->samples[i];
        if (lanes->spans[*out].end_ns > time_ns)
            break;
    }
    return chosen;
}

bool lanes_have_state(const struct lanes *lanes, enum state state) {
    for (size_t lane = 0; lane < lanes->total; lane++)
        vector_each (block, &lanes->blocks[lane])
            if (block->sums_ns[state] > 0)
                return true;
    return false;
}
