/* Finds how long each call waited for a rank that came later, and for which. */
#include "base/memory.h"
#include "profile/mpi/matching.h"

struct instance {
    struct mpi_part *parts; /* all of the job's */
    const uint32_t *members;
    size_t count;
};

static struct mpi_part *member(struct instance instance, size_t index) {
    return &instance.parts[instance.members[index]];
}

static bool share_clock(const struct mpi_part *a, const struct mpi_part *b) {
    return a->host == b->host || (a->is_aligned && b->is_aligned);
}

/* A collective that all leave together needs no other to tie its clocks. */
static bool align(struct instance instance) {
    bool is_shared = true, synchronizes = true;
    for (size_t i = 0; i < instance.count; i++) {
        is_shared &= share_clock(member(instance, 0), member(instance, i));
        synchronizes &= part_synchronizes(member(instance, i));
    }
    for (size_t i = 0; !is_shared && synchronizes && i < instance.count; i++)
        member(instance, i)->ahead_ns = (int64_t)member(instance, i)->record.end_ns;
    return is_shared || synchronizes;
}

/* The last to come; or a root that the others need, if any came before it. */
static struct mpi_part *find_late(struct instance instance) {
    struct mpi_part *last = member(instance, 0), *root = NULL;
    int64_t first_ns = INT64_MAX;
    for (size_t i = 0; i < instance.count; i++) {
        struct mpi_part *part = member(instance, i);
        first_ns = MIN(first_ns, part_begin(part));
        if (part_arrival(part) > part_arrival(last))
            last = part;
        if (part->record.pattern == MPI_PATTERN_FROM_ROOT && part->record.flags & MPI_PART_IS_ROOT)
            root = part;
    }
    return root && part_arrival(root) > first_ns ? root : last;
}

/* A call that returned before the late rank came did not need it. Where all need all, that is an
 * error of the clocks. */
static uint64_t wait_for(const struct mpi_part *part, const struct mpi_part *late) {
    int64_t until_ns = part_arrival(late);
    if (until_ns > part_end(part))
        return part_synchronizes(part) ? part->record.duration_ns : 0;
    return MAX(until_ns - part_begin(part), 0);
}

static void match_collective(struct matching *matching, struct instance instance) {
    struct profile_mpi *mpi = &matching->profile->mpi;
    if (!align(instance)) {
        for (size_t i = 0; i < instance.count; i++)
            mpi->unaligned_ns += member(instance, i)->record.duration_ns;
        return;
    }
    const struct mpi_part *late = find_late(instance);
    uint64_t longest_ns = 0, rest_ns = 0;
    for (size_t i = 0; i < instance.count; i++) {
        struct mpi_part *part = member(instance, i);
        part->wait_ns = wait_for(part, late);
        longest_ns = MAX(longest_ns, part->wait_ns);
        rest_ns += part->record.duration_ns - part->wait_ns;
    }
    /* If some ranks are unseen, and the last of the others waited too, it was not the late one. */
    bool lacks_ranks = instance.count < late->record.size && mpi->ranks.count < mpi->size;
    if (lacks_ranks)
        mpi->unmatched_ns += rest_ns;
    if (lacks_ranks && late->record.duration_ns > longest_ns / 4)
        return;
    for (size_t i = 0; i < instance.count; i++)
        member(instance, i)->late = late - instance.parts + 1;
}

struct message {
    uint32_t from, to;
    uint64_t communicator, tag;
    int64_t begin_ns;
    uint32_t part;
};

static struct message message_of(const struct matching *matching, const struct mpi_part *part) {
    const struct record_mpi_part *record = &part->record;
    uint32_t rank = process_of_thread(matching->profile, record->thread)->rank;
    bool sends = record->pattern == MPI_PATTERN_SEND;
    return (struct message){sends ? rank : record->peer,
                            sends ? record->peer : rank,
                            record->communicator,
                            record->sequence,
                            part_begin(part),
                            part - matching->parts.items};
}

static int compare_channels(const struct message *a, const struct message *b) {
    return COMPARE(map_pair(a->from, a->to), map_pair(b->from, b->to))
               ?: COMPARE(a->communicator, b->communicator) ?: COMPARE(a->tag, b->tag);
}

static int compare_messages(const void *left, const void *right) {
    const struct message *a = left, *b = right;
    return compare_channels(a, b) ?: COMPARE(a->begin_ns, b->begin_ns) ?: COMPARE(b->part, a->part);
}

/* A receive waited for the first send of its channel that began while it lasted. */
static void match_messages(struct matching *matching) {
    struct profile_mpi *mpi = &matching->profile->mpi;
    AUTO(map) struct map hosts = {0}; /* by rank: one of its parts */
    AUTO(vector) VECTOR(struct message) messages = {0};
    vector_each (part, &matching->parts) {
        map_put_pointer(&hosts, process_of_thread(matching->profile, part->record.thread)->rank,
                        part);
        if (part->record.pattern >= MPI_PATTERN_SEND)
            vector_push(&messages, message_of(matching, part));
    }
    vector_sort(&messages, compare_messages);
    const struct message *send = NULL;
    for (size_t i = messages.count; i-- > 0;) {
        const struct message *message = &messages.items[i];
        struct mpi_part *part = &matching->parts.items[message->part];
        const struct mpi_part *sender = map_get_pointer(&hosts, message->from);
        if (part->record.pattern == MPI_PATTERN_SEND) {
            send = message;
        } else if (!sender) {
            mpi->unmatched_ns += mpi->ranks.count < mpi->size ? part->record.duration_ns : 0;
        } else if (!share_clock(part, sender)) {
            mpi->unaligned_ns += part->record.duration_ns;
        } else if (send && compare_channels(send, message) == 0) {
            part->wait_ns = wait_for(part, &matching->parts.items[send->part]);
            part->late = send->part + 1;
        }
    }
}

/* One call may complete several requests, and waited only for the last of them. */
static void keep_longest(part_list *parts) {
    struct mpi_part *longest = parts->items;
    for (struct mpi_part *part = longest + 1; part < parts->items + parts->count; part++) {
        if (part->record.thread != longest->record.thread ||
            part->record.end_ns != longest->record.end_ns) {
            longest = part;
        } else if (part->wait_ns > longest->wait_ns) {
            longest->wait_ns = 0;
            longest = part;
        } else {
            part->wait_ns = 0;
        }
    }
}

void matching_find_waits(struct matching *matching) {
    const uint32_t *starts = matching->starts.items;
    for (size_t i = 0; i + 1 < matching->starts.count; i++)
        match_collective(matching, (struct instance){matching->parts.items,
                                                     matching->members.items + starts[i],
                                                     starts[i + 1] - starts[i]});
    match_messages(matching);
    keep_longest(&matching->parts);
}
