/* Preloads the library that follows heap blocks and mappings, and keeps a history for each program
 * that has it loaded. A forked one starts with what its parent had. */
#pragma once

#include "collect/source.h"
#include "collect/space/place.h"
#include "collect/target.h"

struct programs;

/* For a launched target. `names` is borrowed. */
struct error *programs_new(struct session *session, struct target *target, uint64_t smallest_size,
                           struct interner *names, struct programs **out) MUST_USE;
void programs_free(struct programs *programs);

/* As the calls of a source. Once drained, all is known that happened before the gathering. */
void programs_gather(struct programs *programs);
void programs_drain(struct programs *programs);
void programs_settle(struct programs *programs);
void programs_stop(struct programs *programs);

/* Once stopped: why the library has left blocks unnamed, or NULL. */
struct error *programs_trouble(const struct programs *programs) MUST_USE;

/* Whether the process has had the library since then. */
bool programs_has_heard(const struct programs *programs, pid_t pid, uint64_t exec_ns);

struct program_moment {
    pid_t pid;
    uint64_t exec_ns; /* when the process last called exec, or 0 */
    uint64_t clock_ns;
};

/* As `history_find`. Moments should come in order of time: an earlier one may find less. */
struct place programs_find(struct programs *programs, struct program_moment moment,
                           uint64_t address);

/* No earlier moment is expected any more. */
void programs_advance(struct programs *programs, uint64_t clock_ns);
