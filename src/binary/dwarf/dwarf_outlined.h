/* The function that a compiler took the body of an OpenMP construct out of. */
#pragma once

#include "binary/dwarf/dwarf_index.h"

/* Of GCC's bodies, which are described inside it. */
bool dwarf_host_around(struct dwarf_index *index, Dwarf_Die *body, Dwarf_Die *host);

/* Of Clang's, which before version 17 tell only their line: the last function that begins before
 * it in its file. `is_shared` says that several begin there, as the instances of a template do. */
bool dwarf_host_before(struct dwarf_index *index, Dwarf_Die *body, Dwarf_Die *host,
                       bool *is_shared);
