/* The registers of one frame of a walk, and the step to its caller.
 *
 * A saved register is read only when a rule needs it. That makes most steps one read, and a slot
 * outside the memory at hand harmless unless it matters. */
#pragma once

#include "unwind/rule.h"

/* How far the walk has come in the target's `linked_returns`. */
struct link_position {
    size_t index;
    uint64_t address;    /* of the frame pointer's link that goes with that entry */
    bool is_next_frames; /* the address is unknown, but the link is that of the next frame */
};

struct frame {
    const struct unwind_target *target;
    uint64_t values[UNWIND_REGISTER_COUNT]; /* the pc and the stack pointer are always values */
    uint64_t known;                         /* a bit for each register */
    uint64_t in_memory;                     /* `values` holds the address of its slot */
    bool is_interrupted;                    /* the pc is exact, and no return address */
    uint64_t callee_address;                /* in the code of the frame before */
    struct link_position link;
};

static inline uint64_t register_bit(unsigned number) { return 1ULL << number; }

static inline bool frame_read(const struct frame *frame, uint64_t address, uint64_t *out) {
    return frame->target->read_word(frame->target->context, address, out);
}

static inline bool frame_find_code(const struct frame *frame, uint64_t address,
                                   struct unwind_code *out) {
    return frame->target->find_code(frame->target->context, address, out);
}

bool frame_register(const struct frame *frame, uint64_t number, uint64_t *out);

/* Turns the frame into its caller by a RULE_STEP. `code` is where its pc lies. After a failure the
 * frame is of no further use. */
bool frame_step(struct frame *frame, const struct rule *rule, struct unwind_code code);
