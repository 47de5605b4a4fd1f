#include "profile/spin/mpi.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>

/* clang-format off */
static const char *const waiting[] = {
    "send", "ssend", "rsend", "recv", "mrecv", "sendrecv", "sendrecv_replace", "probe", "iprobe",
    "mprobe", "improbe", "wait", "waitall", "waitany", "waitsome", "test", "testall", "testany",
    "testsome", "parrived", "request_get_status", "barrier", "bcast", "reduce", "allreduce",
    "reduce_scatter", "reduce_scatter_block", "scan", "exscan", "gather", "gatherv", "scatter",
    "scatterv", "allgather", "allgatherv", "alltoall", "alltoall[vw]", "neighbor_all*",
    "win_fence", "win_wait", "win_test", "win_complete", "win_start", "win_lock", "win_lock_all",
    "win_unlock", "win_unlock_all", "win_flush*", "win_create*", "win_allocate*", "win_free",
    "comm_dup", "comm_split", "comm_split_type", "comm_create*", "comm_accept", "comm_connect",
    "cart_create", "cart_sub", "graph_create", "dist_graph_create*", "intercomm_*", NULL};

static const char *const helpers[] = {
    "libopen-pal*", "libopen-rte*", "libprrte*", "libpmi*", "mca_*", "libmca_*", "libhwloc*",
    "libevent*", "libuc[cmpst][-._]*", "libfabric*", "lib*-fi.so*", "libpsm*", "libibverbs*",
    "librdmacm*", "libmlx*", "libefa*", "libcxi*", "libhcoll*", "libsharp*", "libxpmem*",
    "libnuma*", "libugni*", "libpami*", "libattune-*", NULL};
/* clang-format on */

/* "Allreduce", "ALLREDUCE", "allreduce__" and "allreduce_f08ts_" all give "allreduce". */
static void find_stem(const char *name, char *stem, size_t size) {
    static const char *const suffixes[] = {"_large", "_f08ts", "_f08", "_fts", "_f", "_c"};
    size_t length = MIN(strcspn(name, "@."), size - 1);
    while (length > 0 && name[length - 1] == '_')
        length--;
    for (size_t i = 0; i < length; i++)
        stem[i] = (char)tolower((unsigned char)name[i]);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t own = strlen(suffixes[i]);
        if (length > own && strncmp(stem + length - own, suffixes[i], own) == 0)
            length -= own;
    }
    stem[length] = '\0';
}

bool mpi_activity_of_function(const char *name, bool is_in_library, enum activity *out) {
    bool is_reserved = tolower((unsigned char)*name) == 'p';
    bool is_binding = is_in_library && fnmatch("ompi_*_f", name, 0) == 0;
    name += is_reserved || is_binding;
    if (strncasecmp(name, "mpi_", strlen("mpi_")) != 0)
        return false;
    char stem[64];
    find_stem(name + strlen("mpi_"), stem, sizeof stem);
    *out = text_matches_any(stem, waiting) ? ACTIVITY_SPIN_MPI : ACTIVITY_OVERHEAD_OTHER;
    return *out == ACTIVITY_SPIN_MPI || is_reserved || is_in_library;
}

bool mpi_uses_module(const char *name) { return text_matches_any(name, helpers); }

bool mpi_is_hook_module(const char *name) { return strstr(name, "attune-mpi"); }

bool mpi_calls_operator(const char *name) {
    return strcmp(name, "MPIR_Reduce_local") == 0 || strcmp(name, "ompi_op_reduce") == 0;
}
