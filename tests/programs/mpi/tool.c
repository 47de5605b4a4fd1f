/* Another tool that uses the profiling interface. */
#include <mpi.h>
#include <stdio.h>

static int call_count;

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
    call_count++;
    return PMPI_Bcast(buffer, count, datatype, root, comm);
}

int MPI_Finalize(void) {
    printf("truth tool_count %d\n", call_count);
    return PMPI_Finalize();
}
