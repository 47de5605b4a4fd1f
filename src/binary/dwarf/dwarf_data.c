#include "binary/dwarf/dwarf_data.h"

#include "base/buffer.h"

#include <ctype.h>
#include <dwarf.h>
#include <fnmatch.h>
#include <inttypes.h>

/* Damage can make types circular. */
enum { STEP_LIMIT = 64, RANK_LIMIT = 15 };

/* A way down from a variable: the type that it has reached, and the offset in that. */
struct descent {
    struct dwarf_index *index;
    bool is_fortran;
    Dwarf_Die type;
    uint64_t offset;
    struct buffer path;
};

static bool type_of(Dwarf_Die *entry, Dwarf_Die *type) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type);
}

static uint64_t size_of(Dwarf_Die *type) {
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static bool number_of(Dwarf_Die *entry, unsigned name, Dwarf_Word *out) {
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), out) == 0;
}

static bool matches_any(const char *name, const char *const *patterns) {
    while (name && *patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return name && *patterns;
}

static const char *const library_types[] = {"omp_*lock_t", "sync.*", "sync/atomic.*", NULL};

static bool is_library_type(struct dwarf_index *index, Dwarf_Die *type) {
    static const char *const namespaces[] = {"std",          "core", "alloc",    "tbb",
                                             "boost",        "absl", "lock_api", "once_cell",
                                             "parking_lot*", NULL};
    if (matches_any(dwarf_diename(type), library_types))
        return true;
    Dwarf_Die outermost = *type, parent;
    for (int i = 0; i < STEP_LIMIT && dwarf_index_parent(index, &outermost, &parent); i++)
        outermost = parent;
    return dwarf_tag(&outermost) == DW_TAG_namespace &&
           matches_any(dwarf_diename(&outermost), namespaces);
}

/* C and C++ keep these names for their libraries. */
static bool is_reserved(const char *name) {
    return name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1]));
}

struct member {
    const char *name; /* NULL for a base class, or an anonymous union */
    Dwarf_Die type;
    Dwarf_Word start;
};

/* Clang only declares a type that another unit defines, so a member may have no size. */
static bool find_member(struct descent *descent, struct member *out) {
    bool is_found = false;
    Dwarf_Die entry;
    for (int status = dwarf_child(&descent->type, &entry); status == 0;
         status = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        struct member member = {dwarf_diename(&entry)};
        bool is_placed = number_of(&entry, DW_AT_data_member_location, &member.start) ||
                         dwarf_tag(&descent->type) == DW_TAG_union_type;
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || !is_placed ||
            member.start > descent->offset || !type_of(&entry, &member.type))
            continue;
        uint64_t size = size_of(&member.type);
        bool is_empty_base = tag == DW_TAG_inheritance && size == 1;
        is_found = size == 0 || (descent->offset - member.start < size && !is_empty_base);
        *out = member;
        if (is_found && size > 0)
            break;
    }
    return is_found;
}

static bool enter_member(struct descent *descent) {
    static const char *const array_contents[] = {"_M_elems", "__elems_", NULL};
    struct member member;
    if (!find_member(descent, &member))
        return false;
    const char *name = member.name;
    if (!matches_any(name, array_contents)) {
        if ((name && is_reserved(name)) || is_library_type(descent->index, &descent->type))
            return false;
        if (name)
            buffer_printf(&descent->path, "%c%s", descent->is_fortran ? '%' : '.', name);
    }
    descent->type = member.type;
    descent->offset -= member.start;
    return true;
}

struct extent {
    int64_t first;
    uint64_t count;
};

/* The number of dimensions, or 0 if one has no fixed size. */
static size_t read_extents(struct descent *descent, struct extent extents[RANK_LIMIT]) {
    size_t rank = 0;
    Dwarf_Die range;
    for (int status = dwarf_child(&descent->type, &range); status == 0 && rank < RANK_LIMIT;
         status = dwarf_siblingof(&range, &range)) {
        Dwarf_Word first = descent->is_fortran, last, count = 0;
        (void)number_of(&range, DW_AT_lower_bound, &first);
        if (!number_of(&range, DW_AT_count, &count) && number_of(&range, DW_AT_upper_bound, &last))
            count = last - first + 1;
        if (count == 0)
            return 0;
        extents[rank++] = (struct extent){(int64_t)first, count};
    }
    return rank;
}

static bool enter_element(struct descent *descent) {
    struct extent extents[RANK_LIMIT];
    size_t rank = read_extents(descent, extents);
    Dwarf_Die type;
    uint64_t size = rank > 0 && type_of(&descent->type, &type) ? size_of(&type) : 0;
    if (size == 0)
        return false;
    /* Fortran's first subscript varies fastest, and the last of other languages. */
    int64_t subscripts[RANK_LIMIT];
    uint64_t position = descent->offset / size;
    for (size_t step = 0; step < rank; step++) {
        size_t i = descent->is_fortran ? step : rank - 1 - step;
        subscripts[i] = (int64_t)((uint64_t)extents[i].first + position % extents[i].count);
        position /= extents[i].count;
    }
    for (size_t i = 0; i < rank; i++)
        if (descent->is_fortran)
            buffer_printf(&descent->path, "%c%" PRId64 "%s", i == 0 ? '(' : ',', subscripts[i],
                          i + 1 == rank ? ")" : "");
        else
            buffer_printf(&descent->path, "[%" PRId64 "]", subscripts[i]);
    descent->type = type;
    descent->offset %= size;
    return true;
}

static bool descend(struct descent *descent) {
    switch (dwarf_tag(&descent->type)) {
    case DW_TAG_typedef:
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_atomic_type:
        return !matches_any(dwarf_diename(&descent->type), library_types) &&
               type_of(&descent->type, &descent->type);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return enter_member(descent);
    case DW_TAG_array_type:
        return enter_element(descent);
    default:
        return false;
    }
}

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
    if (!static_address(variable, &address) || address == 0 || !type_of(variable, &type) ||
        !dwarf_diename(variable))
        return;
    for (size_t i = count_below(search, address);
         i < search->count && search->names[i].address - address < size_of(&type); i++) {
        struct data_name *name = &search->names[i];
        if (name->variable)
            continue;
        struct descent descent = {search->index, search->is_fortran, type, name->address - address};
        for (int step = 0; step < STEP_LIMIT && descend(&descent);)
            step++;
        name->variable = arena_format(search->arena, "%s%s%s", function ?: "", function ? "::" : "",
                                      dwarf_diename(variable));
        name->path = arena_string(search->arena, buffer_string(&descent.path));
        name->offset = descent.offset;
        buffer_deinit(&descent.path);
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

static bool is_fortran(int language) {
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

/* Units list the addresses of their code but not of their data, so each may have to be read. */
static void walk_units(struct search *search) {
    Dwarf_Die root, split;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         search->missing > 0 && dwarf_get_units(search->index->file->dwarf, unit, &unit, NULL,
                                                &type, &root, &split) == 0;) {
        Dwarf_Die *whole = type == DW_UT_skeleton && split.cu ? &split : &root;
        search->is_fortran = is_fortran(dwarf_srclang(whole));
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
