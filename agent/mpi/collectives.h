/* Calls that all ranks of a group make together: their numbers, their bytes, and which to keep. */
#pragma once

#include "mpi/groups.h"

/* Gives a call that names a known group its part, before it begins. */
void collectives_join(struct call *call);

/* The bytes of a call that has succeeded: what the rank sends, or else what it receives. */
uint64_t collectives_account(struct call *call);

/* Reports a part that the call has ended, if it is one to keep. `group` may be NULL. */
void collectives_leave(const struct call *call, struct group *group, struct mpi_part part);
