/* The machine code that V8 has compiled: which object holds an address, and which function and line
 * each of its instructions came from. */
#pragma once

#include "runtime/v8/functions.h"

enum v8_tier {
    V8_TIER_NONE,       /* not a function: a regular expression, or a stub */
    V8_TIER_TRAMPOLINE, /* a copy of the interpreter's entry */
    V8_TIER_BASELINE,
    V8_TIER_OPTIMIZED,
};

struct v8_code {
    uint64_t address, size;
    enum v8_tier tier;
    uint64_t owner; /* baseline code's bytecode, or what optimized code's closures share */

    /* Private. */
    uint64_t object, data, positions;
};

/* Finds code of up to 2 MiB by the header before it. */
bool v8_code_find(const struct v8_reader *reader, uint64_t address, struct v8_code *out);

/* False if it has moved or was freed. True if the process is gone. */
bool v8_code_is_current(const struct v8_reader *reader, const struct v8_code *code);

struct v8_scope {
    const struct v8_function *function; /* NULL if it could not be read */
    uint32_t parent, call_line;
};

struct v8_span {
    uint32_t end_offset, scope, line;
};

/* Starts zeroed. The first scope is the function itself, and a parent precedes its children. */
struct v8_outline {
    VECTOR(struct v8_scope) scopes;
    VECTOR(struct v8_span) spans;
};

void v8_code_outline(struct v8_functions *functions, const struct v8_code *code,
                     const struct v8_function *function, struct v8_outline *out);
