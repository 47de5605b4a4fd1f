#include "binary/dwarf/dwarf_types.h"

#include <ctype.h>
#include <dwarf.h>
#include <fnmatch.h>
#include <inttypes.h>

/* Damage can make types circular. */
enum { STEP_LIMIT = 64, RANK_LIMIT = 15 };

bool dwarf_type_of(Dwarf_Die *entry, Dwarf_Die *type) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type);
}

uint64_t dwarf_size_of(Dwarf_Die *type) {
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

bool dwarf_is_reserved(const char *name) {
    return name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1]));
}

struct member {
    const char *name; /* NULL for a base class, or an anonymous union */
    Dwarf_Die type;
    Dwarf_Word start;
    bool is_bit_field;
};

/* Clang only declares a type that another unit defines, so a member may have no size. */
static bool find_member(struct descent *descent, struct member *out) {
    bool is_found = false;
    Dwarf_Die entry;
    for (int status = dwarf_child(&descent->type, &entry); status == 0;
         status = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        struct member member = {dwarf_diename(&entry),
                                .is_bit_field = dwarf_hasattr(&entry, DW_AT_bit_size)};
        bool is_placed = number_of(&entry, DW_AT_data_member_location, &member.start) ||
                         dwarf_tag(&descent->type) == DW_TAG_union_type;
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || !is_placed ||
            member.start > descent->offset || !dwarf_type_of(&entry, &member.type))
            continue;
        uint64_t size = dwarf_size_of(&member.type);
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
        if ((name && dwarf_is_reserved(name)) || is_library_type(descent->index, &descent->type))
            return false;
        if (name)
            buffer_printf(&descent->path, "%c%s", descent->is_fortran ? '%' : '.', name);
    }
    descent->offset -= member.start;
    descent->is_unsure |= dwarf_tag(&descent->type) == DW_TAG_union_type || member.is_bit_field ||
                          descent->offset + descent->width > dwarf_size_of(&member.type);
    descent->type = member.type;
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
    uint64_t size = rank > 0 && dwarf_type_of(&descent->type, &type) ? dwarf_size_of(&type) : 0;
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
               dwarf_type_of(&descent->type, &descent->type);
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

void descent_run(struct descent *descent) {
    for (int step = 0; step < STEP_LIMIT && descend(descent); step++)
        if (!descent->is_unsure)
            descent->sure_length = descent->path.size;
}

bool dwarf_is_fortran(Dwarf_Die *entry) {
    Dwarf_Die root;
    int language = dwarf_diecu(entry, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

static bool is_pointer(Dwarf_Die *type) {
    int tag = dwarf_tag(type);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

bool dwarf_find_pointee(struct dwarf_index *index, Dwarf_Die pointer, struct pointee *out) {
    Dwarf_Die named, type;
    if (dwarf_peel_type(&pointer, &pointer) != 0 || !is_pointer(&pointer) ||
        !dwarf_type_of(&pointer, &named) || dwarf_peel_type(&named, &type) != 0 ||
        (dwarf_tag(&type) != DW_TAG_structure_type && dwarf_tag(&type) != DW_TAG_class_type) ||
        is_library_type(index, &type))
        return false;
    /* Without a tag, it goes by the innermost of its aliases. */
    const char *name = NULL;
    int step = 0;
    do
        name = dwarf_diename(&named) ?: name;
    while (named.addr != type.addr && ++step < STEP_LIMIT && dwarf_type_of(&named, &named));
    *out = (struct pointee){type, name, dwarf_size_of(&type)};
    return name && !dwarf_is_reserved(name) && out->size > 0;
}

/* The first element's path stands for the whole array. */
static uint64_t outermost_array_size(Dwarf_Die type, uint64_t offset, struct dwarf_index *index) {
    struct descent descent = {index, .type = type, .offset = offset};
    for (int step = 0;
         step < STEP_LIMIT && dwarf_tag(&descent.type) != DW_TAG_array_type && descend(&descent);)
        step++;
    buffer_deinit(&descent.path);
    bool starts_array = dwarf_tag(&descent.type) == DW_TAG_array_type && descent.offset == 0;
    return starts_array ? dwarf_size_of(&descent.type) : 0;
}

bool dwarf_list_members(struct dwarf_index *index, const struct pointee *pointee,
                        struct buffer *out) {
    enum { PROBE_LIMIT = 1024 };
    bool may_be_header = false;
    for (uint64_t offset = 0, probes = 0; offset < pointee->size && probes < PROBE_LIMIT;
         probes++) {
        AUTO(descent) struct descent descent = {index, false, pointee->type, offset, .width = 1};
        descent_run(&descent);
        uint64_t size = dwarf_size_of(&descent.type);
        int tag = dwarf_tag(&descent.type);
        bool is_padding =
            descent.offset > 0 || tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
        if (is_padding || descent.is_unsure || size == 0) {
            offset++;
            continue;
        }
        const char *path = buffer_string(&descent.path);
        bool is_element = path[0] && path[descent.path.size - 1] == ']' && !strstr(path, "].");
        uint64_t extent = is_element ? outermost_array_size(pointee->type, offset, index) : 0;
        extent = extent ?: size;
        buffer_append_uleb128(out, offset);
        buffer_append_uleb128(out, extent);
        buffer_append_uleb128(out, size);
        buffer_append(out, path, descent.path.size + 1);
        struct pointee next;
        may_be_header |=
            dwarf_find_pointee(index, descent.type, &next) && next.type.addr == pointee->type.addr;
        offset += extent;
    }
    /* A flexible array lies at the end. */
    struct member last;
    return may_be_header ||
           (find_member(&(struct descent){.type = pointee->type, .offset = pointee->size}, &last) &&
            dwarf_size_of(&last.type) == 0);
}
