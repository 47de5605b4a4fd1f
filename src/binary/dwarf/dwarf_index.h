/* Finds the unit and the function that hold an address. A unit is read when it is first needed,
 * and no further than needed. What is damaged is passed over, so its addresses are simply not
 * found. */
#pragma once

#include "base/map.h"
#include "binary/dwarf/line_table.h"

enum walk_reach {
    REACH_NOTHING,
    REACH_NAMESPACES, /* where nearly all code is described */
    REACH_EVERYTHING, /* into types and functions too, which are most of a unit */
};

struct dwarf_unit {
    Dwarf_Die root;        /* of the split half, if the unit has one */
    const char *directory; /* that it was compiled in; may be "" */
    bool has_namespaces;   /* or anything else that qualifies a name */
    struct line_table lines;

    enum walk_reach reach;        /* of the walk that filled the next two */
    struct range_table functions; /* `value` is the entry's `addr` */
    struct map parents;           /* of what can be or hold a function, by `addr` */
};

struct dwarf_index {
    const struct dwarf_file *file, *shared; /* borrowed; `shared` may be NULL */
    struct range_table roots;               /* `value` is the offset of a unit's root entry */
    struct map units;                       /* by Dwarf_CU */
    bool is_damaged;
    const char *missing_split_file; /* of some unit that was needed */
};

void dwarf_index_init(struct dwarf_index *index, const struct dwarf_file *file,
                      const struct dwarf_file *shared);
void dwarf_index_deinit(struct dwarf_index *index);

/* NULL if no unit has the address. */
struct dwarf_unit *dwarf_index_unit_at(struct dwarf_index *index, uint64_t address);
struct dwarf_unit *dwarf_index_unit_of(struct dwarf_index *index, Dwarf_CU *handle);

/* The function that holds the address, and the contiguous part of it that does. */
bool dwarf_index_function_at(struct dwarf_index *index, struct dwarf_unit *unit, uint64_t address,
                             Dwarf_Die *function, struct range *part);

/* The namespace, module, type or function around one of those. False at the top of a unit. */
bool dwarf_index_parent(struct dwarf_index *index, const Dwarf_Die *entry, Dwarf_Die *parent);

/* Deeper nesting of entries is taken for damage. */
enum { DWARF_DEPTH_LIMIT = 512 };
