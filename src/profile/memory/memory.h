/* The memory that samples touched. An id of DIMENSION_ACCESS indexes `accesses`, and is 0 for a
 * sample that touched none. */
#pragma once

#include "base/vector.h"
#include "trace/record.h"

struct profile_memory_object {
    uint32_t label;
    enum memory_kind kind;
    uint32_t process, thread, stack, module;
    uint32_t name;
};

struct profile_access {
    struct record_access record; /* with indexes for ids */
};

struct profile_memory {
    VECTOR(struct profile_memory_object) objects;
    VECTOR(struct profile_access) accesses;
};

void profile_memory_deinit(struct profile_memory *memory);
