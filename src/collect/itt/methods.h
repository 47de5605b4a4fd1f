/* The generated code that one process has reported, by address and by time. A method enters the
 * trace when a stack first passes through it. Reports may come out of order. */
#pragma once

#include "collect/process/managed.h"

struct methods;

/* Source files will be read with the rights of `uid` and `gid`. */
struct methods *methods_new(struct managed *managed, uint32_t uid, uint32_t gid);
void methods_free(struct methods *methods);

/* Takes the payload of an ITT_METHOD_PIECE. */
void methods_add_piece(struct methods *methods, pid_t tid, struct bytes piece);

/* Adds the method that held the address at that time inside `*stack`. False if none did. */
bool methods_push(struct methods *methods, uint64_t address, uint64_t clock_ns, uint32_t *stack);
