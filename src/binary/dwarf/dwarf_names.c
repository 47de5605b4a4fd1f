#include "binary/dwarf/dwarf_names.h"

#include "base/buffer.h"

#include <dwarf.h>

/* Damage can make references circular. */
enum { REFERENCE_LIMIT = 16, QUALIFIER_LIMIT = 32 };

static bool follow(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr(entry, name, &attribute), &target))
        return false;
    *entry = target;
    return true;
}

Dwarf_Die dwarf_origin(Dwarf_Die entry) {
    for (int i = 0; i < REFERENCE_LIMIT && follow(&entry, DW_AT_abstract_origin);)
        i++;
    return entry;
}

/* A definition stands at the top of its unit, and only the declaration is in its class. */
static Dwarf_Die declaration_of(Dwarf_Die entry) {
    for (int i = 0; i < REFERENCE_LIMIT &&
                    (follow(&entry, DW_AT_abstract_origin) || follow(&entry, DW_AT_specification));)
        i++;
    return entry;
}

static const char *linkage_name_of(Dwarf_Die *entry) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(
        dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute)
            ?: dwarf_attr_integrate(entry, DW_AT_MIPS_linkage_name, &attribute));
}

static void append_own_name(Dwarf_Die *entry, const char *member, struct buffer *out) {
    const char *name = dwarf_diename(entry);
    int line = 0;
    if (name)
        buffer_append_string(out, name);
    else if (dwarf_tag(entry) == DW_TAG_namespace)
        buffer_append_string(out, "(anonymous namespace)");
    else if (!member || strncmp(member, "operator()", strlen("operator()")) != 0)
        buffer_append_string(out, "{unnamed type}");
    else if (dwarf_decl_line(entry, &line) == 0)
        buffer_printf(out, "{lambda at line %d}", line);
    else
        buffer_append_string(out, "{lambda}");
}

/* GCC gives no linkage name to what has no linkage, such as a static function or a lambda. */
static const char *qualified_name(struct dwarf_index *index, Dwarf_Die *function,
                                  struct arena *arena) {
    Dwarf_Die chain[QUALIFIER_LIMIT], entry = declaration_of(*function), parent;
    size_t count = 0;
    chain[count++] = entry;
    for (size_t i = 1; i < QUALIFIER_LIMIT && dwarf_index_parent(index, &entry, &parent); i++) {
        entry = declaration_of(parent);
        /* A function right inside another was mostly outlined from it, and is named after it. */
        if (dwarf_tag(&entry) != DW_TAG_subprogram ||
            dwarf_tag(&chain[count - 1]) != DW_TAG_subprogram)
            chain[count++] = entry;
    }
    AUTO(buffer) struct buffer name = {0};
    while (count-- > 0) {
        append_own_name(&chain[count], count > 0 ? dwarf_diename(&chain[count - 1]) : NULL, &name);
        buffer_append_string(&name, count > 0 ? "::" : "");
    }
    /* Go's methods have parentheses that are no parameters, and nothing around them. */
    const char *text = buffer_string(&name);
    return strchr(text, '<') ? cxx_name_tidy(text, arena) : arena_string(arena, text);
}

void dwarf_namer_deinit(struct dwarf_namer *namer) {
    interner_deinit(&namer->mangled);
    vector_deinit(&namer->demangled);
}

static struct function_names demangle_once(struct dwarf_namer *namer, const char *symbol) {
    bool is_new;
    uint32_t id = interner_add(&namer->mangled, bytes_of_string(symbol), &is_new);
    if (is_new)
        vector_push(&namer->demangled, demangle(symbol, namer->arena));
    return namer->demangled.items[id - 1];
}

bool dwarf_namer_name(struct dwarf_namer *namer, Dwarf_Die *function, struct function_names *out) {
    const char *name = dwarf_diename(function), *linkage_name = linkage_name_of(function) ?: name;
    if (!linkage_name || !*linkage_name)
        return false;
    if (!name || symbol_is_mangled(linkage_name)) {
        *out = demangle_once(namer, linkage_name);
        if (!name || strcmp(out->name, out->linkage_name) != 0)
            return true;
    }
    out->name = out->full_name = qualified_name(namer->index, function, namer->arena);
    out->linkage_name = linkage_name == name ? out->name : arena_string(namer->arena, linkage_name);
    return true;
}
