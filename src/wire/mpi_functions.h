/* The functions of MPI that are hooked: X(name, class, shape, arguments).
 *
 * The class is a CALLEE_MPI_ kind, and the shape tells agent/mpi/ what to make of a call. Each
 * argument, in the order of the C binding, has a letter for what it is to us:
 *
 *     b        the buffer to send, if it may be MPI_IN_PLACE
 *     c t v w  its count and its type, or arrays of those;  C T V W  likewise, to receive
 *     k        how many partitions have that count
 *     d s r    the destination, the source and the root;  g  the tag to send
 *     o f      the communicator or window, or the file;  x y  the same by address, to be freed
 *     N M      the new communicator or window, or the new file
 *     q p      the new request, or persistent request;  S  the status, or statuses
 *     n Q      how many requests there are, and those
 *     F I O J  which are complete: a flag, an index, or a number and so many indexes
 *
 * Each has a twin whose name ends in _c, with counts of 64 bits, if the library has that. */
#pragma once

/* clang-format off */
#define MPI_SENDS_(X, name, started) \
    X(name, MESSAGE, SEND, "-ctdgo") X(started, MESSAGE, SEND, "-ctdgoq") \
    X(name##_init, MESSAGE, SEND, "-ctdgop")

#define MPI_COLLECTIVES_(X, name, started, shape, arguments) \
    X(name, COLLECTIVE, shape, arguments) X(started, COLLECTIVE, shape, arguments "q") \
    X(name##_init, COLLECTIVE, shape, arguments "-p")

#define MPI_FILE_ACCESSES_(X, verb, shape) \
    X(File_##verb, FILE, shape, "--ctS") X(File_##verb##_at, FILE, shape, "---ctS") \
    X(File_##verb##_shared, FILE, shape, "--ctS") X(File_##verb##_ordered, FILE, shape, "f-ctS") \
    X(File_##verb##_all, FILE, shape, "f-ctS") X(File_##verb##_at_all, FILE, shape, "f--ctS") \
    X(File_i##verb, FILE, shape, "--ctq") X(File_i##verb##_at, FILE, shape, "---ctq") \
    X(File_i##verb##_shared, FILE, shape, "--ctq") \
    X(File_i##verb##_all, FILE, shape, "f-ctq") X(File_i##verb##_at_all, FILE, shape, "f--ctq") \
    X(File_##verb##_all_begin, FILE, shape, "f-ct") X(File_##verb##_all_end, FILE, PLAIN, "---") \
    X(File_##verb##_at_all_begin, FILE, shape, "f--ct") \
    X(File_##verb##_at_all_end, FILE, PLAIN, "---") \
    X(File_##verb##_ordered_begin, FILE, shape, "f-ct") \
    X(File_##verb##_ordered_end, FILE, PLAIN, "---")

#define MPI_FUNCTIONS(X) \
    X(Init, LIFETIME, INIT, "--") X(Init_thread, LIFETIME, INIT, "----") \
    X(Finalize, LIFETIME, PLAIN, "") X(Abort, LIFETIME, PLAIN, "--") \
    X(Pcontrol, LIFETIME, CONTROL, "c") \
    \
    MPI_SENDS_(X, Send, Isend) MPI_SENDS_(X, Bsend, Ibsend) \
    MPI_SENDS_(X, Ssend, Issend) MPI_SENDS_(X, Rsend, Irsend) \
    X(Psend_init, MESSAGE, SEND, "-kctdgo-p") X(Precv_init, MESSAGE, RECEIVE, "----s-o-p") \
    X(Recv, MESSAGE, RECEIVE, "---s-oS") X(Irecv, MESSAGE, RECEIVE, "---s-oq") \
    X(Recv_init, MESSAGE, RECEIVE, "---s-op") \
    X(Mrecv, MESSAGE, RECEIVE, "----S") X(Imrecv, MESSAGE, RECEIVE, "----q") \
    X(Sendrecv, MESSAGE, EXCHANGE, "-ctdg---s-oS") \
    X(Sendrecv_replace, MESSAGE, EXCHANGE, "-ctdgs-oS") \
    X(Isendrecv, MESSAGE, SEND, "-ctdg-----oq") X(Isendrecv_replace, MESSAGE, SEND, "-ctdg--oq") \
    X(Probe, MESSAGE, PROBE, "s-oS") X(Mprobe, MESSAGE, PROBE, "s-o-S") \
    X(Iprobe, MESSAGE, PLAIN, "-----") X(Improbe, MESSAGE, PLAIN, "------") \
    X(Start, MESSAGE, START, "Q") X(Startall, MESSAGE, START, "nQ") \
    X(Pready, MESSAGE, PLAIN, "--") X(Parrived, COMPLETION, PLAIN, "---") \
    X(Cancel, MESSAGE, PLAIN, "-") X(Buffer_detach, MESSAGE, PLAIN, "--") \
    \
    X(Wait, COMPLETION, COMPLETE, "QS") X(Test, COMPLETION, COMPLETE, "QFS") \
    X(Waitall, COMPLETION, COMPLETE, "nQS") X(Testall, COMPLETION, COMPLETE, "nQFS") \
    X(Waitany, COMPLETION, COMPLETE, "nQIS") X(Testany, COMPLETION, COMPLETE, "nQIFS") \
    X(Waitsome, COMPLETION, COMPLETE, "nQOJS") X(Testsome, COMPLETION, COMPLETE, "nQOJS") \
    X(Request_get_status, COMPLETION, PLAIN, "---") X(Request_free, COMPLETION, DISCARD, "Q") \
    \
    MPI_COLLECTIVES_(X, Barrier, Ibarrier, BARRIER, "o") \
    MPI_COLLECTIVES_(X, Bcast, Ibcast, BROADCAST, "-ctro") \
    MPI_COLLECTIVES_(X, Reduce, Ireduce, REDUCE, "--ct-ro") \
    MPI_COLLECTIVES_(X, Allreduce, Iallreduce, REDUCE, "--ct-o") \
    MPI_COLLECTIVES_(X, Scan, Iscan, SCAN, "--ct-o") \
    MPI_COLLECTIVES_(X, Exscan, Iexscan, SCAN, "--ct-o") \
    MPI_COLLECTIVES_(X, Reduce_scatter, Ireduce_scatter, REDUCE_SCATTER, "--vt-o") \
    MPI_COLLECTIVES_(X, Reduce_scatter_block, Ireduce_scatter_block, REDUCE_SCATTER, "--ct-o") \
    MPI_COLLECTIVES_(X, Gather, Igather, GATHER, "bct-CTro") \
    MPI_COLLECTIVES_(X, Gatherv, Igatherv, GATHER, "bct-V-Tro") \
    MPI_COLLECTIVES_(X, Allgather, Iallgather, GATHER, "bct-CTo") \
    MPI_COLLECTIVES_(X, Allgatherv, Iallgatherv, GATHER, "bct-V-To") \
    MPI_COLLECTIVES_(X, Scatter, Iscatter, SCATTER, "-ct-CTro") \
    MPI_COLLECTIVES_(X, Scatterv, Iscatterv, SCATTER, "-v-t-CTro") \
    MPI_COLLECTIVES_(X, Alltoall, Ialltoall, ALL_TO_ALL, "bct-CTo") \
    MPI_COLLECTIVES_(X, Alltoallv, Ialltoallv, ALL_TO_ALL, "bv-t-V-To") \
    MPI_COLLECTIVES_(X, Alltoallw, Ialltoallw, ALL_TO_ALL, "bv-w-V-Wo") \
    MPI_COLLECTIVES_(X, Neighbor_allgather, Ineighbor_allgather, NEIGHBOR, "-ct---o") \
    MPI_COLLECTIVES_(X, Neighbor_allgatherv, Ineighbor_allgatherv, NEIGHBOR, "-ct----o") \
    MPI_COLLECTIVES_(X, Neighbor_alltoall, Ineighbor_alltoall, NEIGHBOR, "-ct---o") \
    MPI_COLLECTIVES_(X, Neighbor_alltoallv, Ineighbor_alltoallv, NEIGHBOR, "-v-t----o") \
    MPI_COLLECTIVES_(X, Neighbor_alltoallw, Ineighbor_alltoallw, NEIGHBOR, "-v-w----o") \
    \
    X(Comm_dup, COMMUNICATOR, DUPLICATE, "oN") \
    X(Comm_dup_with_info, COMMUNICATOR, DUPLICATE, "o-N") \
    X(Comm_idup, COMMUNICATOR, DUPLICATE, "oNq") \
    X(Comm_idup_with_info, COMMUNICATOR, DUPLICATE, "o-Nq") \
    X(Comm_split, COMMUNICATOR, DERIVE, "o--N") X(Comm_split_type, COMMUNICATOR, DERIVE, "o---N") \
    X(Comm_create, COMMUNICATOR, DERIVE, "o-N") X(Intercomm_merge, COMMUNICATOR, DERIVE, "o-N") \
    X(Cart_create, COMMUNICATOR, DERIVE, "o----N") X(Cart_sub, COMMUNICATOR, DERIVE, "o-N") \
    X(Graph_create, COMMUNICATOR, DERIVE, "o----N") \
    X(Dist_graph_create, COMMUNICATOR, DERIVE, "o-------N") \
    X(Dist_graph_create_adjacent, COMMUNICATOR, DERIVE, "o--------N") \
    X(Comm_create_group, COMMUNICATOR, FOUND, "---N") \
    X(Comm_create_from_group, COMMUNICATOR, FOUND, "----N") \
    X(Intercomm_create, COMMUNICATOR, FOUND, "-----N") \
    X(Comm_spawn, COMMUNICATOR, PLAIN, "--------") \
    X(Comm_spawn_multiple, COMMUNICATOR, PLAIN, "---------") \
    X(Comm_accept, COMMUNICATOR, PLAIN, "-----") X(Comm_connect, COMMUNICATOR, PLAIN, "-----") \
    X(Comm_free, COMMUNICATOR, PLAIN, "x") X(Comm_disconnect, COMMUNICATOR, PLAIN, "x") \
    \
    X(Win_create, ONE_SIDED, DUPLICATE, "----oN") X(Win_allocate, ONE_SIDED, DUPLICATE, "---o-N") \
    X(Win_allocate_shared, ONE_SIDED, DUPLICATE, "---o-N") \
    X(Win_create_dynamic, ONE_SIDED, DUPLICATE, "-oN") X(Win_free, ONE_SIDED, PLAIN, "x") \
    X(Put, ONE_SIDED, PUT, "---d-cto") X(Rput, ONE_SIDED, PUT, "---d-ctoq") \
    X(Get, ONE_SIDED, GET, "---d-cto") X(Rget, ONE_SIDED, GET, "---d-ctoq") \
    X(Accumulate, ONE_SIDED, PUT, "---d-ct-o") X(Raccumulate, ONE_SIDED, PUT, "---d-ct-oq") \
    X(Get_accumulate, ONE_SIDED, PUT, "------d-ct-o") \
    X(Rget_accumulate, ONE_SIDED, PUT, "------d-ct-oq") \
    X(Fetch_and_op, ONE_SIDED, PUT, "--td--o") X(Compare_and_swap, ONE_SIDED, PUT, "---td-o") \
    X(Win_fence, ONE_SIDED, TOGETHER, "-o") \
    X(Win_start, ONE_SIDED, PLAIN, "---") X(Win_complete, ONE_SIDED, PLAIN, "-") \
    X(Win_post, ONE_SIDED, PLAIN, "---") X(Win_wait, ONE_SIDED, PLAIN, "-") \
    X(Win_test, ONE_SIDED, PLAIN, "--") X(Win_sync, ONE_SIDED, PLAIN, "-") \
    X(Win_lock, ONE_SIDED, PLAIN, "----") X(Win_unlock, ONE_SIDED, PLAIN, "--") \
    X(Win_lock_all, ONE_SIDED, PLAIN, "--") X(Win_unlock_all, ONE_SIDED, PLAIN, "-") \
    X(Win_flush, ONE_SIDED, PLAIN, "--") X(Win_flush_all, ONE_SIDED, PLAIN, "-") \
    X(Win_flush_local, ONE_SIDED, PLAIN, "--") X(Win_flush_local_all, ONE_SIDED, PLAIN, "-") \
    \
    X(File_open, FILE, DUPLICATE, "o---M") X(File_close, FILE, PLAIN, "y") \
    X(File_delete, FILE, PLAIN, "--") X(File_set_view, FILE, TOGETHER, "f-----") \
    X(File_set_size, FILE, TOGETHER, "f-") X(File_preallocate, FILE, TOGETHER, "f-") \
    X(File_sync, FILE, TOGETHER, "f") X(File_seek_shared, FILE, TOGETHER, "f--") \
    X(File_seek, FILE, PLAIN, "---") \
    MPI_FILE_ACCESSES_(X, read, READ) MPI_FILE_ACCESSES_(X, write, WRITE)

#define MPI_FUNCTION_ID_(name, ...) FUNCTION_##name, FUNCTION_##name##_c,
enum mpi_function { MPI_FUNCTIONS(MPI_FUNCTION_ID_) MPI_FUNCTION_COUNT };
/* clang-format on */
