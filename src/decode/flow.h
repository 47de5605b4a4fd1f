/* The basic blocks of one function, the edges between them, and its natural loops.
 *
 * A loop is reported only where one block, its header, lies on every path into it. So a cycle with
 * two ways in is no loop, and neither is one that only a computed jump closes. Code that the entry
 * does not reach, such as an exception handler, has loops of its own but is in no other. */
#pragma once

#include "decode/isa.h"

/* What the code alone does not tell. */
struct flow_surroundings {
    void *context;
    /* Empty unless all of it is known. */
    struct bytes (*read)(void *context, uint64_t address, uint64_t size);
    bool (*may_return)(void *context, const struct instruction *call);
};

struct flow_block {
    uint32_t first, end;           /* instructions */
    uint32_t first_edge, end_edge; /* in `successors` */
    uint32_t loop;                 /* the innermost that holds it, or 0 */
};

/* Loops count from 1. An inner one comes before its parent. */
struct flow_loop {
    uint32_t header, parent;
};

struct flow {
    instruction_vector instructions; /* in order of address */
    VECTOR(uint32_t) block_of;       /* by instruction */
    VECTOR(struct flow_block) blocks;
    VECTOR(uint32_t) successors;
    VECTOR(struct flow_loop) loops;
    bool has_unknown_targets; /* so what looks like one block may be several */
};

/* Completes a flow of which only `instructions` is filled, with at least one. They may be of
 * several parts, such as a function's hot and cold ones. */
void flow_analyze(struct flow *flow, const struct isa *isa,
                  const struct flow_surroundings *surroundings);
void flow_deinit(struct flow *flow);
DEFINE_AUTO_DEINIT(flow)

/* The second half of flow_analyze, for a flow that has its blocks and edges. */
void flow_find_loops(struct flow *flow, uint32_t entry_block);

static inline bool flow_loop_holds(const struct flow *flow, uint32_t loop, uint32_t block) {
    uint32_t inner = flow->blocks.items[block].loop;
    while (inner && inner < loop)
        inner = flow->loops.items[inner].parent;
    return inner == loop;
}

/* Whether an interrupt that shows the address of instruction `index` is certain to have waited
 * for the one before it. */
bool flow_follows_directly(const struct flow *flow, size_t index);
