/* The communicators, windows and files of the process, each as a group of ranks.
 *
 * Not every rank need have our hooks, so members agree on a group's identity without a word: it is
 * a hash of how the group came to be, which each of them has seen alike. */
#pragma once

#include "mpi/call.h"
#include "mpi/handles.h"

/* MPI has the program order its collectives in a group, so they need no lock. */
struct group {
    word handle;
    uint64_t identity; /* 0 if we did not see it being made */
    uint64_t sequence; /* of its last collective */
    uint64_t ended_ns; /* when that ended */
    uint64_t age;      /* as if it had had so many more, since many groups came before it */
    uint32_t serial;   /* which no other in this process has */
    uint32_t child_count;
    int rank, size;
    int peer_count; /* its size, or that of the other side */
    bool is_inter, is_window, has_world_ranks;
};

static inline uint64_t groups_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ hash >> 31) * 0x9e3779b97f4a7c15 + value;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    return hash ^ hash >> 29;
}

bool groups_know_world(void);

/* Takes in MPI_COMM_WORLD if it is there, and forgets it if not: sessions may outlast it. */
void groups_look_for_world(struct caller *caller);

/* The one that a call names; NULL if it is not known. */
struct group *groups_find(const struct call *call);
struct group *groups_find_handle(word handle);

/* The communicator of a call that has succeeded, although we did not see it being made. */
struct group *groups_meet(const struct call *call);

/* Takes in what a call has made. */
void groups_add_made(const struct call *call);

void groups_forget(word handle);

/* Of one of its peers; negative if that has none. */
int groups_world_rank(struct caller *caller, const struct group *group, int rank);
