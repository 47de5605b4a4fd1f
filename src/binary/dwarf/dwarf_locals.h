/* Where a function's variables are as one of its instructions is about to run. */
#pragma once

#include "binary/dwarf/dwarf_index.h"

/* A variable, or a piece of one that the compiler has taken apart. */
struct local {
    const char *name;
    Dwarf_Die type;  /* of the whole variable */
    unsigned depth;  /* of inlining */
    uint64_t start;  /* of the piece in the variable */
    uint64_t size;   /* of the piece */
    unsigned number; /* of a register, in DWARF, plus 1 */
    int64_t offset;
    bool is_in_memory; /* at the register plus the offset; else that sum is its value */
};

typedef VECTOR(struct local) local_vector;

/* Replaces `out`. Locations of other forms are left out. `frames` may be NULL. */
void dwarf_find_locals(struct dwarf_index *index, Dwarf_CFI *frames, uint64_t address,
                       local_vector *out);
