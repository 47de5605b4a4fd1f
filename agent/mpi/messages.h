/* Transfers between two ranks, and the requests of all calls that do not block.
 *
 * A request is followed only if something is to be learned from it later: what a receive got, what
 * a persistent one sends at each start, or when a collective was complete. */
#pragma once

#include "mpi/groups.h"

enum request_kind { REQUEST_NONE, REQUEST_SEND, REQUEST_RECEIVE, REQUEST_COLLECTIVE };

struct request {
    enum request_kind kind;
    bool is_persistent;
    struct caller *caller; /* that started it, and whose stack `part` has */
    struct mpi_part part;
    word group; /* its handle */
    int peer;   /* that it sends to, in the world; negative for none */
    uint64_t bytes;
    uint64_t serial; /* which no other has */
};

static inline word requests_new_handle(const struct call *call) {
    return abi_handle_at(call_word(call, call_has(call, 'q') ? 'q' : 'p'), 0);
}

/* Follows the one that the call has made, as far as the call does not tell of it. */
void requests_follow(const struct call *call, struct request request);
void requests_forget(word handle);

/* Before a wait or a test, which may free them. */
void requests_await(struct call *call);

/* These return the bytes of a call that has succeeded. */
uint64_t requests_start(struct call *call);
uint64_t messages_account(struct call *call);

void requests_complete(struct call *call);

/* What either kind of call tells, once a message is on its way or has come. */
void messages_note_sent(const struct call *call, const struct request *send);
void messages_note_received(const struct call *call, const struct group *group,
                            struct status status);

/* The count and type that a call names by small letters. */
uint64_t messages_bytes(const struct call *call);
