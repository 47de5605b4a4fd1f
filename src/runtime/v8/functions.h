/* The JavaScript functions of a process, read from its heap and remembered. The garbage collector
 * moves and frees them, so what is remembered is checked against the heap once in each round. It
 * stands as it is once the process is gone. */
#pragma once

#include "base/map.h"
#include "runtime/v8/objects.h"

struct v8_script;

struct v8_function {
    uint64_t shared, bytecode; /* its objects */
    char *name, *full_name;    /* the latter may be NULL */
    const char *file;          /* or NULL */
    uint32_t line;             /* 0 if that is not known */
    struct {
        uint32_t module;
        uint64_t bias;
    } site; /* for the caller */

    /* Private. */
    struct v8_script *script;
    uint64_t scope, data, script_object, round;
    v8_positions positions;
};

/* Starts zeroed but for `reader`. */
struct v8_functions {
    struct v8_reader reader;
    uint64_t round;

    /* Private. */
    struct map by_shared, by_bytecode, scripts, closures;
    VECTOR(struct v8_function *) all;
    VECTOR(struct v8_script *) all_scripts;
    size_t size; /* roughly, in bytes */
};

void v8_functions_deinit(struct v8_functions *functions);

/* The heap may have changed. Functions that were handed out before are no longer valid. */
void v8_functions_begin_round(struct v8_functions *functions);

/* What all closures of a function share; 0 if the closure is none, or has moved. */
uint64_t v8_shared_of(struct v8_functions *functions, uint64_t closure);

/* NULL unless it is a function that was compiled from a script. */
struct v8_function *v8_function_at(struct v8_functions *functions, uint64_t shared);

/* Finds only those that `v8_function_at` has found before. */
struct v8_function *v8_function_with(struct v8_functions *functions, uint64_t bytecode);

/* Each is 0 if it is not known. */
uint32_t v8_line_of_position(const struct v8_function *function, int32_t position);
uint32_t v8_line_of_bytecode(const struct v8_function *function, int32_t offset);
