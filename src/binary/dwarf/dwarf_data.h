/* The variable, and the member or element of it, that lies at an address of static data. */
#pragma once

#include "base/arena.h"
#include "binary/dwarf/dwarf_index.h"

struct data_name {
    uint64_t address;
    const char *variable; /* "function::name" for a local one; NULL if DWARF describes none */
    const char *path;     /* ".queues[2].lock", or "" */
    uint64_t offset;      /* into what those two name */
};

/* Completes names that have only their addresses, in rising order. A path ends at a type of the
 * language's own library, such as a mutex, whose parts mean nothing to its user. */
void dwarf_name_data(struct dwarf_index *index, struct data_name *names, size_t count,
                     struct arena *arena);
