/* Threads that move as much data through memory as they can, one on each CPU that we may use. */
#pragma once

#include "base/cpu_list.h"
#include "base/error.h"

/* How many bytes a thread on that CPU must go through to miss the caches, if `allowed` all do. */
size_t streaming_size(uint32_t cpu, const cpu_list *allowed);

/* Fails if a test should not take so many bytes. */
struct error *streaming_check_room(uint64_t total) MUST_USE;

struct streaming;

/* Returns when all are under way. An error says why the test cannot be made. */
struct error *streaming_start(struct streaming **out) MUST_USE;

/* Stops them. */
void streaming_free(struct streaming *streaming);
DEFINE_AUTO_FREE(streaming)
