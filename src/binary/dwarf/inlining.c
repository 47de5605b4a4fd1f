#include "binary/dwarf/inlining.h"

#include "binary/dwarf/dwarf_file.h"

#include <dwarf.h>

enum { DEPTH_LIMIT = 256, WHOLE_SEARCH_BYTES = 16 << 20 };

static bool is_copy_of(Dwarf_Die *die, const struct function_names *names) {
    Dwarf_Attribute attribute;
    const char *linkage_name =
        dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    if (linkage_name)
        return strcmp(linkage_name, names->linkage_name) == 0;
    const char *name = dwarf_diename(die), *colon = strrchr(names->name, ':');
    return name && strcmp(name, colon ? colon + 1 : names->name) == 0;
}

static bool holds_copy(Dwarf_Die *parent, const struct function_names *names, unsigned depth) {
    Dwarf_Die die;
    if (depth == DEPTH_LIMIT || dwarf_child(parent, &die) != 0)
        return false;
    do {
        if ((dwarf_tag(&die) == DW_TAG_inlined_subroutine && is_copy_of(&die, names)) ||
            holds_copy(&die, names, depth + 1))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

bool dwarf_shows_inlining(const char *path, struct function_names names, uint64_t address) {
    AUTO(elf_file) struct elf_file *file = NULL;
    AUTO(dwarf_file) struct dwarf_file *debug = NULL;
    AUTO(error) struct error *error = elf_file_open(path, &file);
    if (error || !elf_file_has_dwarf(file) || (error = dwarf_file_open(file, &debug)))
        return false;
    bool is_large = elf_file_section(file, ".debug_info").bytes.size > WHOLE_SEARCH_BYTES;
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(debug->dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        if ((!is_large || dwarf_haspc(&root, address) > 0) && holds_copy(&root, &names, 0))
            return true;
    return false;
}
