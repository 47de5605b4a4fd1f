/* Records CUDA's calls, kernels and transfers, through the library that its driver loads. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

struct error *cuda_source_open(struct session *session, struct target *target, struct source **out)
    MUST_USE;
