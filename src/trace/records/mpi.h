/* The records of MPI, besides its calls, which are operations. trace/record.h has the rules that
 * they follow. Ranks are those of MPI_COMM_WORLD. */
#pragma once

#include <stdint.h>

enum mpi_route {
    MPI_ROUTE_MESSAGE = 0,   /* point to point */
    MPI_ROUTE_ONE_SIDED = 1, /* a get goes from its target to the rank that called */
    MPI_ROUTE_NEIGHBOR = 2,  /* other collectives choose their own routes, and have no traffic */
    MPI_ROUTE_COUNT,
};

/* What went from rank to rank in a stretch that ends at `time_ns`. Only the side that starts a
 * transfer records it, so none counts twice. */
struct record_mpi_traffic {
    uint64_t time_ns;
    uint32_t thread; /* that started them */
    uint32_t from_rank, to_rank;
    uint32_t route; /* enum mpi_route */
    uint64_t count, bytes;
};

/* For whom a rank has to wait. */
enum mpi_pattern {
    MPI_PATTERN_ALL = 0,       /* for all: none can leave before the last has come */
    MPI_PATTERN_FROM_ROOT = 1, /* for the root */
    MPI_PATTERN_TO_ROOT = 2,   /* the root waits for all */
    MPI_PATTERN_LOOSE = 3,     /* perhaps for any: a scan, neighbours, a file, a new communicator */
    MPI_PATTERN_SEND = 4,      /* to `peer` */
    MPI_PATTERN_RECEIVE = 5,   /* for `peer` to send */
    MPI_PATTERN_COUNT,
};

enum mpi_part_flag {
    /* It was kept since much time had passed, which each rank judges alone: others may lack it. */
    MPI_PART_IS_LONG = 1 << 0,
    MPI_PART_IS_ROOT = 1 << 1,
    MPI_PART_IS_OPEN = 1 << 2,  /* its thread or the recording ended first */
    MPI_PART_IS_INTER = 1 << 3, /* in an intercommunicator, where it waits for the other group */
};

/* One rank's part in one instance of a collective, or at one end of a message. It is a single call,
 * which an operation counts too. Only some are kept; docs/result-format.md says which. */
struct record_mpi_part {
    uint64_t end_ns;
    uint64_t duration_ns;
    uint32_t thread, stack, callee;
    uint32_t pattern;      /* enum mpi_pattern */
    uint64_t communicator; /* the same number in all of its members; or a window's, or a file's */
    uint64_t sequence;     /* of the collective in it, from 1; or the tag of the message */
    uint32_t size;         /* how many ranks take part in a collective */
    uint32_t peer;         /* of a message */
    /* All members keep one in so many instances, and this is one of those; otherwise 0. */
    uint32_t weight;
    uint32_t flags; /* enum mpi_part_flag */
    /* The call completed a non-blocking collective, which the rank had joined so long before. */
    uint64_t lead_ns;
};
