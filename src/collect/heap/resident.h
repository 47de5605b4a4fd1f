/* The gauge "Resident Size" of each profiled process, read from /proc. It needs no library in the
 * target. It comes after the source that samples, which tells of the processes. */
#pragma once

#include "collect/source.h"

struct source *resident_source_new(struct session *session);
