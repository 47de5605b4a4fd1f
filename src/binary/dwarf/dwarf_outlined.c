#include "binary/dwarf/dwarf_outlined.h"

#include "base/text.h"
#include "binary/demangle.h"

#include <dwarf.h>

enum { NESTING_LIMIT = 32 };

bool dwarf_host_around(struct dwarf_index *index, Dwarf_Die *body, Dwarf_Die *host) {
    Dwarf_Die inner = *body;
    for (int i = 0; i < NESTING_LIMIT && dwarf_index_parent(index, &inner, host); i++) {
        const char *name = dwarf_diename(host);
        if (dwarf_tag(host) != DW_TAG_subprogram || !name)
            return false;
        if (!symbol_outlined_suffix(name))
            return true;
        inner = *host;
    }
    return false;
}

struct search {
    const struct line_table *lines;
    const char *file; /* of the body */
    Dwarf_Word line;  /* likewise */
    Dwarf_Word host_line;
    Dwarf_Die host;
    bool is_shared;
};

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) == 0 ? number
                                                                                        : 0;
}

/* Clang lists a unit's main file twice, and not always with the same folder. */
static const char *file_of(const struct search *search, Dwarf_Die *entry) {
    Dwarf_Word index = number_of(entry, DW_AT_decl_file);
    return basename(
        (index < search->lines->files.count ? search->lines->files.items[index].name : NULL) ?: "");
}

/* A lambda, or a member of another local class, may have ended before the construct. So the
 * function around it is the safer answer. */
static bool is_local(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return symbol && text_starts_with(symbol, "_ZZ");
}

static void consider(struct search *search, Dwarf_Die *function) {
    const char *name = dwarf_diename(function);
    Dwarf_Word line = number_of(function, DW_AT_decl_line);
    if (!name || line == 0 || line > search->line || line < search->host_line ||
        strcmp(file_of(search, function), search->file) != 0 || symbol_outlined_suffix(name) ||
        dwarf_hasattr(function, DW_AT_declaration) ||
        dwarf_hasattr(function, DW_AT_abstract_origin) ||
        dwarf_hasattr_integrate(function, DW_AT_artificial) || is_local(function))
        return;
    search->is_shared = line == search->host_line;
    search->host_line = line;
    search->host = *function;
}

static void search_in(struct search *search, Dwarf_Die *parent, int depth) {
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            consider(search, &child);
        else if (dwarf_tag(&child) == DW_TAG_namespace && depth < NESTING_LIMIT)
            search_in(search, &child, depth + 1);
    }
}

bool dwarf_host_before(struct dwarf_index *index, Dwarf_Die *body, Dwarf_Die *host,
                       bool *is_shared) {
    struct dwarf_unit *unit = dwarf_index_unit_of(index, body->cu);
    if (!unit)
        return false;
    struct search search = {&unit->lines, .line = number_of(body, DW_AT_decl_line)};
    search.file = file_of(&search, body);
    search_in(&search, &unit->root, 0);
    *host = search.host;
    *is_shared = search.is_shared;
    return search.host_line > 0;
}
