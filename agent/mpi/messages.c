#include "mpi/messages.h"

/* A rank has many neighbours for each collective, so it keeps fewer parts of each. */
enum { MESSAGE_RARITY = 4 };

uint64_t messages_bytes(const struct call *call) {
    int64_t count = !call_has(call, 'c')                         ? 1
                    : call_is_large(call) || call_has(call, 'k') ? (int64_t)call_word(call, 'c')
                                                                 : call_int(call, 'c');
    return abi_bytes(count, call_word(call, 't')) * (call_has(call, 'k') ? call_int(call, 'k') : 1);
}

static void report_end(const struct call *call, enum mpi_pattern pattern, uint64_t communicator,
                       int peer, uint32_t tag) {
    struct mpi_part part = call->part;
    part.communicator = communicator;
    part.sequence = tag;
    part.peer = peer;
    part.pattern = pattern;
    part.flags = MPI_PART_IS_LONG;
    report_part(call->caller, &part);
}

/* A sender cannot know that it is awaited. But if it has been for long, it has sent nothing. */
void messages_note_sent(const struct call *call, const struct request *send) {
    if (send->peer < 0)
        return;
    uint64_t now_ns = call->part.begin_ns;
    uint64_t *sent_ns = &call->caller->sent_ns[send->peer % REMEMBERED_PEERS];
    report_add(call->caller, (struct mpi_subject){MPI_SUM_TO_RANK, MPI_ROUTE_MESSAGE, send->peer},
               call->part.end_ns, 1, send->bytes);
    if (now_ns - *sent_ns >= MESSAGE_RARITY * report_long_ns(now_ns))
        report_end(call, MPI_PATTERN_SEND, send->part.communicator, send->peer,
                   send->part.sequence);
    *sent_ns = now_ns;
}

void messages_note_received(const struct call *call, const struct group *group,
                            struct status status) {
    uint64_t now_ns = call->part.end_ns;
    int peer = now_ns - call->part.begin_ns >= MESSAGE_RARITY * report_long_ns(now_ns)
                   ? groups_world_rank(call->caller, group, status.source)
                   : -1;
    if (peer >= 0)
        report_end(call, MPI_PATTERN_RECEIVE, group->identity, peer, status.tag);
}

static uint64_t account_send(const struct call *call) {
    int destination = call_int(call, 'd');
    if (destination == abi.proc_null)
        return 0;
    struct request send = {
        REQUEST_SEND,
        .part = {.communicator = call->group ? call->group->identity : 0,
                 .sequence = (uint32_t)call_int(call, 'g')},
        .peer = groups_world_rank(call->caller, call->group, destination),
        .bytes = messages_bytes(call),
    };
    if (call_has(call, 'p')) {
        requests_follow(call, send);
        return 0;
    }
    messages_note_sent(call, &send);
    return send.bytes;
}

static uint64_t account_receive(const struct call *call) {
    if (call_has(call, 's') && call_int(call, 's') == abi.proc_null)
        return 0;
    if (!call_has(call, 'S')) {
        requests_follow(call, (struct request){REQUEST_RECEIVE});
        return 0;
    }
    struct status status = abi_status_at(call_word(call, 'S'), 0);
    messages_note_received(call, call->group, status);
    return status.source < 0 ? 0 : status.bytes;
}

static uint64_t account_one_sided(const struct call *call, enum mpi_sum_kind direction) {
    int target = call_int(call, 'd'), peer = groups_world_rank(call->caller, call->group, target);
    uint64_t bytes = target == abi.proc_null ? 0 : messages_bytes(call);
    if (peer >= 0)
        report_add(call->caller, (struct mpi_subject){direction, MPI_ROUTE_ONE_SIDED, peer},
                   call->part.end_ns, 1, bytes);
    return bytes;
}

uint64_t messages_account(struct call *call) {
    switch (call->callee->shape) {
    case SHAPE_SEND:
        return account_send(call);
    case SHAPE_RECEIVE:
        return account_receive(call);
    case SHAPE_EXCHANGE:
        return account_send(call) + account_receive(call);
    case SHAPE_PROBE:
        account_receive(call);
        return 0;
    case SHAPE_START:
        return requests_start(call);
    case SHAPE_COMPLETE:
        requests_complete(call);
        return 0;
    case SHAPE_PUT:
        return account_one_sided(call, MPI_SUM_TO_RANK);
    case SHAPE_GET:
        return account_one_sided(call, MPI_SUM_FROM_RANK);
    default:
        return 0;
    }
}
