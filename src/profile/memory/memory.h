/* The memory that samples touched. An id of DIMENSION_ACCESS indexes `accesses`, and is 0 for a
 * sample that touched none. Names are ids in the profile's strings, or 0 where there is none. */
#pragma once

#include "base/vector.h"
#include "profile/memory/sharing/sharing.h"
#include "trace/record.h"

/* What the user would call one piece of data: a variable, all blocks from one place in the code, a
 * thread's stack or a mapping. It is one object in all processes, and no two have the same label.
 * Object 0 is memory that could not be told, and object 1 stands for the addresses that could not.
 */
struct profile_memory_object {
    uint32_t label;
    enum memory_kind kind;
    uint32_t kind_name;  /* "Heap" */
    uint32_t variable;   /* that it is, or that its allocation was assigned to */
    uint32_t function;   /* the name of the one that allocated it */
    uint32_t place;      /* where it did: the label, without the variable */
    bool is_vague;       /* it is all of some kind that could not be told apart */
    uint32_t origin;     /* in words: the stack that allocated it, or the module that holds it */
    uint64_t size;       /* of its largest block that was touched; or 0 */
    uint32_t file, line; /* of `place`, or 0 */
};

enum { MEMORY_OBJECT_UNKNOWN, MEMORY_OBJECT_NO_ADDRESS, MEMORY_OBJECT_FIRST_NAMED };

/* Some bytes of an object. */
struct profile_datum {
    uint32_t object;
    uint32_t member; /* "slots[3].count" */
    uint32_t field;  /* the same for all elements: "slots[].count", or "node.next" by its type */
    uint64_t offset; /* in the variable, block, stack or mapping */
};

enum access_pattern {
    PATTERN_UNKNOWN,
    PATTERN_ONE_PLACE,
    PATTERN_SEQUENTIAL,
    PATTERN_STRIDED,
    PATTERN_RANDOM,
    PATTERN_COUNT,
};

/* All accesses of one instruction to one object in the whole run, for one line of the user's. Site
 * 0 is that of no access. */
struct profile_access_site {
    uint32_t location, object;
    uint32_t label; /* "lookup at memory.c:17" */
    uint32_t file, line;
    enum access_pattern pattern;
    uint32_t pattern_name;
    bool is_chained;      /* each address waits for an earlier load */
    uint64_t stride;      /* in bytes; 0 unless it is strided by a known amount */
    uint64_t working_set; /* an estimate in bytes, or 0 */
};

struct profile_access {
    struct record_access record; /* with indexes for ids; its `object` is that of the datum */
    struct profile_datum datum;
    uint32_t site;       /* 0 if no sample has it */
    uint32_t made_at;    /* the stack that allocated its block, or 0 */
    uint32_t cache_line; /* its name */
    uint32_t shared;     /* in `sharing.found` */
};

/* What any access tells of. */
struct profile_hardware {
    bool has_loads, has_stores, has_levels, has_latencies, has_nodes;
    uint32_t level_names[LEVEL_COUNT];
    VECTOR(uint32_t)
    cpu_nodes; /* by index of a CPU, as `record_access.node`; empty without nodes */
};

struct profile_memory {
    struct profile_hardware hardware;
    VECTOR(struct profile_memory_object) objects;
    VECTOR(struct profile_access) accesses;
    VECTOR(struct profile_access_site) sites;
    uint32_t no_field; /* the name of the rows that have none */
    struct profile_sharing sharing;
};

/* Of distances between addresses. */
static inline uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

void profile_memory_deinit(struct profile_memory *memory);
