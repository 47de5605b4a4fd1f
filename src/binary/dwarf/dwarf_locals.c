#include "binary/dwarf/dwarf_locals.h"

#include "binary/dwarf/dwarf_types.h"

#include <dwarf.h>

struct place {
    unsigned number; /* as a local's; 0 if it is of no form that is of use */
    int64_t offset;
    bool is_in_memory;
};

struct search {
    uint64_t address;
    struct place frame_base;
    local_vector *out;
};

static struct place place_of(const struct search *search, const Dwarf_Op *operations,
                             size_t count) {
    bool is_value = count == 2 && operations[1].atom == DW_OP_stack_value;
    if (count != 1 && !is_value)
        return (struct place){0};
    unsigned atom = operations->atom;
    int64_t number = (int64_t)operations->number;
    if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31)
        return (struct place){atom - DW_OP_reg0 + 1};
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return (struct place){atom - DW_OP_breg0 + 1, number, !is_value};
    if (atom == DW_OP_bregx)
        return (struct place){number + 1, (int64_t)operations->number2, !is_value};
    if (atom == DW_OP_fbreg)
        return (struct place){search->frame_base.number,
                              (int64_t)(search->frame_base.offset + operations->number), !is_value};
    return (struct place){0};
}

static size_t read_location(Dwarf_Die *entry, unsigned name, uint64_t address, Dwarf_Op **out) {
    Dwarf_Attribute attribute;
    size_t count;
    bool is_found = dwarf_attr(entry, name, &attribute) &&
                    dwarf_getlocation_addr(&attribute, address, out, &count, 1) == 1;
    return is_found ? count : 0;
}

static struct place find_frame_base(const struct search *search, Dwarf_Die *function,
                                    Dwarf_CFI *frames) {
    Dwarf_Op *operations = NULL;
    size_t count = read_location(function, DW_AT_frame_base, search->address, &operations);
    if (count != 1 || operations->atom != DW_OP_call_frame_cfa)
        return place_of(search, operations, count);
    AUTO(free) Dwarf_Frame *frame = NULL;
    if (!frames || dwarf_cfi_addrframe(frames, search->address, &frame) != 0 ||
        dwarf_frame_cfa(frame, &operations, &count) != 0)
        return (struct place){0};
    return place_of(search, operations, count);
}

static void add_variable(struct search *search, Dwarf_Die *variable, unsigned depth) {
    Dwarf_Op *operations = NULL;
    size_t count = read_location(variable, DW_AT_location, search->address, &operations);
    struct local local = {.depth = depth};
    if (count == 0 || !(local.name = dwarf_diename(variable)) ||
        !dwarf_type_of(variable, &local.type))
        return;
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && operations[end].atom != DW_OP_piece)
            if (operations[end++].atom == DW_OP_bit_piece)
                return;
        struct place place = place_of(search, operations + first, end - first);
        local.start += local.size;
        local.size = end < count ? operations[end].number : dwarf_size_of(&local.type);
        local.number = place.number;
        local.offset = place.offset;
        local.is_in_memory = place.is_in_memory;
        if (local.number)
            vector_push(search->out, local);
    }
}

/* A block without code of its own only groups names. */
static bool is_active(Dwarf_Die *scope, uint64_t address) {
    return dwarf_haspc(scope, address) == 1 ||
           (dwarf_tag(scope) == DW_TAG_lexical_block && !dwarf_hasattr(scope, DW_AT_low_pc) &&
            !dwarf_hasattr(scope, DW_AT_ranges));
}

static void walk(struct search *search, Dwarf_Die *scope, unsigned depth, unsigned nesting) {
    Dwarf_Die child;
    for (int status = nesting < DWARF_DEPTH_LIMIT ? dwarf_child(scope, &child) : -1; status == 0;
         status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(search, &child, depth);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                 is_active(&child, search->address))
            walk(search, &child, depth + (tag == DW_TAG_inlined_subroutine), nesting + 1);
    }
}

void dwarf_find_locals(struct dwarf_index *index, Dwarf_CFI *frames, uint64_t address,
                       local_vector *out) {
    out->count = 0;
    struct dwarf_unit *unit = dwarf_index_unit_at(index, address);
    Dwarf_Die function;
    struct range part;
    if (!unit || !dwarf_index_function_at(index, unit, address, &function, &part))
        return;
    struct search search = {address, .out = out};
    search.frame_base = find_frame_base(&search, &function, frames);
    walk(&search, &function, 0, 0);
}
