/* Counts every call of the functions that the user named.
 *
 * A trap is set as soon as a mapping of its code is reported. The count is exact if the process is
 * then found waiting: in its loader, or at its exec. Otherwise it is a minimum. */
#pragma once

#include "collect/calls/calls.h"

struct source *named_source_new(struct session *session, const struct collect_options *options,
                                struct target *target, struct source *sampler, uint64_t hit_ns);
