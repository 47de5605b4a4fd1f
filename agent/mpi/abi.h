/* What mpi.h would have told: the constants of the MPI that is loaded, and the functions through
 * which we ask it things. None of those communicates. */
#pragma once

#include "mpi/image.h"
#include "wire/mpi.h"

/* An argument of any type. Its upper half means nothing if it is an int, as MPICH's handles are. */
typedef uintptr_t word;

/* clang-format off */
#define QUERIES(X) \
    X(Initialized) X(Finalized) X(Type_size_x) X(Comm_rank) X(Comm_size) X(Comm_test_inter) \
    X(Comm_remote_size) X(Comm_group) X(Comm_remote_group) X(Win_get_group) X(Group_free) \
    X(Group_translate_ranks) X(Topo_test) X(Cartdim_get) X(Cart_shift) X(Graph_neighbors_count) \
    X(Graph_neighbors) X(Dist_graph_neighbors_count) X(Dist_graph_neighbors)
#define QUERY_ID(name) QUERY_##name,
enum query { QUERIES(QUERY_ID) QUERY_COUNT };
/* clang-format on */

enum { MAX_STATUS_SIZE = 24, TOPOLOGY_DISTRIBUTED = 3 };

extern struct abi {
    enum mpi_finding kind;
    size_t handle_size, status_size;
    int proc_null, root, cartesian, graph;
    word in_place, status_ignore;
    word world, null_communicator; /* once `abi_is_running` */

    /* Private. */
    word (*communicator_from_fortran)(int number);
    int (*queries[QUERY_COUNT])(word a, word b, word c, word d, word e, word f, word g);
} abi;

/* Takes that library for the one in use, if its ABI is known. */
enum mpi_finding abi_adopt(const struct image *library);

/* Between MPI_Init and MPI_Finalize. */
bool abi_is_running(void);

/* True if it answers. Arguments must be valid, since an error may end the job. */
#define ASK(name, ...) ASK_(QUERY_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define ASK_(query, a, b, c, d, e, f, g, ...)                                                      \
    (abi.queries[query]((word)(a), (word)(b), (word)(c), (word)(d), (word)(e), (word)(f),          \
                        (word)(g)) == 0)

static inline word abi_handle(word argument) {
    return abi.handle_size == sizeof(word) ? argument : (uint32_t)argument;
}

static inline word abi_handle_at(word array, size_t index) {
    return abi.handle_size == sizeof(word) ? ((const word *)array)[index]
                                           : ((const uint32_t *)array)[index];
}

/* The type is not looked at if the count is 0. */
uint64_t abi_bytes(int64_t count, word type);

struct status {
    int source, tag; /* the source is negative if nothing came */
    uint64_t bytes;
};

struct status abi_status_at(word array, size_t index);

/* All that the status of a call on a file holds. */
uint64_t abi_status_bytes(word status);
