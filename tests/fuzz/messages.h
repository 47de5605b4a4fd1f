/* Turns an input into the messages of a library in the target: mostly with values that could be
 * true, so that they get past the collector's first checks, and sometimes with any. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum library {
    LIBRARY_SAMPLER,
    LIBRARY_LOCKS,
    LIBRARY_HEAP,
    LIBRARY_BLOCKS,
    LIBRARY_IO,
    LIBRARY_OPENMP,
    LIBRARY_MPI,
    LIBRARY_ITT,
    LIBRARY_GPU,
    LIBRARY_FRAMES,
    LIBRARY_COUNT,
};

struct speaker {
    struct cursor input;
    uint64_t clock_ns; /* it advances with each time that a message has */
};

/* Appends one message with its header, or several that belong together. */
void speaker_say(struct speaker *speaker, enum library library, struct buffer *out);
