/* The rule cache: two ways, and about a cache line for each rule. */
#pragma once

#include "unwind/rule.h"

struct cache_key {
    uint64_t address;
    uint32_t module_id;
    bool is_interrupted;
    bool lacks_frame_pointer; /* the rule is one that does without it */
};

bool cache_get(struct unwind_cache cache, struct cache_key key, struct rule *out);

/* Leaves out the rare rule that is too long for an entry. */
void cache_put(struct unwind_cache cache, struct cache_key key, const struct rule *rule);
