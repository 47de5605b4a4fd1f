/* Charges the time that ranks waited to the code that made another late.
 *
 * What the late rank ran last need not be the cause: it may have fallen behind earlier, in code
 * that the others got through sooner. So its samples since it last met any rank are held against
 * theirs over the same stretch, and each function is charged by how much longer it ran. Single
 * stretches have few samples, so all that end in one call site of one thread are added up. */
#include "base/memory.h"
#include "profile/mpi/matching.h"

/* These bound the work for one late call, however many ranks waited and for how long. */
enum { WITNESS_LIMIT = 4, STRETCH_SAMPLE_LIMIT = 256 };

/* A call that others waited for. */
struct delay {
    const struct mpi_part *late;
    uint64_t cost_ns, longest_ns; /* of all their waits, and of one */
    uint64_t length_ns;           /* of the stretch before it */
    const struct mpi_part *witnesses[WITNESS_LIMIT];
    size_t waiter_count;
};
typedef VECTOR(struct delay) delay_list;

struct balance {
    double late_ns, others_ns;
    bool is_used;
};

struct blamer {
    struct profile *profile;
    const struct mpi_part *first_part;
    uint32_t *entries;        /* by stack: one that leads from it into MPI, or 0 */
    id_vector *samples;       /* by thread, in order of time; of those that matter */
    struct balance *balances; /* by function, and then one for time without samples */
    id_vector used;           /* of those */
    uint32_t unsampled_stack;
};

struct piece {
    uint32_t stack;
    uint64_t end_ns;
    double time_ns;
};
typedef VECTOR(struct piece) piece_list;

static uint64_t own_arrival_ns(const struct mpi_part *part) {
    return part->record.end_ns - part->record.duration_ns - part->record.lead_ns;
}

static uint64_t work_begin_ns(const struct profile *profile, uint32_t thread) {
    const struct mpi_rank *rank =
        profile_mpi_rank(&profile->mpi, process_of_thread(profile, thread)->rank);
    return MAX(rank ? rank->work.begin_ns : 0, profile->threads.items[thread].begin_ns);
}

/* Back to the thread's last call that ended before anyone began to wait. */
static uint64_t stretch_length_ns(const struct matching *matching, const struct delay *delay) {
    const struct mpi_part *late = delay->late, *low = matching->parts.items, *high = late;
    uint64_t arrival_ns = own_arrival_ns(late);
    uint64_t latest_ns = arrival_ns - MIN(delay->longest_ns, arrival_ns);
    while (low < high) {
        const struct mpi_part *middle = low + (high - low) / 2;
        if (middle->record.thread < late->record.thread || middle->record.end_ns <= latest_ns)
            low = middle + 1;
        else
            high = middle;
    }
    bool has_earlier = low > matching->parts.items && low[-1].record.thread == late->record.thread;
    return arrival_ns -
           (has_earlier ? low[-1].record.end_ns
                        : MIN(work_begin_ns(matching->profile, late->record.thread), latest_ns));
}

static int compare_sites(const void *left, const void *right) {
    const struct record_mpi_part *a = &((const struct delay *)left)->late->record;
    const struct record_mpi_part *b = &((const struct delay *)right)->late->record;
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->stack, b->stack);
}

static delay_list list_delays(const struct matching *matching) {
    delay_list delays = {0};
    AUTO(free) uint32_t *places = NEW_ARRAY(uint32_t, matching->parts.count + 1);
    vector_each (part, &matching->parts) {
        if (!part->late || part->wait_ns == 0)
            continue;
        if (!places[part->late]) {
            vector_push(&delays, (struct delay){&matching->parts.items[part->late - 1]});
            places[part->late] = delays.count;
        }
        struct delay *delay = &delays.items[places[part->late] - 1];
        delay->cost_ns += part_weighted_wait_ns(part);
        delay->longest_ns = MAX(delay->longest_ns, part->wait_ns);
        /* Each place goes to the longest wait among every so many. */
        const struct mpi_part **witness = &delay->witnesses[delay->waiter_count++ % WITNESS_LIMIT];
        if (!*witness || part->wait_ns > (*witness)->wait_ns)
            *witness = part;
    }
    vector_each (delay, &delays)
        delay->length_ns = stretch_length_ns(matching, delay);
    vector_sort(&delays, compare_sites);
    return delays;
}

static int compare_samples(const void *left, const void *right, void *samples) {
    return COMPARE(sample_time_ns(samples, *(const uint32_t *)left),
                   sample_time_ns(samples, *(const uint32_t *)right));
}

static void index_samples(struct blamer *blamer, const delay_list *delays) {
    const struct profile *profile = blamer->profile;
    const struct profile_samples *samples = &profile->samples;
    enum { WANTED = 1, DISORDERED };
    AUTO(free) uint8_t *states = NEW_ARRAY(uint8_t, profile->threads.count);
    vector_each (delay, delays) {
        states[delay->late->record.thread] = WANTED;
        for (size_t i = 0; i < MIN(delay->waiter_count, WITNESS_LIMIT); i++)
            states[delay->witnesses[i]->record.thread] = WANTED;
    }
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t thread = sample_id(samples, i, DIMENSION_THREAD);
        id_vector *own = &blamer->samples[thread];
        /* Being preempted is no code's doing. */
        if (!states[thread] ||
            !sample_is_among(samples, i, ACTIVITIES_ON_CPU | ACTIVITY_BIT(ACTIVITY_BLOCKED)))
            continue;
        if (own->count > 0 &&
            sample_time_ns(samples, *vector_last(own)) > sample_time_ns(samples, i))
            states[thread] = DISORDERED;
        vector_push(own, i);
    }
    for (size_t thread = 0; thread < profile->threads.count; thread++)
        if (states[thread] == DISORDERED)
            qsort_r(blamer->samples[thread].items, blamer->samples[thread].count, sizeof(uint32_t),
                    compare_samples, (void *)samples);
}

static size_t count_until(const struct blamer *blamer, const id_vector *own, uint64_t time_ns) {
    size_t low = 0, high = own->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sample_time_ns(&blamer->profile->samples, own->items[middle]) <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Long calls stand in for the samples within them, which miss a rank that waits off its CPU. */
static void add_calls(const struct blamer *blamer, const struct mpi_part *next, uint64_t begin_ns,
                      uint64_t end_ns, piece_list *pieces) {
    size_t left = pieces->count, count = MIN(next - blamer->first_part, STRETCH_SAMPLE_LIMIT);
    for (size_t i = 1; i <= count; i++) {
        const struct record_mpi_part *call = &(next - i)->record;
        if (call->thread != next->record.thread || call->end_ns <= begin_ns)
            return;
        uint64_t from_ns = MAX(call->end_ns - call->duration_ns, begin_ns);
        uint64_t to_ns = MIN(call->end_ns, end_ns);
        if (!(call->flags & MPI_PART_IS_LONG) || !blamer->entries[call->stack] || to_ns <= from_ns)
            continue;
        double time_ns = (double)(to_ns - from_ns);
        for (; left > 0 && pieces->items[left - 1].end_ns > from_ns; left--) {
            struct piece *piece = &pieces->items[left - 1];
            if (piece->end_ns <= to_ns && blamer->profile->stacks.items[piece->stack].mpi_depth)
                piece->time_ns = 0;
            else if (piece->end_ns <= to_ns) /* the user's code, called back */
                time_ns -= piece->time_ns;
        }
        vector_push(pieces, (struct piece){blamer->entries[call->stack], to_ns, MAX(time_ns, 0)});
        end_ns = from_ns; /* one call may be several parts */
    }
}

/* What the thread of a call did in the time before a moment, which is no later than that call. */
static void find_pieces(const struct blamer *blamer, const struct mpi_part *next, uint64_t end_ns,
                        uint64_t length_ns, piece_list *pieces) {
    const struct profile_samples *samples = &blamer->profile->samples;
    const id_vector *own = &blamer->samples[next->record.thread];
    uint64_t begin_ns = end_ns - MIN(length_ns, end_ns);
    size_t first = count_until(blamer, own, begin_ns);
    size_t count = count_until(blamer, own, end_ns) - first;
    size_t kept = MIN(count, STRETCH_SAMPLE_LIMIT);
    pieces->count = 0;
    for (size_t i = 0; i < kept; i++) {
        uint32_t sample = own->items[first + i * count / kept];
        uint64_t time_ns =
            sample_weight_ns(samples, sample) +
            MIN(sample_off_cpu_ns(samples, sample), sample_time_ns(samples, sample) - begin_ns);
        vector_push(pieces, (struct piece){sample_id(samples, sample, DIMENSION_STACK),
                                           sample_time_ns(samples, sample),
                                           (double)time_ns * count / kept});
    }
    add_calls(blamer, next, begin_ns, end_ns, pieces);
}

static struct balance *balance_at(struct blamer *blamer, uint32_t index) {
    if (!blamer->balances[index].is_used)
        vector_push(&blamer->used, index);
    blamer->balances[index].is_used = true;
    return &blamer->balances[index];
}

/* All of MPI's own code counts as one function. */
static struct balance *balance_of(struct blamer *blamer, const struct piece *piece) {
    const struct profile *profile = blamer->profile;
    struct profile_stack stack = profile->stacks.items[piece->stack];
    uint32_t scope = profile->locations.items[stack.location].scope;
    return balance_at(blamer, stack.mpi_depth ? 0 : profile->scopes.items[scope].function);
}

static struct balance *unsampled_balance(struct blamer *blamer) {
    return balance_at(blamer, blamer->profile->functions.count);
}

static double excess_ns(const struct balance *balance) {
    return MAX(MAX(balance->late_ns, 0) - MAX(balance->others_ns, 0), 0);
}

/* How many waits of that length it caused. */
static double scale_of(const struct delay *delay) {
    return (double)delay->cost_ns / (double)delay->longest_ns;
}

static void weigh(struct blamer *blamer, const struct delay *delay, piece_list *pieces) {
    double scale = scale_of(delay);
    find_pieces(blamer, delay->late, own_arrival_ns(delay->late), delay->length_ns, pieces);
    unsampled_balance(blamer)->late_ns += scale * (double)delay->length_ns;
    vector_each (piece, pieces) {
        balance_of(blamer, piece)->late_ns += scale * piece->time_ns;
        unsampled_balance(blamer)->late_ns -= scale * piece->time_ns;
    }
    size_t count = MIN(delay->waiter_count, WITNESS_LIMIT);
    scale /= (double)count;
    for (size_t i = 0; i < count; i++) {
        const struct mpi_part *witness = delay->witnesses[i];
        uint64_t length_ns = delay->length_ns - MIN(witness->wait_ns, delay->length_ns);
        find_pieces(blamer, witness, witness->record.end_ns - witness->record.duration_ns,
                    length_ns, pieces);
        unsampled_balance(blamer)->others_ns += scale * (double)length_ns;
        vector_each (piece, pieces) {
            balance_of(blamer, piece)->others_ns += scale * piece->time_ns;
            unsampled_balance(blamer)->others_ns -= scale * piece->time_ns;
        }
    }
}

static void charge(struct blamer *blamer, const struct delay *delay, uint32_t stack,
                   uint64_t time_ns, double amount_ns) {
    struct profile_samples *samples = &blamer->profile->samples;
    if (!(amount_ns >= 0.5 && amount_ns < (double)INT64_MAX))
        return;
    size_t i = profile_samples_add(samples);
    sample_set_id(samples, i, DIMENSION_STACK, stack);
    sample_set_id(samples, i, DIMENSION_THREAD, delay->late->record.thread);
    sample_set_id(samples, i, DIMENSION_ACTIVITY, ACTIVITY_MPI_BLAME);
    sample_set_id(samples, i, DIMENSION_CALLEE, delay->late->record.callee);
    sample_set_time_ns(samples, i, MIN(time_ns, blamer->profile->elapsed_ns));
    sample_set_queued_ns(samples, i, (uint64_t)(amount_ns + 0.5));
}

/* The delays of one call site of one thread. */
static void blame_site(struct blamer *blamer, const struct delay *first, const struct delay *end) {
    AUTO(vector) piece_list pieces = {0};
    double cost_ns = 0, all_ns = 0;
    for (const struct delay *delay = first; delay < end; delay++) {
        weigh(blamer, delay, &pieces);
        cost_ns += (double)delay->cost_ns;
    }
    vector_each (index, &blamer->used)
        all_ns += excess_ns(&blamer->balances[*index]);
    double unsampled = all_ns > 0 ? excess_ns(unsampled_balance(blamer)) / all_ns : 1;
    for (const struct delay *delay = first; delay < end; delay++) {
        uint64_t arrival_ns = own_arrival_ns(delay->late);
        charge(blamer, delay, blamer->unsampled_stack, arrival_ns,
               unsampled * (double)delay->cost_ns);
        find_pieces(blamer, delay->late, arrival_ns, delay->length_ns, &pieces);
        vector_each (piece, &pieces) {
            const struct balance *balance = balance_of(blamer, piece);
            if (excess_ns(balance) > 0)
                charge(blamer, delay, piece->stack, piece->end_ns,
                       cost_ns * excess_ns(balance) / all_ns * scale_of(delay) * piece->time_ns /
                           balance->late_ns);
        }
    }
    vector_each (index, &blamer->used)
        blamer->balances[*index] = (struct balance){0};
    blamer->used.count = 0;
}

/* A call's own stack ends in its caller. The caller frees the array. */
static uint32_t *find_entries(const struct profile *profile) {
    const struct profile_stack *stacks = profile->stacks.items;
    uint32_t *entries = NEW_ARRAY(uint32_t, profile->stacks.count);
    for (uint32_t id = 1; id < profile->stacks.count; id++) {
        if (stacks[id].mpi_depth != MPI_ENTRY)
            continue;
        uint32_t site = stacks[id].parent;
        while (stacks[site].mpi_depth != MPI_OUTSIDE)
            site = stacks[site].parent;
        entries[site] = entries[site] ?: id;
    }
    return entries;
}

void matching_blame(const struct matching *matching) {
    struct profile *profile = matching->profile;
    AUTO(vector) delay_list delays = list_delays(matching);
    if (delays.count == 0)
        return;
    AUTO(free) id_vector *samples = NEW_ARRAY(id_vector, profile->threads.count);
    AUTO(free) struct balance *balances = NEW_ARRAY(struct balance, profile->functions.count + 1);
    AUTO(free) uint32_t *entries = find_entries(profile);
    struct blamer blamer = {profile,  matching->parts.items,
                            entries,  samples,
                            balances, .unsampled_stack = profile_add_unsampled_stack(profile)};
    index_samples(&blamer, &delays);
    for (size_t first = 0, end = 1; first < delays.count; first = end++) {
        while (end < delays.count && compare_sites(&delays.items[first], &delays.items[end]) == 0)
            end++;
        blame_site(&blamer, delays.items + first, delays.items + end);
    }
    for (size_t thread = 0; thread < profile->threads.count; thread++)
        vector_deinit(&samples[thread]);
    vector_deinit(&blamer.used);
}
