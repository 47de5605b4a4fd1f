/* What each thread that calls MPI tells the collector, as wire/mpi.h describes. */
#pragma once

#include "base/macros.h"
#include "hook/hook.h"
#include "wire/mpi.h"

enum { REMEMBERED_PEERS = 256 };

/* A thread. */
struct caller {
    struct mpi_will *will;
    struct hook_caller outer; /* of the call that it is in */
    struct translation {
        uint32_t group; /* its serial number */
        int rank, world_rank;
    } translations[REMEMBERED_PEERS];
    uint64_t sent_ns[REMEMBERED_PEERS]; /* when it last sent to a rank, modulo their number */

    /* Private. */
    struct hook_thread *thread;
    struct channel_writer will_writer;
    uint64_t window_ns; /* when its sums began */
    uint32_t stack_count, stack_numbers[HOOK_STACK_SLOTS + 1];
    uint8_t sum_places[2 * MPI_MAX_SUMS]; /* by hash; from 1 */
    void *scratch;
    size_t scratch_size;
};

/* Of a thread that is entered; NULL if its calls cannot be reported. */
struct caller *report_caller(struct hook_thread *thread);

/* Whether it is in that call, or with NULL in any. After a fork it is in none. */
bool report_is_in_call(const struct caller *caller, const struct mpi_part *call);

/* Memory until the next use; NULL if there is none. */
void *report_scratch(struct caller *caller, size_t size);

/* The number of the stack. */
uint32_t report_stack(struct caller *caller, struct hook_caller from);

void report_finding(enum mpi_finding finding, const char *path);
void report_began(struct caller *caller);
void report_world(struct caller *caller, struct mpi_world world);
void report_control(struct caller *caller, int level);

/* Sends the sums if they are old by then. It comes before all that a call adds to them. */
void report_advance(struct caller *caller, uint64_t clock_ns);

/* Ends the call that the thread is in. */
void report_call(struct caller *caller, const struct mpi_part *call, uint64_t bytes);
void report_abandoned_call(struct caller *caller, uint64_t clock_ns);

void report_add(struct caller *caller, struct mpi_subject subject, uint64_t clock_ns,
                uint64_t count, uint64_t bytes);

/* The least time that makes a part of a collective worth keeping. It grows, so that the number of
 * parts does so only with the logarithm of the run's length. */
uint64_t report_long_ns(uint64_t clock_ns);

void report_part(struct caller *caller, const struct mpi_part *part);
