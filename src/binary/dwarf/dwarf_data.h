/* The variable, and the member or element of it, that lies at an address of static data. */
#pragma once

#include "base/arena.h"
#include "binary/dwarf/dwarf_index.h"

struct data_name {
    uint64_t address;
    uint32_t width;       /* of the widest access there, or 0 */
    const char *variable; /* "function::name" for a local one; NULL if DWARF describes none */
    const char *path;     /* ".queues[2].lock", or "" */
    uint64_t offset;      /* into what those two name */
    Dwarf_Die type;       /* of that */
    uint64_t start, size; /* of the whole variable */
    uint32_t sure_length; /* as in a descent */
};

/* Completes names that have only their addresses and widths, in rising order. A path ends at a type
 * of the language's own library, such as a mutex, whose parts mean nothing to its user. */
void dwarf_name_data(struct dwarf_index *index, struct data_name *names, size_t count,
                     struct arena *arena);
