#include "binary/dwarf/dwarf_index.h"

#include "base/memory.h"

#include <dwarf.h>

typedef VECTOR(struct range) range_list;

static void list_ranges(Dwarf_Die *entry, uint64_t value, range_list *list) {
    Dwarf_Addr base, begin, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &begin, &end)) > 0;)
        if (begin != 0) /* where linkers move the code that they discard */
            vector_push(list, (struct range){begin, end, .value = value});
}

/* Where code is claimed twice, as an inline function's is, the first claim is put last and wins:
 * that is the copy which linkers keep. */
static int compare_ranges(const void *first, const void *second) {
    const struct range *a = first, *b = second;
    return COMPARE(a->begin, b->begin) ?: COMPARE(b->value, a->value);
}

static void put_ranges(range_list *list, struct range_table *table) {
    vector_sort(list, compare_ranges);
    vector_each (range, list)
        range_table_put(table, *range);
}

/* .debug_aranges is no help: clang leaves it out, so it may cover any part of a program. */
void dwarf_index_init(struct dwarf_index *index, const struct dwarf_file *file,
                      const struct dwarf_file *shared) {
    *index = (struct dwarf_index){.file = file, .shared = shared};
    AUTO(vector) range_list ranges = {0};
    Dwarf_Off offset = 0, next;
    size_t header_size;
    int status;
    while ((status = dwarf_nextcu(file->dwarf, offset, &next, &header_size, NULL, NULL, NULL)) ==
           0) {
        Dwarf_Die root;
        if (dwarf_offdie(file->dwarf, offset + header_size, &root) &&
            dwarf_tag(&root) != DW_TAG_invalid)
            list_ranges(&root, offset + header_size, &ranges);
        else
            index->is_damaged = true;
        offset = next;
    }
    index->is_damaged |= status < 0;
    put_ranges(&ranges, &index->roots);
}

void dwarf_index_deinit(struct dwarf_index *index) {
    AUTO(vector) VECTOR(struct dwarf_unit *) units = {0};
    map_each (entry, &index->units) {
        struct dwarf_unit *unit = entry->pointer;
        if (entry->key == (uintptr_t)unit->root.cu) /* a split unit is listed for both halves */
            vector_push(&units, unit);
    }
    vector_each (unit, &units) {
        line_table_deinit(&(*unit)->lines);
        range_table_deinit(&(*unit)->functions);
        map_deinit(&(*unit)->parents);
        free(*unit);
    }
    map_deinit(&index->units);
    range_table_deinit(&index->roots);
}

static const char *string_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

static void read_line_header(struct dwarf_index *index, struct dwarf_unit *unit) {
    Dwarf *dwarf = dwarf_cu_getdwarf(unit->root.cu);
    const struct dwarf_file *file = dwarf == index->file->dwarf ? index->file : index->shared;
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (file && file->dwarf == dwarf &&
        dwarf_formudata(dwarf_attr(&unit->root, DW_AT_stmt_list, &attribute), &offset) == 0)
        index->is_damaged |= !line_table_init(&unit->lines, file, offset);
}

struct dwarf_unit *dwarf_index_unit_of(struct dwarf_index *index, Dwarf_CU *handle) {
    struct dwarf_unit *unit = map_get_pointer(&index->units, (uintptr_t)handle);
    if (unit)
        return unit;
    unit = NEW(struct dwarf_unit);
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(handle, NULL, &type, &unit->root, &split, NULL, NULL, NULL);
    unit->directory = string_of(&unit->root, DW_AT_comp_dir) ?: "";
    read_line_header(index, unit);
    if (type == DW_UT_skeleton && split.cu && !map_get(&index->units, (uintptr_t)split.cu))
        unit->root = split;
    else if (type == DW_UT_skeleton)
        index->missing_split_file =
            string_of(&unit->root, DW_AT_dwo_name) ?: string_of(&unit->root, DW_AT_GNU_dwo_name);
    int language = dwarf_srclang(&unit->root);
    unit->has_namespaces = language != DW_LANG_C89 && language != DW_LANG_C99 &&
                           language != DW_LANG_C11 && language != DW_LANG_Go;
    map_put_pointer(&index->units, (uintptr_t)handle, unit);
    map_put_pointer(&index->units, (uintptr_t)unit->root.cu, unit);
    return unit;
}

struct dwarf_unit *dwarf_index_unit_at(struct dwarf_index *index, uint64_t address) {
    const struct range *range = range_table_find(&index->roots, address);
    Dwarf_Die root;
    if (!range || !dwarf_offdie(index->file->dwarf, range->value, &root))
        return NULL;
    return dwarf_index_unit_of(index, root.cu);
}

struct walk {
    struct dwarf_unit *unit;
    range_list functions;
    bool is_damaged;
};

static bool can_hold_functions(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_lexical_block;
}

/* Functions nest: a lambda's is in a type in a block in another function. */
static void walk_children(struct walk *walk, Dwarf_Die *entry, void *parent, unsigned depth) {
    bool is_thorough = walk->unit->reach == REACH_EVERYTHING;
    Dwarf_Die child;
    int status = depth < DWARF_DEPTH_LIMIT ? dwarf_child(entry, &child) : -1;
    for (; status == 0; status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            list_ranges(&child, (uintptr_t)child.addr, &walk->functions);
        if (tag != DW_TAG_namespace && tag != DW_TAG_module &&
            !(is_thorough && can_hold_functions(tag)))
            continue;
        if (is_thorough && parent)
            map_put_pointer(&walk->unit->parents, (uintptr_t)child.addr, parent);
        walk_children(walk, &child, tag == DW_TAG_lexical_block ? parent : child.addr, depth + 1);
    }
    walk->is_damaged |= status < 0;
}

static void walk_unit(struct dwarf_index *index, struct dwarf_unit *unit, enum walk_reach reach) {
    if (unit->reach >= reach)
        return;
    unit->reach = reach;
    struct walk walk = {.unit = unit};
    walk_children(&walk, &unit->root, NULL, 0);
    unit->functions.ranges.count = 0;
    put_ranges(&walk.functions, &unit->functions);
    vector_deinit(&walk.functions);
    index->is_damaged |= walk.is_damaged;
}

bool dwarf_index_function_at(struct dwarf_index *index, struct dwarf_unit *unit, uint64_t address,
                             Dwarf_Die *function, struct range *part) {
    walk_unit(index, unit, REACH_NAMESPACES);
    if (!range_table_find(&unit->functions, address))
        walk_unit(index, unit, REACH_EVERYTHING);
    const struct range *range = range_table_find(&unit->functions, address);
    if (!range)
        return false;
    *function = (Dwarf_Die){.addr = (void *)(uintptr_t)range->value, .cu = unit->root.cu};
    *part = *range;
    return true;
}

bool dwarf_index_parent(struct dwarf_index *index, const Dwarf_Die *entry, Dwarf_Die *parent) {
    struct dwarf_unit *unit = dwarf_index_unit_of(index, entry->cu);
    if (unit->has_namespaces)
        walk_unit(index, unit, REACH_EVERYTHING);
    void *position = map_get_pointer(&unit->parents, (uintptr_t)entry->addr);
    *parent = (Dwarf_Die){.addr = position, .cu = entry->cu};
    return position;
}
