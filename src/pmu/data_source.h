/* What a sample's `data_src` and `weight` say of a load or a store. */
#pragma once

#include "trace/record.h"

/* Sets the flags, level and latency of the access at `access->address`. False if the sampled
 * instruction was neither a load nor a store. */
bool data_source_decode(uint64_t data_source, uint64_t weight, struct record_access *access);
