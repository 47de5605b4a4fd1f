/* Takes glimpses of the blocked threads, at random moments, and hands them to the session's waits.
 * It follows whichever threads the sampling source knows, and is drained after it. */
#pragma once

#include "collect/source.h"

struct error *glimpse_source_open(struct session *session, bool with_stacks, struct source **out)
    MUST_USE;
