/* Another tool that uses the profiling interface. */
#include <mpi.h>
#include <stdio.h>

static int count;

int MPI_Bcast(void *buffer, int length, MPI_Datatype type, int root, MPI_Comm communicator) {
    count++;
    return PMPI_Bcast(buffer, length, type, root, communicator);
}

int MPI_Finalize(void) {
    printf("truth tool_count %d\n", count);
    return PMPI_Finalize();
}
