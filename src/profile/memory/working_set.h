/* How much memory a set of sampled addresses stands for. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* An estimate in bytes, or 0 if they are too few to tell. They are in rising order. */
uint64_t working_set_estimate(const uint64_t *addresses, size_t count);
