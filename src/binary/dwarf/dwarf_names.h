/* The names of a function that DWARF describes. */
#pragma once

#include "base/interner.h"
#include "binary/demangle.h"
#include "binary/dwarf/dwarf_index.h"

/* Set the first two fields and zero the rest. */
struct dwarf_namer {
    struct dwarf_index *index;
    struct arena *arena;     /* that the names live in */
    struct interner mangled; /* every unit describes the inline functions of its headers again */
    VECTOR(struct function_names) demangled;
};

void dwarf_namer_deinit(struct dwarf_namer *namer);

/* False if it has no name, as when the file that holds its description is missing. */
bool dwarf_namer_name(struct dwarf_namer *namer, Dwarf_Die *function, struct function_names *out);

/* The entry that `entry` is an instance or a copy of, or else itself. */
Dwarf_Die dwarf_origin(Dwarf_Die entry);
