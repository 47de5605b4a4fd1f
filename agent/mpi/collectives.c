#include "mpi/collectives.h"

#include "mpi/messages.h"

/* So many instances are all kept, and then half as many each time that their number doubles. */
enum { WHOLE_BITS = 10 };

/* The letters of a count and a type, and of arrays of those. */
struct side {
    char count, type, counts, types;
};
static const struct side sent = {'c', 't', 'v', 'w'}, received = {'C', 'T', 'V', 'W'};

static bool is_root(const struct call *call) {
    const struct group *group = call->group;
    return call_has(call, 'r') && call_int(call, 'r') == (group->is_inter ? abi.root : group->rank);
}

static enum mpi_pattern pattern_of(const struct call *call) {
    enum shape shape = call->callee->shape;
    if (call_has(call, 'r'))
        return shape <= SHAPE_SCATTER ? MPI_PATTERN_FROM_ROOT : MPI_PATTERN_TO_ROOT;
    /* With counts of its own for each rank, one may have nothing to wait for. */
    bool is_uneven = call_has(call, 'v') || call_has(call, 'V');
    return shape >= SHAPE_BARRIER && !is_uneven ? MPI_PATTERN_ALL : MPI_PATTERN_LOOSE;
}

/* A hash picks them, since a program's calls repeat with some period. */
static uint32_t weight_of(const struct group *group) {
    int bits = 64 - __builtin_clzll((group->age + group->sequence - 1) | 1);
    uint32_t weight = UINT32_C(1) << MIN(MAX(bits - WHOLE_BITS, 0), 31);
    return groups_mix(group->identity, group->sequence) & (weight - 1) ? 0 : weight;
}

void collectives_join(struct call *call) {
    struct group *group = call->group;
    struct mpi_part *part = &call->part;
    part->sequence = ++group->sequence;
    part->size = group->size + (group->is_inter ? group->peer_count : 0);
    part->communicator = part->size > 1 ? group->identity : 0;
    part->weight = weight_of(group);
    part->pattern = pattern_of(call);
    part->flags =
        (is_root(call) ? MPI_PART_IS_ROOT : 0) | (group->is_inter ? MPI_PART_IS_INTER : 0);
}

/* For a rank that comes late the call is short. But the time since the last one is much the same
 * for it as for those that wait, so all of them keep the instance. */
void collectives_leave(const struct call *call, struct group *group, struct mpi_part part) {
    part.begin_ns = call->part.begin_ns;
    part.end_ns = call->part.end_ns;
    part.stack = call->part.stack;
    part.function = call->function;
    uint64_t since_ns = group ? MIN(group->ended_ns, part.begin_ns) : part.begin_ns;
    if (part.end_ns - since_ns >= report_long_ns(part.end_ns))
        part.flags |= MPI_PART_IS_LONG;
    if (group)
        group->ended_ns = part.end_ns;
    if (part.weight || part.flags & MPI_PART_IS_LONG)
        report_part(call->caller, &part);
}

static int64_t count_for(const struct call *call, struct side side, int peer) {
    if (!call_has(call, side.counts))
        return call_is_large(call) ? (int64_t)call_word(call, side.count)
                                   : call_int(call, side.count);
    word counts = call_word(call, side.counts);
    return call_is_large(call) ? ((const int64_t *)counts)[peer] : ((const int *)counts)[peer];
}

static uint64_t bytes_for(const struct call *call, struct side side, int peer) {
    return abi_bytes(count_for(call, side, peer),
                     call_has(call, side.types) ? abi_handle_at(call_word(call, side.types), peer)
                                                : call_word(call, side.type));
}

static uint64_t bytes_for_all(const struct call *call, struct side side, int peer_count) {
    if (!call_has(call, side.counts))
        return bytes_for(call, side, 0) * peer_count;
    bool has_types = call_has(call, side.types);
    uint64_t total = 0;
    for (int peer = 0; peer < peer_count; peer++)
        total += has_types ? bytes_for(call, side, peer) : (uint64_t)count_for(call, side, peer);
    return has_types ? total : abi_bytes((int64_t)total, call_word(call, side.type));
}

/* Those that it sends to, in the order of its arguments; NULL if they cannot be told. */
static const int *list_neighbors(const struct call *call, int *count) {
    word handle = call->group->handle;
    int topology = 0, in_count = 0, is_weighted, *ranks = NULL;
    bool is_told = ASK(Topo_test, handle, &topology);
    if (is_told && topology == abi.cartesian && ASK(Cartdim_get, handle, count)) {
        ranks = report_scratch(call->caller, (*count *= 2) * sizeof *ranks);
        for (int i = 0; ranks && i < *count; i += 2)
            is_told &= ASK(Cart_shift, handle, i / 2, 1, &ranks[i], &ranks[i + 1]);
    } else if (is_told && topology == abi.graph &&
               ASK(Graph_neighbors_count, handle, call->group->rank, count)) {
        ranks = report_scratch(call->caller, *count * sizeof *ranks);
        is_told = ranks && ASK(Graph_neighbors, handle, call->group->rank, *count, ranks);
    } else if (is_told && topology == TOPOLOGY_DISTRIBUTED &&
               ASK(Dist_graph_neighbors_count, handle, &in_count, count, &is_weighted)) {
        size_t most = MAX(in_count, *count);
        ranks = report_scratch(call->caller, 4 * most * sizeof *ranks);
        is_told = ranks && ASK(Dist_graph_neighbors, handle, in_count, ranks + most,
                               ranks + 2 * most, *count, ranks, ranks + 3 * most);
    }
    return is_told ? ranks : NULL;
}

static uint64_t account_neighbors(const struct call *call) {
    int count = 0;
    const int *ranks = list_neighbors(call, &count);
    uint64_t total = 0;
    for (int i = 0; ranks && i < count; i++) {
        uint64_t bytes = ranks[i] == abi.proc_null ? 0 : bytes_for(call, sent, i);
        int peer = groups_world_rank(call->caller, call->group, ranks[i]);
        if (peer >= 0 && !call_has(call, 'p'))
            report_add(call->caller,
                       (struct mpi_subject){MPI_SUM_TO_RANK, MPI_ROUTE_NEIGHBOR, peer},
                       call->part.end_ns, 1, bytes);
        total += bytes;
    }
    return total;
}

/* It reads only the arguments that count on this rank: the others may be anything. */
static uint64_t account_data(const struct call *call) {
    const struct group *group = call->group;
    if (!group || (group->is_inter && call_has(call, 'r') && call_int(call, 'r') == abi.proc_null))
        return 0;
    bool is_in_place = call_has(call, 'b') && call_word(call, 'b') == abi.in_place;
    switch (call->callee->shape) {
    case SHAPE_BROADCAST:
    case SHAPE_REDUCE:
    case SHAPE_SCAN:
        return bytes_for(call, sent, 0);
    case SHAPE_REDUCE_SCATTER:
        return bytes_for_all(call, sent, group->size);
    case SHAPE_GATHER:
        if (group->is_inter && is_root(call))
            return bytes_for_all(call, received, group->peer_count);
        return bytes_for(call, is_in_place ? received : sent, group->rank);
    case SHAPE_SCATTER:
        return is_root(call) ? bytes_for_all(call, sent, group->peer_count)
                             : bytes_for(call, received, 0);
    case SHAPE_ALL_TO_ALL:
        return bytes_for_all(call, is_in_place ? received : sent, group->peer_count);
    case SHAPE_NEIGHBOR:
        return account_neighbors(call);
    default:
        return 0;
    }
}

/* A read may meet the end of the file. */
static uint64_t account_file(const struct call *call) {
    uint64_t bytes = messages_bytes(call);
    if (call->callee->shape == SHAPE_WRITE || !call_has(call, 'S'))
        return bytes;
    return MIN(bytes, abi_status_bytes(call_word(call, 'S')));
}

uint64_t collectives_account(struct call *call) {
    enum shape shape = call->callee->shape;
    if (call_has(call, 'N') || call_has(call, 'M'))
        groups_add_made(call);
    uint64_t bytes =
        shape == SHAPE_READ || shape == SHAPE_WRITE ? account_file(call) : account_data(call);
    if (call_has(call, 'p')) {
        requests_follow(call, (struct request){REQUEST_SEND, .peer = -1, .bytes = bytes});
        return 0;
    }
    if (call->part.communicator && call_has(call, 'q'))
        requests_follow(call, (struct request){REQUEST_COLLECTIVE, .part = call->part});
    else if (call->part.communicator)
        collectives_leave(call, call->group, call->part);
    return bytes;
}
