/* How the address of each access in a function moves from one round of its innermost loop to the
 * next, as far as the code tells. It follows registers, and the memory that unoptimized code keeps
 * its variables in. Any other memory at a fixed address is taken not to change. */
#pragma once

#include "decode/assignment.h"
#include "decode/flow.h"
#include "decode/motion.h"

/* A function's instructions as assignments. */
struct assignments {
    const struct isa *isa;
    const struct flow *flow;
    struct assignment *of; /* by instruction */
    bool has_frame_register;
};

void assignments_init(struct assignments *code, const struct isa *isa, const struct flow *flow);
void assignments_deinit(struct assignments *code);
DEFINE_AUTO_DEINIT(assignments)

/* Whether the address is one of the function's own variables on the stack. */
bool assignments_is_slot(const struct assignments *code, struct address_form form);

struct course {
    enum pace pace; /* PACE_UNKNOWN outside loops */
    bool is_scrambled;
    /* With PACE_STEP: the distance between the elements that it and its unrolled copies touch, and
     * whether the loop uses most of the bytes that it passes. */
    uint64_t stride;
    bool is_dense;
    /* With PACE_VARIABLE_STEP: the loop adds the step to one of its registers, and has no unrolled
     * copies of it. So that register's step is its stride. */
    bool steps_register;
};

/* By instruction; the caller frees the array. `scrambles` says whether a call returns a hash or a
 * random number. Nothing is known in a function of more than 2048 blocks. */
struct course *courses_find(const struct assignments *code,
                            bool (*scrambles)(const void *context, const struct instruction *call),
                            const void *context);
