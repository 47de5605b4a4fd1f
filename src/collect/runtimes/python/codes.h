/* Python's code objects as functions of the trace. Each source file is a module. */
#pragma once

#include "collect/process/managed.h"

struct python_definition {
    unsigned minor;
    const char *name, *file;
    uint32_t first_line;
    struct bytes line_table;
    uint32_t uid, gid; /* of the process: the file is read with its rights */
};

/* Writes it if it is new. It needs no line table. */
struct managed_site python_define(const struct python_definition *code, struct managed *managed);

/* It enters the trace when a stack first passes through it. Freed with `free`. */
struct python_function;

struct python_function *python_function_new(const struct python_definition *definition);

/* `stack` with a frame of the function, which stands at that offset of its code. */
uint32_t python_function_push(struct python_function *function, struct managed *managed,
                              uint32_t stack, uint32_t offset);
