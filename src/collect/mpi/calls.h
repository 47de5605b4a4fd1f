/* Writes the records of MPI, once it is known which of their times were paused. */
#pragma once

#include "collect/mpi/pausing.h"
#include "wire/mpi.h"

/* Starts zeroed but for `pausing`. */
struct mpi_calls {
    const struct pausing *pausing;

    /* Private. */
    VECTOR(struct record) held; /* with clock readings for their times */
    uint32_t callees[MPI_FUNCTION_COUNT];
    struct map bindings; /* by module id: 1 plus whether it is one */
};

void mpi_calls_deinit(struct mpi_calls *calls);

/* 0 if there is no such function. */
uint32_t mpi_calls_callee(struct mpi_calls *calls, uint32_t function);

/* The stack without the innermost frames that belong to MPI's bindings for other languages. */
uint32_t mpi_calls_site(struct mpi_calls *calls, uint32_t stack);

/* An operation, traffic or a part. */
void mpi_calls_hold(struct mpi_calls *calls, const struct record *record);

/* Those that ended by then. */
void mpi_calls_write(struct mpi_calls *calls, uint64_t clock_ns);
