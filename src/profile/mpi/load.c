/* Loads the records of MPI, and makes samples of the time that ranks waited for each other. */
#include "profile/load/load.h"

#include "base/memory.h"
#include "profile/mpi/matching.h"

/* Sums and differences of a few times then fit in 63 bits. It is 36 years. */
#define TIME_LIMIT_NS (UINT64_C(1) << 60)

void loader_read_mpi_traffic(struct loader *loader, struct record_mpi_traffic traffic) {
    traffic.thread = loader_mention_thread(loader, traffic.thread);
    if (traffic.from_rank < RECORD_RANK_LIMIT && traffic.to_rank < RECORD_RANK_LIMIT)
        vector_push(&loader->profile->mpi.traffic, traffic);
}

void loader_read_mpi_part(struct loader *loader, struct record_mpi_part part) {
    part.thread = loader_mention_thread(loader, part.thread);
    part.stack = loader_mention_stack(loader, part.stack) ?: UNKNOWN_STACK;
    part.callee = loader_mention_callee(loader, part.callee);
    part.duration_ns = MIN(part.duration_ns, part.end_ns);
    part.lead_ns = MIN(part.lead_ns, part.end_ns - part.duration_ns);
    if (part.pattern < MPI_PATTERN_COUNT && part.end_ns < TIME_LIMIT_NS)
        vector_push(&loader->mpi_parts, (struct mpi_part){part});
}

struct caller {
    bool has_calls;
    uint64_t time_ns;
    uint64_t init_end_ns, finalize_begin_ns, last_end_ns;
};

static void note_call(struct profile *profile, const struct record_operation *call,
                      struct caller *caller) {
    const struct profile_callee *callee = &profile->callees.items[call->callee];
    uint64_t begin_ns = call->time_ns - MIN(call->duration_ns, call->time_ns);
    caller->has_calls = true;
    caller->last_end_ns = MAX(caller->last_end_ns, call->time_ns);
    if (callee->kind != CALLEE_MPI_LIFETIME)
        caller->time_ns += call->duration_ns;
    else if (strstr(profile_string(profile, callee->name), "_Init"))
        caller->init_end_ns = MAX(caller->init_end_ns, call->time_ns);
    else
        caller->finalize_begin_ns = MIN(caller->finalize_begin_ns ?: UINT64_MAX, begin_ns);
    if (call->flags & OPERATION_IS_OPEN)
        vector_push(&profile->mpi.open_calls,
                    (struct mpi_open_call){call->thread, call->stack, call->callee});
}

static int compare_ranks(const void *left, const void *right) {
    const struct mpi_rank *a = left, *b = right;
    return COMPARE(a->rank, b->rank);
}

const struct mpi_rank *profile_mpi_rank(const struct profile_mpi *mpi, uint32_t rank) {
    return mpi->ranks.count > 0 ? bsearch(&(struct mpi_rank){rank}, mpi->ranks.items,
                                          mpi->ranks.count, sizeof *mpi->ranks.items, compare_ranks)
                                : NULL;
}

static struct mpi_rank describe_rank(const struct profile *profile, uint32_t id,
                                     const struct caller *caller) {
    const struct profile_thread *thread = &profile->threads.items[id];
    const struct profile_process *process = process_of_thread(profile, id);
    bool has_end =
        process->part ? profile->job.parts.items[process->part - 1].has_end : profile->has_end;
    bool is_cut = !has_end && !caller->finalize_begin_ns;
    struct time_range work = {caller->init_end_ns ?: thread->begin_ns,
                              caller->finalize_begin_ns
                                  ?: (is_cut ? caller->last_end_ns : thread->end_ns)};
    return (struct mpi_rank){process->rank, id, work, is_cut};
}

static void list_ranks(struct loader *loader) {
    struct profile *profile = loader->profile;
    struct profile_mpi *mpi = &profile->mpi;
    AUTO(free) struct caller *callers = NEW_ARRAY(struct caller, profile->threads.count);
    vector_each (call, &loader->operations)
        if (call->kind == OPERATION_MPI_CALL)
            note_call(profile, call, &callers[call->thread]);
    AUTO(map) struct map places = {0};
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        const struct profile_process *process = process_of_thread(profile, id);
        if (!callers[id].has_calls || process->rank == PROFILE_UNKNOWN_NUMBER)
            continue;
        struct mpi_rank rank = describe_rank(profile, id, &callers[id]);
        uint64_t place = map_get(&places, rank.rank);
        if (!place) {
            vector_push(&mpi->ranks, rank);
            map_put(&places, rank.rank, mpi->ranks.count);
        } else if (callers[id].time_ns > callers[mpi->ranks.items[place - 1].thread].time_ns) {
            mpi->ranks.items[place - 1] = rank;
        }
        mpi->size = MAX(mpi->size, MAX(process->job_size, process->rank + 1));
    }
    vector_sort(&mpi->ranks, compare_ranks);
}

static int compare_parts(const void *left, const void *right) {
    const struct record_mpi_part *a = left, *b = right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->end_ns, b->end_ns);
}

static void order_parts(part_list *parts) {
    for (size_t i = 1; i < parts->count; i++) {
        if (compare_parts(&parts->items[i - 1], &parts->items[i]) > 0) {
            vector_sort(parts, compare_parts);
            return;
        }
    }
}

/* All processes of one trace have the same. */
static uint32_t clock_of(const struct profile *profile, uint32_t thread) {
    uint32_t part = process_of_thread(profile, thread)->part;
    return part ? profile->job.parts.items[part - 1].clock : 0;
}

static void number_hosts(struct matching *matching) {
    const struct profile *profile = matching->profile;
    AUTO(map) struct map numbers = {0};
    uint32_t first = profile->mpi.ranks.count > 0 ? profile->mpi.ranks.items->thread : 0;
    vector_push(&matching->hosts, clock_of(profile, first));
    map_put(&numbers, matching->hosts.items[0], 1);
    vector_each (part, &matching->parts) {
        uint32_t name = clock_of(profile, part->record.thread);
        if (!map_get(&numbers, name)) {
            vector_push(&matching->hosts, name);
            map_put(&numbers, name, matching->hosts.count);
        }
        part->host = map_get(&numbers, name) - 1;
    }
}

static void gather_instances(struct matching *matching) {
    AUTO(interner) struct interner keys = {0};
    AUTO(free) uint32_t *instances = NEW_ARRAY(uint32_t, matching->parts.count);
    id_vector *starts = &matching->starts;
    vector_resize(starts, 1);
    for (size_t i = 0; i < matching->parts.count; i++) {
        const struct record_mpi_part *record = &matching->parts.items[i].record;
        uint64_t key[] = {record->communicator, record->sequence};
        if (record->pattern >= MPI_PATTERN_SEND)
            continue;
        instances[i] = interner_add(&keys, bytes_of(key, sizeof key), NULL);
        vector_resize(starts, interner_count(&keys) + 1);
        starts->items[instances[i]]++;
    }
    for (size_t i = 1; i < starts->count; i++)
        starts->items[i] += starts->items[i - 1];
    vector_resize(&matching->members, *vector_last(starts));
    AUTO(free) uint32_t *filled = NEW_ARRAY(uint32_t, starts->count);
    for (size_t i = 0; i < matching->parts.count; i++)
        if (instances[i])
            matching->members.items[starts->items[instances[i] - 1] + filled[instances[i]]++] = i;
}

static void sample_waits(const struct matching *matching) {
    struct profile *profile = matching->profile;
    struct profile_samples *samples = &profile->samples;
    vector_each (part, &matching->parts) {
        const struct record_mpi_part *record = &part->record;
        if (part->wait_ns == 0)
            continue;
        size_t i = profile_samples_add(samples);
        sample_set_id(samples, i, DIMENSION_STACK, record->stack);
        sample_set_id(samples, i, DIMENSION_THREAD, record->thread);
        sample_set_id(samples, i, DIMENSION_ACTIVITY, ACTIVITY_MPI_DELAY);
        sample_set_id(samples, i, DIMENSION_CALLEE, record->callee);
        sample_set_time_ns(
            samples, i,
            MIN(record->end_ns - record->duration_ns + part->wait_ns, profile->elapsed_ns));
        sample_set_duration_ns(samples, i, part_weighted_wait_ns(part));
        if (sample_duration_ns(samples, i) > part->wait_ns)
            profile->mpi.estimated_ns += sample_duration_ns(samples, i);
    }
}

static void matching_deinit(struct matching *matching) {
    vector_deinit(&matching->members);
    vector_deinit(&matching->starts);
    vector_deinit(&matching->hosts);
}
DEFINE_AUTO_DEINIT(matching)

/* False if there is nothing to match. */
static bool begin_matching(struct loader *loader, struct matching *matching) {
    list_ranks(loader);
    *matching =
        (struct matching){loader->profile, {loader->mpi_parts.items, loader->mpi_parts.count}};
    if (matching->parts.count == 0)
        return false;
    order_parts(&matching->parts);
    number_hosts(matching);
    gather_instances(matching);
    matching_align_clocks(matching);
    return true;
}

void loader_compare_clocks(struct loader *loader) {
    AUTO(matching) struct matching matching;
    begin_matching(loader, &matching);
}

void loader_finish_mpi(struct loader *loader) {
    AUTO(matching) struct matching matching;
    if (!begin_matching(loader, &matching))
        return;
    matching_find_waits(&matching);
    matching_blame(&matching);
    sample_waits(&matching);
}

void profile_mpi_deinit(struct profile_mpi *mpi) {
    vector_deinit(&mpi->ranks);
    vector_deinit(&mpi->open_calls);
    vector_deinit(&mpi->traffic);
    vector_deinit(&mpi->offsets);
}
