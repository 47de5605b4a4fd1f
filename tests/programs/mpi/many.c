/* Three ranks call many functions. Each writes what it did to the file truth.RANK, in lines of
 * `call NAME COUNT BYTES` and `route NUMBER FROM TO BYTES`. */
#include <mpi.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE
#define CALL(name, bytes, ...) (note(#name, 1, bytes), MPI_##name(__VA_ARGS__))

enum { MESSAGE, ONE_SIDED, NEIGHBOR };

static FILE *log_file;
static int rank, next, previous, in[512], out[512];
static const int counts[] = {1, 2, 3}, places[] = {0, 16, 32};

static void note(const char *name, int count, int bytes) {
    fprintf(log_file, "call MPI_%s %d %d\n", name, count, bytes);
}

static int route(int kind, int from, int to, int bytes) {
    fprintf(log_file, "route %d %d %d %d\n", kind, from, to, bytes);
    return bytes;
}

static int sent(int to, int bytes) { return route(MESSAGE, rank, to, bytes); }

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall */
static void exchange_messages(void) {
    MPI_Request requests[3];
    MPI_Datatype strided;
    MPI_Message message;
    int is_done = 0, index, indexes[3];
    MPI_Type_vector(5, 2, 4, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    CALL(Irecv, 40, in, 100, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &requests[0]);
    CALL(Ssend, sent(next, 40), out, 1, strided, next, 1, WORLD);
    while (!is_done)
        CALL(Test, 0, requests, &is_done, NO_STATUS);
    CALL(Send, 0, out, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    CALL(Recv, 0, in, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, NO_STATUS);
    CALL(Sendrecv, sent(next, 4 + 4 * rank) + 4 + 4 * previous, out, 1 + rank, MPI_INT, next, 2, in,
         9, MPI_INT, previous, 2, WORLD, NO_STATUS);

    CALL(Isend, sent(next, 12), out, 3, MPI_INT, next, 3, WORLD, &requests[0]);
    CALL(Issend, sent(next, 7), out, 7, MPI_CHAR, next, 4, WORLD, &requests[1]);
    CALL(Probe, 0, previous, 3, WORLD, NO_STATUS);
    CALL(Recv, 12, in, 50, MPI_INT, previous, 3, WORLD, NO_STATUS);
    CALL(Mprobe, 0, previous, 4, WORLD, &message, NO_STATUS);
    CALL(Imrecv, 7, in, 50, MPI_CHAR, &message, &requests[2]);
    for (int i = 0; i < 3; i++)
        CALL(Waitany, 0, 3, requests, &index, NO_STATUS);

    CALL(Irecv, 0, in, 9, MPI_INT, previous, 99, WORLD, requests);
    CALL(Cancel, 0, requests);
    CALL(Wait, 0, requests, NO_STATUS);

    CALL(Send_init, 0, out, 2, MPI_DOUBLE, previous, 5, WORLD, &requests[0]);
    CALL(Recv_init, 0, in, 8, MPI_DOUBLE, next, 5, WORLD, &requests[1]);
    for (int round = 0; round < 3; round++) {
        CALL(Startall, sent(previous, 16) + 16, 2, requests);
        for (int left = 2; round == 0 && left > 0; left -= index)
            CALL(Waitsome, 0, 2, requests, &index, indexes, MPI_STATUSES_IGNORE);
        CALL(Waitall, 0, 2, requests, MPI_STATUSES_IGNORE);
    }
    CALL(Request_free, 0, &requests[0]);
    CALL(Request_free, 0, &requests[1]);
}

/* An argument that does not count on a rank is null there. */
static void call_collectives(void) {
    MPI_Request request;
    MPI_Datatype none = MPI_DATATYPE_NULL, root_int = rank == 1 ? MPI_INT : none;
    MPI_Datatype types[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE};
    MPI_Datatype own[] = {types[rank], types[rank], types[rank]};
    const int *root_counts = rank == 1 ? counts : NULL, ones[] = {1, 1, 1};
    int share = 4 * counts[rank];
    CALL(Bcast, 20, in, 5, MPI_INT, 2, WORLD);
    CALL(Reduce, 16, out, in, 2, MPI_DOUBLE, MPI_SUM, 0, WORLD);
    CALL(Iallreduce, 12, MPI_IN_PLACE, in, 3, MPI_INT, MPI_MAX, WORLD, &request);
    CALL(Wait, 0, &request, NO_STATUS);
    CALL(Exscan, 4, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    CALL(Gatherv, share, rank == 1 ? MPI_IN_PLACE : out, rank == 1 ? 77 : counts[rank],
         rank == 1 ? none : MPI_INT, in, root_counts, places, root_int, 1, WORLD);
    CALL(Scatterv, rank == 1 ? 24 : share, out, root_counts, places, root_int, in, counts[rank],
         MPI_INT, 1, WORLD);
    CALL(Allgather, 8, MPI_IN_PLACE, 77, none, in, 2, MPI_INT, WORLD);
    CALL(Alltoall, 24, MPI_IN_PLACE, 77, none, in, 2, MPI_INT, WORLD);
    CALL(Alltoallw, 13, out, ones, places, types, in, ones, places, own, WORLD);
    CALL(Reduce_scatter, 24, out, in, counts, MPI_INT, MPI_SUM, WORLD);
#if MPI_VERSION >= 4
    CALL(Allreduce_c, 8, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    CALL(Bcast_init, 0, in, 6, MPI_INT, 0, WORLD, MPI_INFO_NULL, &request);
    CALL(Start, 24, &request);
    CALL(Wait, 0, &request, NO_STATUS);
    CALL(Request_free, 0, &request);
#endif
}

static void use_communicators(void) {
    MPI_Comm reversed, half, bridge, line, copy;
    MPI_Request request;
    CALL(Comm_split, 0, WORLD, 0, -rank, &reversed);
    CALL(Comm_idup, 0, reversed, &copy, &request);
    CALL(Wait, 0, &request, NO_STATUS);
    CALL(Sendrecv_replace, sent(next, 100) + 100, in, 25, MPI_INT, 2 - next, 0, 2 - previous, 0,
         copy, NO_STATUS);
    CALL(Barrier, 0, copy);
    CALL(Comm_free, 0, &copy);

    CALL(Comm_split, 0, WORLD, rank == 0, 0, &half);
    CALL(Intercomm_create, 0, half, 0, WORLD, rank == 0, 0, &bridge);
    int root = rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
    CALL(Bcast, rank < 2 ? 28 : 0, in, 7, MPI_INT, root, bridge);
    CALL(Gather, rank == 0 ? 16 : 8, out, 2, MPI_INT, in, 2, MPI_INT, rank ? 0 : MPI_ROOT, bridge);
    if (rank == 0)
        CALL(Send, sent(2, 1000), out, 250, MPI_INT, 1, 0, bridge);
    if (rank == 2)
        CALL(Recv, 1000, in, 500, MPI_INT, 0, 0, bridge, NO_STATUS);

    CALL(Cart_create, 0, reversed, 1, (int[]){3}, (int[]){0}, 0, &line);
    int up = rank < 2 ? route(NEIGHBOR, rank, rank + 1, 8) : 0;
    int down = rank > 0 ? route(NEIGHBOR, rank, rank - 1, 8) : 0;
    CALL(Neighbor_alltoall, up + down, out, 2, MPI_INT, in, 2, MPI_INT, line);
    CALL(Dist_graph_create_adjacent, 0, WORLD, 1, &previous, counts, 1, &next, counts,
         MPI_INFO_NULL, 0, &copy);
    CALL(Neighbor_allgather, route(NEIGHBOR, rank, next, 12), out, 3, MPI_INT, in, 3, MPI_INT,
         copy);

    MPI_Win window;
    int *base;
    CALL(Win_allocate, 0, 400, 4, MPI_INFO_NULL, reversed, &base, &window);
    CALL(Win_fence, 0, 0, window);
    CALL(Put, route(ONE_SIDED, rank, next, 24), out, 6, MPI_INT, 2 - next, 0, 6, MPI_INT, window);
    CALL(Get, route(ONE_SIDED, next, rank, 36), in, 9, MPI_INT, 2 - next, 10, 9, MPI_INT, window);
    CALL(Fetch_and_op, route(ONE_SIDED, rank, 0, 4), out, in + 20, MPI_INT, 2, 50, MPI_SUM, window);
    CALL(Win_fence, 0, 0, window);
    CALL(Win_free, 0, &window);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void use_file(void) {
    MPI_File file;
    CALL(File_open, 0, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CALL(File_write_at_all, 40, file, 40 * rank, out, 10, MPI_INT, NO_STATUS);
    CALL(File_sync, 0, file);
    CALL(Barrier, 0, WORLD);
    CALL(File_read_at, 20, file, 100, in, 10, MPI_INT, NO_STATUS);
    CALL(File_close, 0, &file);
}

int main(int argc, char **argv) {
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % 3, previous = (rank + 2) % 3;
    snprintf(name, sizeof name, "truth.%d", rank);
    log_file = fopen(name, "w");
    note("Init", 1, 0);
    exchange_messages();
    call_collectives();
    use_communicators();
    use_file();
    note("Finalize", 1, 0);
    return MPI_Finalize();
}
