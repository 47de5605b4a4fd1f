/* The symbols of a job. Its parts may have their own, which go by their traces' ids. The files that
 * are of several parts first list the modules and locations that they name, so they hold whichever
 * parts there are later. */
#pragma once

#include "base/buffer.h"
#include "trace/job.h"

/* Appends a file like the job's own to `out`, in the ids that `merger` gave to the traces. It is
 * made of `own`, which may be empty, and if that leaves a location without a place, of the symbols
 * of the hosts and the parts too. Returns whether `own` was enough. */
bool job_merge_symbols(const struct job *job, struct merger *merger, struct bytes own,
                       struct buffer *out);

/* For a part that is opened alone: appends what the job around it knows, in the part's own ids. */
void job_borrow_symbols(const struct job *part, struct buffer *out);
