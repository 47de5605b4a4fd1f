#include "query/timeline/lanes.h"

#include "base/memory.h"
#include "base/parallel.h"

enum {
    BLOCK_SIZE = 64,
    SHARE_SIZE = 4096, /* of blocks that one thread adds up at a time */
};

struct lane_block {
    struct time_range extent;
    uint64_t sums_ns[STATE_COUNT];
    uint32_t states; /* the set of those in it */
    uint32_t count;
    uint32_t samples[BLOCK_SIZE];
};

uint32_t lane_of_sample(const struct profile *profile, enum lane_owner owner, size_t sample) {
    enum dimension dimension = owner == LANES_OF_CPUS ? DIMENSION_CPU : DIMENSION_THREAD;
    return lane_of_id(profile, owner, sample_id(&profile->samples, sample, dimension));
}

static inline void add(struct lanes *lanes, size_t lane, size_t sample) {
    __auto_type blocks = &lanes->blocks[lane];
    if (blocks->count == 0 || vector_last(blocks)->count == BLOCK_SIZE)
        vector_push(blocks, (struct lane_block){lanes->spans[sample]});
    struct lane_block *block = vector_last(blocks);
    enum state state = sample_state(&lanes->profile->samples, sample);
    block->extent = ranges_join(block->extent, lanes->spans[sample]);
    uint64_t length_ns = sample_length_ns(&lanes->profile->samples, sample);
    block->sums_ns[state] += length_ns;
    lanes->states |= (unsigned)(length_ns > 0) << state;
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

static bool holds(const struct ruler *ruler, size_t bin, struct time_range span) {
    return span.begin_ns >= ruler->edges_ns[bin] && span.end_ns <= ruler->edges_ns[bin + 1];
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

struct summing {
    const struct lanes *lanes;
    size_t lane;
    struct ruler ruler;
    const bool *passes;
    size_t sum_count;
    _Atomic uint64_t *sums_ns;
};

static void add_samples(const struct summing *summing, const struct lane_block *block, size_t bin,
                        uint64_t *sums_ns) {
    const struct profile_samples *samples = &summing->lanes->profile->samples;
    const struct ruler ruler = summing->ruler;
    /* The samples may lie far apart. Read in a loop of their own, their cache misses overlap. */
    struct time_range spans[BLOCK_SIZE];
    uint64_t amounts_ns[BLOCK_SIZE], kept_ns[BLOCK_SIZE];
    size_t rows[BLOCK_SIZE], count = block->count, kept_row = STATE_COUNT * ruler.count;
    for (size_t i = 0; i < count; i++) {
        spans[i] = summing->lanes->spans[block->samples[i]];
        amounts_ns[i] = sample_length_ns(samples, block->samples[i]);
        kept_ns[i] = summing->passes ? amounts_ns[i] * summing->passes[block->samples[i]] : 0;
        rows[i] = sample_state(samples, block->samples[i]) * ruler.count;
    }
    for (size_t i = 0; i < count; i++) {
        if (!holds(&ruler, bin, spans[i]))
            bin = find_bin(&ruler, spans[i].begin_ns);
        if (holds(&ruler, bin, spans[i])) {
            sums_ns[rows[i] + bin] += amounts_ns[i];
            sums_ns[kept_row + rows[i] + bin] += kept_ns[i];
        } else if (spans[i].end_ns > ruler.edges_ns[0]) {
            spread(&ruler, spans[i], amounts_ns[i], sums_ns + rows[i]);
            if (kept_ns[i])
                spread(&ruler, spans[i], kept_ns[i], sums_ns + kept_row + rows[i]);
        }
    }
}

static void add_share(void *context, size_t share) {
    const struct summing *summing = context;
    const struct ruler *ruler = &summing->ruler;
    struct time_range range = {ruler->edges_ns[0], ruler->edges_ns[ruler->count]};
    __auto_type blocks = &summing->lanes->blocks[summing->lane];
    AUTO(free) uint64_t *sums_ns = NULL;
    for (size_t i = share * SHARE_SIZE; i < MIN((share + 1) * SHARE_SIZE, blocks->count); i++) {
        const struct lane_block *block = &blocks->items[i];
        if (!ranges_overlap(block->extent, range))
            continue;
        sums_ns = sums_ns ?: NEW_ARRAY(uint64_t, summing->sum_count);
        size_t bin = find_bin(ruler, block->extent.begin_ns);
        if (summing->passes || !holds(ruler, bin, block->extent))
            add_samples(summing, block, bin, sums_ns);
        else
            for (enum state state = 0; state < STATE_COUNT; state++)
                sums_ns[state * ruler->count + bin] += block->sums_ns[state];
    }
    for (size_t i = 0; sums_ns && i < summing->sum_count; i++)
        if (sums_ns[i])
            summing->sums_ns[i] += sums_ns[i];
}

uint64_t *lane_sum(const struct lanes *lanes, size_t lane, struct bins bins, const bool *passes) {
    AUTO(free) uint64_t *edges_ns = NEW_ARRAY(uint64_t, bins.count + 1);
    for (size_t bin = 0; bin <= bins.count; bin++)
        edges_ns[bin] = bins_edge_ns(bins, bin);
    struct ruler ruler = {bins.count, edges_ns, (double)bins.count / (double)bins_length_ns(bins)};
    size_t sum_count = 2 * bins.count * STATE_COUNT;
    struct summing summing = {lanes,  lane,      ruler,
                              passes, sum_count, NEW_ARRAY(_Atomic uint64_t, sum_count)};
    parallel_for(howmany(lanes->blocks[lane].count, SHARE_SIZE), add_share, &summing);
    return (uint64_t *)summing.sums_ns;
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
