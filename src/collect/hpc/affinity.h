/* The CPUs that each thread is allowed, looked at every few milliseconds. */
#pragma once

#include "collect/source.h"

struct source *affinity_source_new(struct session *session);
