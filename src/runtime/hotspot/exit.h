/* How to get from a frame of HotSpot's generated code to its caller. The answers depend on the code
 * alone, never on a stack. x86_64/ implements this. */
#pragma once

#include "runtime/hotspot/blob.h"

enum hotspot_operand_kind { OPERAND_UNKNOWN, OPERAND_SUM, OPERAND_LOADED };

/* A register's value plus an offset, or the word of the stack at that sum. */
struct hotspot_operand {
    uint8_t kind, base;
    int32_t offset;
};

/* The caller's registers. Code that moves its return address about has two places for it, of which
 * the first that holds a return address counts. */
struct hotspot_exit {
    struct hotspot_operand pcs[2], sp, fp;
};

/* For any blob but the interpreter. `pc` is a return address, unless it `is_interrupted`. */
struct hotspot_exit hotspot_blob_exit(const struct hotspot_vm *vm, const struct hotspot_blob *blob,
                                      uint64_t pc, bool is_interrupted);

/* Whether a call instruction of the blob ends there. */
bool hotspot_follows_call(const struct hotspot_blob *blob, uint64_t pc);

struct hotspot_activation {
    struct hotspot_exit exit;
    struct hotspot_operand method;
    struct hotspot_operand bytecodes[2]; /* the first that lies within the method counts */
    /* Where the frame pointer may still be a caller's: a word that is 0 only if it is not. */
    struct hotspot_operand pending_call;
};

/* For the interpreter. `depth` is how far the frame pointer lies above the stack pointer. */
struct hotspot_activation hotspot_interpreter_activation(const struct hotspot_blob *blob,
                                                         uint64_t pc, bool is_interrupted,
                                                         int64_t depth);
