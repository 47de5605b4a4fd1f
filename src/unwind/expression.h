/* DWARF expressions, as far as call frame information may use them. */
#pragma once

#include "unwind/frame.h"

/* `first`, unless NULL, is pushed before the program starts. `load_bias` is added to the link-time
 * addresses in it. False for a program that is malformed, runs too long, or needs a register or
 * memory that is not at hand. */
bool expression_evaluate(struct bytes program, const struct frame *frame, uint64_t load_bias,
                         const uint64_t *first, uint64_t *out);
