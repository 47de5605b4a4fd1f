/* How the collectors of one job agree on who speaks, through files in its result alone.
 *
 * It takes no locks: creating and unlinking a file are atomic on network file systems too. No rank
 * waits for one that still runs, as that may itself be waiting for the launcher to notice an exit.
 * The summary is printed by the last to finish, which sees no other's sign of life, or else by the
 * first to fail. */
#pragma once

#include "base/error.h"
#include "collect/ranks/rank.h"

struct peers {
    char *path; /* of the job's result */
    struct rank self;
    const char *picked; /* borrowed; NULL for all */
    bool is_first;      /* it made the result */
    uint64_t joined_ns;
};

/* Shows that this rank is at work, until it finishes or leaves. Its part must not exist yet. */
struct error *peers_enter(struct peers *peers) MUST_USE;

/* Where no rank's program ever ran, the last one to leave removes the result. */
void peers_leave(const struct peers *peers);

/* True for only the first rank to ask about this text, whatever the numbers in it. */
bool peers_is_news(const struct peers *peers, const char *text);

enum rank_end {
    RANK_SUCCEEDED,
    RANK_FAILED,      /* the launcher may kill the others as soon as this one exits */
    RANK_INTERRUPTED, /* and is about to kill this one */
};

/* True if this rank is to print the summary, after which it calls `peers_release`. */
bool peers_finish(const struct peers *peers, enum rank_end end);
void peers_release(const struct peers *peers);
