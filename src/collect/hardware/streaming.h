/* Threads that move as much data through memory as they can, one on each CPU that we may use. */
#pragma once

#include "base/error.h"

struct streaming;

/* Returns when all are under way. An error says why the test cannot be made. */
struct error *streaming_start(struct streaming **out) MUST_USE;

/* Stops them. */
void streaming_free(struct streaming *streaming);
DEFINE_AUTO_FREE(streaming)
