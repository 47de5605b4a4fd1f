/* The names of a function that DWARF describes. */
#pragma once

#include "binary/demangle.h"
#include "binary/dwarf_index.h"

/* False if it has none, as when the file that holds its description is missing. */
bool dwarf_function_names(struct dwarf_index *index, Dwarf_Die *function, struct arena *arena,
                          struct function_names *out);

/* The entry that `entry` is an instance or a copy of, or else itself. */
Dwarf_Die dwarf_origin(Dwarf_Die entry);
