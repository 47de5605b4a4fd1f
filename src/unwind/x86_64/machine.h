/* Runs instructions on symbols: every value is stated in terms of the registers and the memory at
 * the point where the run began. */
#pragma once

#include "unwind/x86_64/decode.h"

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,    /* the first value of `base`, plus `offset` */
    VALUE_LOADED, /* what memory first held at that sum */
};

struct value {
    uint8_t kind;
    uint8_t base;
    int32_t offset;
};

enum { MACHINE_REGISTER_COUNT = X86_R15 + 1, MACHINE_STORE_COUNT = 12 };

struct machine {
    struct value registers[MACHINE_REGISTER_COUNT];
    /* The first stores of values that a caller could need. A prologue makes them. */
    struct store {
        struct value address, value;
    } stores[MACHINE_STORE_COUNT];
    unsigned store_count;
};

static inline struct value value_sum(unsigned base, int32_t offset) {
    return (struct value){VALUE_SUM, base, offset};
}

static inline bool value_equal(struct value a, struct value b) {
    return a.kind != VALUE_UNKNOWN && a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

void machine_init(struct machine *machine);

/* A call is taken to return, and to keep what the ABI says. Jumps are left to the caller. */
void machine_execute(struct machine *machine, struct instruction instruction);
