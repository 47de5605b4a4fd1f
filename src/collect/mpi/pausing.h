/* What MPI_Pcontrol does to a recording. It pauses and resumes the rank that calls it. The whole
 * recording is paused while all of its ranks are, and a rank that resumes it leaves the others
 * paused. Times are clock readings. */
#pragma once

#include "collect/source.h"

struct pausing_rank {
    uint32_t process;
    uint64_t begin_ns, end_ns; /* the end is 0 while it runs */
    struct pauses pauses;      /* its own, beside the session's */
};

/* Starts zeroed but for the session. */
struct pausing {
    struct session *session;

    /* Private. */
    struct map ranks; /* by process */
    VECTOR(struct rank_request {
        uint64_t clock_ns;
        struct pausing_rank *rank;
        bool pauses;
    }) requests;
    uint64_t last_ns; /* of the last request that was carried out */
    bool has_own_pauses;
};

void pausing_deinit(struct pausing *pausing);

/* The rank, which is added if it is new. It lasts as long as `pausing`. */
struct pausing_rank *pausing_rank(struct pausing *pausing, uint32_t process, uint64_t clock_ns);

/* Those of different ranks may come out of order. */
void pausing_request(struct pausing *pausing, struct pausing_rank *rank, uint64_t clock_ns,
                     bool pauses);

/* Carries out the requests up to a time before which there will be no more. */
void pausing_advance(struct pausing *pausing, uint64_t clock_ns);

/* Whether the thread is paused then, alone or with all. `until_ns` is when that may change. */
bool pausing_covers(const struct pausing *pausing, uint32_t thread, uint64_t clock_ns,
                    uint64_t *until_ns);

/* Takes the samples of paused ranks from the recorder, up to that time. */
void pausing_drop_samples(struct pausing *pausing, uint64_t clock_ns);
