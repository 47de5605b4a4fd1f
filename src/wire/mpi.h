/* The messages of the library that hooks MPI. A thread adds up its calls in its will, and sends the
 * sums now and then. So they cost the collector little, and none is lost if the rank is killed. */
#pragma once

#include "trace/records/mpi.h"
#include "wire/hook.h"
#include "wire/mpi_functions.h"

#define MPI_VARIABLE "ATTUNE_MPI"
#define MPI_LIBRARY "libattune-mpi.so"

enum mpi_message {
    MPI_FOUND = HOOK_MESSAGE_END, /* enum mpi_finding in 32 bits, and the path of a library */
    MPI_BEGAN,                    /* the 64-bit clock, as MPI_Init is called */
    MPI_WORLD,                    /* struct mpi_world */
    MPI_CONTROL,                  /* struct mpi_control */
    MPI_STACK,                    /* struct mpi_stack */
    MPI_SUMS,                     /* struct mpi_sums, as far as it is in use */
    MPI_PART,                     /* struct mpi_part */
    MPI_WILL,                     /* struct mpi_will */
};

enum mpi_finding {
    MPI_FOUND_OPEN_MPI,
    MPI_FOUND_MPICH,
    MPI_FOUND_UNKNOWN_ABI, /* from here on it is not hooked */
    MPI_FOUND_IN_PROGRAM,
    MPI_FOUND_READ_ONLY,
    MPI_FINDING_COUNT,
};

enum {
    MPI_WINDOW_NS = 20000000, /* how long sums grow; a call of half that length is sent alone */
    MPI_MAX_SUMS = 128,
};

struct mpi_world {
    uint64_t clock_ns;
    uint32_t rank, size;
};

struct mpi_control {
    uint64_t clock_ns;
    uint64_t pauses;
};

/* Sums and requests outlast slots, so the thread gives each new stack a number. */
struct mpi_stack {
    uint32_t number, slot;
};

enum mpi_sum_kind { MPI_SUM_OF_CALLS, MPI_SUM_TO_RANK, MPI_SUM_FROM_RANK };

struct mpi_sum {
    struct mpi_subject {
        uint16_t kind;   /* enum mpi_sum_kind */
        uint16_t what;   /* enum mpi_function, or enum mpi_route */
        uint32_t number; /* of a stack, or the other rank */
    } subject;
    uint64_t end_ns, count, bytes, duration_ns, longest_ns;
};

struct mpi_sums {
    uint32_t round; /* how many the thread has sent before */
    uint32_t count;
    struct mpi_sum items[MPI_MAX_SUMS];
};

/* As `record_mpi_part`. */
struct mpi_part {
    uint64_t begin_ns, end_ns, lead_ns;
    uint64_t communicator; /* 0 if its members cannot agree on one */
    uint64_t sequence;
    uint32_t stack, size, peer, weight;
    uint16_t function;
    uint8_t pattern, flags;
};

struct mpi_will {
    struct mpi_part call; /* that the thread is in, unless `begin_ns` is 0 */
    struct mpi_sums sums;
};

_Static_assert(sizeof(struct mpi_will) <= WIRE_MAX_PAYLOAD, "it is one message");
