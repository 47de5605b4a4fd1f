#include "analysis/mpi/digest.h"

#include "base/memory.h"
#include "query/filter/sieve.h"
#include "query/fold.h"
#include "query/group/grouping.h"

enum { TIME, WAITING, CAUSED, CALLS, BYTES, AMOUNT_COUNT };

struct reader {
    struct mpi_digest *digest;
    const struct profile *profile;
    struct paths paths;
    struct map ranks; /* places in the digest, plus 1 */
    struct interner sites, functions, causes;
    struct map caused_ns; /* by cause and rank */
    uint64_t *times_ns;   /* by thread */
};

static void add_sum(struct mpi_sum *sum, const uint64_t *amounts) {
    sum->time_ns += amounts[TIME];
    sum->waiting_ns += amounts[WAITING];
    sum->call_count += amounts[CALLS];
    sum->bytes += amounts[BYTES];
}

static void add_site(mpi_site_list *sites, struct interner *keys, struct mpi_site site,
                     const uint64_t *amounts) {
    bool is_new;
    uint32_t id = interner_add(keys, bytes_of(&site, offsetof(struct mpi_site, sum)), &is_new);
    if (is_new)
        vector_push(sites, site);
    add_sum(&sites->items[id - 1].sum, amounts);
}

static void add_cause(struct reader *reader, uint32_t stack, struct mpi_rank_sum *rank,
                      uint64_t caused_ns) {
    const struct profile *profile = reader->profile;
    struct profile_stack own = profile->stacks.items[stack];
    struct mpi_cause cause = {paths_blamed_frame(&reader->paths, profile, stack)->function};
    if (own.mpi_depth >= MPI_ENTRY)
        cause = (struct mpi_cause){
            reader->paths.frames.items[paths_innermost_frame(&reader->paths, stack)].function,
            CAUSE_MPI};
    else if (profile_is_marker(profile, own.location, MARKER_UNSAMPLED))
        cause.kind = CAUSE_UNSAMPLED;
    bool is_new;
    uint32_t id =
        interner_add(&reader->causes, bytes_of(&cause.function, sizeof(uint32_t)), &is_new);
    if (is_new)
        vector_push(&reader->digest->causes, cause);
    struct mpi_cause *sum = &reader->digest->causes.items[id - 1];
    sum->caused_ns += caused_ns;
    reader->digest->caused_ns += caused_ns;
    rank->caused_ns += caused_ns;
    rank->passed_on_ns += cause.kind == CAUSE_MPI ? caused_ns : 0;
    uint64_t before_ns = map_get(&reader->caused_ns, map_pair(id, rank->rank));
    sum->rank_count += before_ns == 0;
    if (before_ns + caused_ns > sum->main_ns) {
        sum->main_rank = rank->rank;
        sum->main_ns = before_ns + caused_ns;
    }
    map_put(&reader->caused_ns, map_pair(id, rank->rank), before_ns + caused_ns);
}

static void add_slice(struct reader *reader, const uint32_t *ids, const uint64_t *amounts) {
    const struct profile *profile = reader->profile;
    struct mpi_digest *digest = reader->digest;
    uint32_t thread = ids[DIMENSION_THREAD], callee = ids[DIMENSION_CALLEE];
    uint32_t number = profile->processes.items[profile->threads.items[thread].process].rank;
    uint64_t place = map_get(&reader->ranks, number);
    struct mpi_rank_sum unranked = {number};
    struct mpi_rank_sum *rank = place ? &digest->ranks.items[place - 1] : &unranked;
    if (amounts[CAUSED])
        add_cause(reader, ids[DIMENSION_STACK], rank, amounts[CAUSED]);
    if (!(amounts[TIME] | amounts[WAITING] | amounts[CALLS] | amounts[BYTES]))
        return;
    const struct frame *frame = paths_blamed_frame(&reader->paths, profile, ids[DIMENSION_STACK]);
    add_sum(&digest->total, amounts);
    add_site(&digest->functions, &reader->functions, (struct mpi_site){callee}, amounts);
    if (profile->callees.items[callee].kind == CALLEE_MPI_LIFETIME) {
        add_sum(&digest->lifetime, amounts);
        return;
    }
    add_site(&digest->sites, &reader->sites,
             (struct mpi_site){callee, frame->function, frame->file, frame->line}, amounts);
    add_sum(&rank->sum, amounts);
    reader->times_ns[thread] += amounts[TIME];
}

static void list_ranks(struct reader *reader, const struct filter *filter) {
    const struct profile *profile = reader->profile;
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, profile, filter);
    vector_each (rank, &profile->mpi.ranks) {
        if (!sieve.threads[rank->thread])
            continue;
        uint32_t host = profile->processes.items[profile->threads.items[rank->thread].process].host;
        vector_push(&reader->digest->ranks, (struct mpi_rank_sum){rank->rank, host});
        map_put(&reader->ranks, rank->rank, reader->digest->ranks.count);
    }
}

static void measure_ranks(struct reader *reader, const struct filter *filter) {
    struct mpi_digest *digest = reader->digest;
    for (size_t i = 0; i < filter->condition_count; i++)
        if (filter->conditions[i].attribute->dimension != DIMENSION_THREAD)
            return;
    vector_each (known, &reader->profile->mpi.ranks) {
        uint64_t place = map_get(&reader->ranks, known->rank);
        if (!place)
            continue;
        struct mpi_rank_sum *rank = &digest->ranks.items[place - 1];
        rank->span_ns = filter_recorded_ns(filter, reader->profile, known->thread, known->work);
        rank->useful_ns = rank->span_ns - MIN(reader->times_ns[known->thread], rank->span_ns);
        digest->span_ns += rank->span_ns;
        digest->useful_ns += rank->useful_ns;
        digest->longest_span_ns = MAX(digest->longest_span_ns, rank->span_ns);
        digest->most_useful_ns = MAX(digest->most_useful_ns, rank->useful_ns);
    }
}

static int compare_sites(const void *left, const void *right) {
    const struct mpi_site *a = left, *b = right;
    return COMPARE(b->sum.time_ns, a->sum.time_ns) ?: memcmp(a, b, offsetof(struct mpi_site, sum));
}

static int compare_causes(const void *left, const void *right) {
    const struct mpi_cause *a = left, *b = right;
    return COMPARE(b->caused_ns, a->caused_ns) ?: COMPARE(a->function, b->function);
}

void mpi_digest_init(struct mpi_digest *digest, const struct profile *profile,
                     const struct query *query) {
    *digest = (struct mpi_digest){true};
    AUTO(free) uint64_t *times_ns = NEW_ARRAY(uint64_t, profile->threads.count);
    struct reader reader = {digest, profile, .times_ns = times_ns};
    paths_init(&reader.paths, profile, query);
    list_ranks(&reader, &query->filter);
    struct query own = *query;
    for (own.metric_count = 0; own.metric_count < AMOUNT_COUNT; own.metric_count++)
        own.metrics[own.metric_count] = metric_of(profile, METRIC_MPI_TIME + own.metric_count);
    AUTO(fold) struct fold fold;
    fold_init_among(&fold, profile, &own,
                    DIMENSION_BIT(DIMENSION_THREAD) | DIMENSION_BIT(DIMENSION_CALLEE),
                    ACTIVITIES_OF_MPI);
    for (size_t i = 0; i < fold.slices.count; i++)
        add_slice(&reader, fold_ids(&fold, i), sums_of(&fold.sums, i));
    measure_ranks(&reader, &query->filter);
    vector_sort(&digest->sites, compare_sites);
    vector_sort(&digest->functions, compare_sites);
    vector_sort(&digest->causes, compare_causes);
    paths_deinit(&reader.paths);
    map_deinit(&reader.ranks);
    map_deinit(&reader.caused_ns);
    interner_deinit(&reader.sites);
    interner_deinit(&reader.functions);
    interner_deinit(&reader.causes);
}

void mpi_digest_deinit(struct mpi_digest *digest) {
    vector_deinit(&digest->ranks);
    vector_deinit(&digest->sites);
    vector_deinit(&digest->functions);
    vector_deinit(&digest->causes);
}

const char *mpi_place_text(const struct profile *profile, uint32_t function, uint32_t file,
                           uint32_t line, struct arena *arena) {
    const char *name = profile_function_name(profile, function);
    return file && line
               ? arena_format(arena, "%s (%s:%u)", name,
                              profile_string(profile, profile->files.items[file].name), line)
               : name;
}
