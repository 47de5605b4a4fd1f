#include "mpi/abi.h"

#include <string.h>

struct abi abi;

static const struct abi open_mpi = {
    MPI_FOUND_OPEN_MPI, .handle_size = sizeof(void *),
    .status_size = 24,  .proc_null = -2,
    .root = -4,         .cartesian = 1,
    .graph = 2,         .in_place = 1,
    .status_ignore = 0,
};

/* Intel MPI, MVAPICH and Cray MPICH have it too. */
static const struct abi mpich = {
    MPI_FOUND_MPICH,
    .handle_size = sizeof(int),
    .status_size = 20,
    .proc_null = -1,
    .root = -3,
    .cartesian = 2,
    .graph = 1,
    .in_place = (word)-1,
    .status_ignore = 1,
    .world = 0x44000000,
    .null_communicator = 0x04000000,
};

#define QUERY_NAME(name) "PMPI_" #name,
static const char *const query_names[] = {QUERIES(QUERY_NAME)};

static void *function_in(const struct image *library, const char *name) {
    return (void *)image_address(library, image_find(library, name));
}

/* Each is known by a symbol that its mpi.h refers to. Either project can also be built for the ABI
 * of MPI 5, which is a third, and whose library has a name of its own. */
static const struct abi *identify(const struct image *library) {
    const char *path = library->object.dlpi_name;
    if (memmem(path, strlen(path), "libmpi_abi", strlen("libmpi_abi")))
        return NULL;
    if (image_find(library, "ompi_mpi_comm_world") && image_find(library, "PMPI_Comm_f2c"))
        return &open_mpi;
    return image_find(library, "MPIR_Dup_fn") ? &mpich : NULL;
}

enum mpi_finding abi_adopt(const struct image *library) {
    const struct abi *known = identify(library);
    if (!known)
        return MPI_FOUND_UNKNOWN_ABI;
    struct abi found = *known;
    for (size_t i = 0; i < QUERY_COUNT; i++)
        if (!(found.queries[i] = function_in(library, query_names[i])))
            return MPI_FOUND_UNKNOWN_ABI;
    found.communicator_from_fortran = function_in(library, "PMPI_Comm_f2c");
    abi = found;
    return abi.kind;
}

bool abi_is_running(void) {
    int has_begun = false, has_ended = true;
    if (!ASK(Initialized, &has_begun) || !has_begun || !ASK(Finalized, &has_ended) || has_ended)
        return false;
    /* These are addresses, and a program may have its own copy of what lies there. */
    if (abi.kind == MPI_FOUND_OPEN_MPI) {
        abi.world = abi.communicator_from_fortran(0);
        abi.null_communicator = abi.communicator_from_fortran(2);
    }
    return true;
}

uint64_t abi_bytes(int64_t count, word type) {
    int64_t size = 0;
    return count > 0 && ASK(Type_size_x, type, &size) && size > 0 ? (uint64_t)count * size : 0;
}

uint64_t abi_status_bytes(word status) {
    const uint32_t *fields = (const uint32_t *)status;
    return abi.kind == MPI_FOUND_OPEN_MPI ? fields[4] | (uint64_t)fields[5] << 32
                                          : fields[0] | (uint64_t)(fields[1] >> 1) << 32;
}

struct status abi_status_at(word array, size_t index) {
    const int *fields = (const int *)(array + index * abi.status_size);
    bool is_open_mpi = abi.kind == MPI_FOUND_OPEN_MPI;
    bool is_cancelled = is_open_mpi ? fields[3] : fields[1] & 1;
    const int *envelope = is_open_mpi ? fields : fields + 2;
    return (struct status){is_cancelled ? -1 : envelope[0], envelope[1],
                           abi_status_bytes((word)fields)};
}
