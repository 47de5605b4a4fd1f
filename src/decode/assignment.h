/* What an instruction does to the registers that addresses are made of, and which memory it
 * touches. A register goes by its number in DWARF plus 1, whatever part of it is named; 0 is none.
 */
#pragma once

#include "decode/isa.h"

enum { ASSIGNMENT_REGISTER_LIMIT = 33 };

#define REGISTER_SET(number) (UINT64_C(1) << (number))

/* An address that is relative to the instruction has no registers, and is a link-time one. */
struct address_form {
    uint8_t base, index;
    int32_t scale;
    int64_t displacement;
};

struct term {
    enum { TERM_NONE, TERM_REGISTER, TERM_CONSTANT, TERM_MEMORY } kind;
    int64_t number; /* of the register, or the constant itself */
};

struct assignment {
    /* A copy is of `left`. CALCULATION_OTHER is anything, of `reads` and of any memory; so is
     * CALCULATION_XOR, which stands for all that hashes are made of. OR and INSERT do not occur. */
    enum calculation calculation;
    struct term target, left, right;
    struct term addend;  /* if there is one, it is added to the calculation's value */
    struct term advance; /* likewise to the base of `form`, which is then among `writes` */
    uint64_t reads;      /* a set, without those that only make up the address */
    uint64_t writes;     /* a set; a call has all that its callee may change */
    struct address_form form;
    uint16_t width; /* of the access to `form` in bytes; 0 if there is none */
    bool stores;
    bool is_pair;   /* each half of the access is that of a register */
    bool is_gather; /* a vector of indexes is added to `form` */
};
