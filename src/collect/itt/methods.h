/* The generated code that one process has reported, by address and by time. A method enters the
 * trace when a stack first passes through it. Reports may come out of order. */
#pragma once

#include "collect/process/modules.h"

/* What the processes of a collection share. A zeroed one is empty. */
struct method_store {
    VECTOR(struct range_table) used; /* by module id: how many methods each address has held */
    uint32_t record_count;
};

void method_store_deinit(struct method_store *store);

struct methods;

/* Source files will be read with the rights of `uid` and `gid`. */
struct methods *methods_new(struct method_store *store, struct modules *modules, uint32_t uid,
                            uint32_t gid);
void methods_free(struct methods *methods);

/* Takes the payload of an ITT_METHOD_PIECE. */
void methods_add_piece(struct methods *methods, pid_t tid, struct bytes piece);

/* The module of the method that held the address at that time, or NULL. */
struct module *methods_locate(struct methods *methods, uint64_t address, uint64_t clock_ns,
                              uint64_t *offset);
