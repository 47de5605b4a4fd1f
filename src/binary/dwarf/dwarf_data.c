#include "binary/dwarf/dwarf_data.h"

#include "binary/dwarf/dwarf_types.h"

#include <dwarf.h>

struct search {
    struct dwarf_index *index;
    struct data_name *names;
    size_t count, missing;
    struct arena *arena;
    bool enters_functions, is_fortran;
};

static bool static_address(Dwarf_Die *variable, Dwarf_Addr *address) {
    Dwarf_Attribute location, indexed;
    Dwarf_Block block;
    Dwarf_Op *operations;
    size_t count;
    /* Most variables are local, and libdw would keep each expression that it has parsed. */
    if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &block) != 0 ||
        block.length == 0 ||
        (block.data[0] != DW_OP_addr && block.data[0] != DW_OP_addrx &&
         block.data[0] != DW_OP_GNU_addr_index) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return false;
    *address = operations->number;
    return operations->atom == DW_OP_addr ||
           (dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
            dwarf_formaddr(&indexed, address) == 0);
}

static size_t count_below(const struct search *search, uint64_t address) {
    size_t low = 0, high = search->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (search->names[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void try_variable(struct search *search, Dwarf_Die *variable, const char *function) {
    Dwarf_Addr address;
    Dwarf_Die type;
    if (!static_address(variable, &address) || address == 0 || !dwarf_type_of(variable, &type) ||
        !dwarf_diename(variable))
        return;
    for (size_t i = count_below(search, address);
         i < search->count && search->names[i].address - address < dwarf_size_of(&type); i++) {
        struct data_name *name = &search->names[i];
        if (name->variable)
            continue;
        AUTO(descent) struct descent descent = {search->index, search->is_fortran, type,
                                                name->address - address, name->width};
        descent_run(&descent);
        name->variable = arena_format(search->arena, "%s%s%s", function ?: "", function ? "::" : "",
                                      dwarf_diename(variable));
        name->path = arena_string(search->arena, buffer_string(&descent.path));
        name->offset = descent.offset;
        name->type = descent.type;
        name->start = address;
        name->size = dwarf_size_of(&type);
        name->sure_length = descent.sure_length;
        search->missing--;
    }
}

static void walk(struct search *search, Dwarf_Die *entry, const char *function, unsigned depth) {
    Dwarf_Die child;
    for (int status = depth < DWARF_DEPTH_LIMIT ? dwarf_child(entry, &child) : -1;
         status == 0 && search->missing > 0; status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable)
            try_variable(search, &child, function);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block)
            walk(search, &child, function, depth + 1);
        else if (tag == DW_TAG_common_block ||
                 (tag == DW_TAG_subprogram && search->enters_functions))
            walk(search, &child, dwarf_diename(&child), depth + 1);
    }
}

/* Units list the addresses of their code but not of their data, so each may have to be read. */
static void walk_units(struct search *search) {
    Dwarf_Die root, split;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         search->missing > 0 && dwarf_get_units(search->index->file->dwarf, unit, &unit, NULL,
                                                &type, &root, &split) == 0;) {
        Dwarf_Die *whole = type == DW_UT_skeleton && split.cu ? &split : &root;
        search->is_fortran = dwarf_is_fortran(whole);
        walk(search, whole, NULL, 0);
    }
}

void dwarf_name_data(struct dwarf_index *index, struct data_name *names, size_t count,
                     struct arena *arena) {
    struct search search = {index, names, count, count, arena};
    walk_units(&search);
    search.enters_functions = true;
    walk_units(&search);
}
