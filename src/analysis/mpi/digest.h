/* A job's time in MPI, added up for the summary. MPI_Init and MPI_Finalize are kept apart from the
 * rest, as they say nothing of how the work between them went. */
#pragma once

#include "query/query.h"

struct mpi_sum {
    uint64_t time_ns, waiting_ns;
    uint64_t call_count, bytes;
};

struct mpi_rank_sum {
    uint32_t rank, host;
    struct mpi_sum sum; /* of all its threads */
    uint64_t span_ns;   /* from MPI_Init to MPI_Finalize */
    uint64_t useful_ns; /* of that, what its main caller of MPI spent outside */
    uint64_t caused_ns;
    uint64_t passed_on_ns; /* of that, what it caused by being in MPI itself */
};

/* The calls of one function of MPI, from one line or from all. */
struct mpi_site {
    uint32_t callee, function, file, line;
    struct mpi_sum sum;
};
typedef VECTOR(struct mpi_site) mpi_site_list;

/* A function that made ranks late. */
struct mpi_cause {
    uint32_t function;
    enum { CAUSE_CODE, CAUSE_MPI, CAUSE_UNSAMPLED } kind;
    uint64_t caused_ns;
    uint32_t main_rank, rank_count;
    uint64_t main_ns; /* what it caused on that rank */
};

struct mpi_digest {
    bool is_made;
    VECTOR(struct mpi_rank_sum) ranks; /* that the filter leaves, in order */
    mpi_site_list sites, functions;    /* the longest first, as are causes */
    VECTOR(struct mpi_cause) causes;
    struct mpi_sum total, lifetime; /* the first has the second in it */
    uint64_t caused_ns;
    uint64_t span_ns, useful_ns; /* of all ranks; 0 if a filter leaves only some of their calls */
    uint64_t longest_span_ns, most_useful_ns;
};

void mpi_digest_init(struct mpi_digest *digest, const struct profile *profile,
                     const struct query *query);
void mpi_digest_deinit(struct mpi_digest *digest);

/* "solve (heat.c:12)". */
const char *mpi_place_text(const struct profile *profile, uint32_t function, uint32_t file,
                           uint32_t line, struct arena *arena);

static inline const char *mpi_callee_name(const struct profile *profile, uint32_t callee) {
    return profile_string(profile, profile->callees.items[callee].name);
}
