/* How often each hard and soft interrupt came in the whole recording, and on which CPU most. The
 * kernel's tables run to megabytes on a large machine, so they are read at the start and the end.
 */
#pragma once

#include "collect/source.h"

/* Appends a line of PROPERTY_INTERRUPTS for each of the most frequent ones, given two texts of
 * /proc/interrupts or of /proc/softirqs. It changes both; either may be NULL. */
void interrupts_compare(char *before, char *after, const char *kind,
                        const struct selection *selection, struct buffer *out);

struct source *interrupts_source_new(struct session *session);
