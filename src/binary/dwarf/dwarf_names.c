#include "binary/dwarf/dwarf_names.h"

#include "base/buffer.h"
#include "base/text.h"
#include "binary/dwarf/dwarf_outlined.h"
#include "binary/dwarf/dwarf_types.h"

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
    else if (!member || !text_starts_with(member, "operator()"))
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

/* GCC names a body after the symbol of its host, which in Fortran is not the host's name. Clang's
 * has no host in its name, and a number that changes with any other construct of the file. */
static bool name_outlined(struct dwarf_namer *namer, Dwarf_Die *body, const char *symbol,
                          struct function_names *out) {
    const char *suffix = symbol_outlined_suffix(symbol);
    Dwarf_Die host;
    bool is_shared = false;
    int line = 0;
    if (!suffix || !(suffix == symbol
                         ? dwarf_host_before(namer->index, body, &host, &is_shared)
                         : dwarf_is_fortran(body) && dwarf_host_around(namer->index, body, &host)))
        return false;
    const char *own = dwarf_diename(&host);
    struct function_names names;
    if (is_shared)
        names.name = names.full_name = arena_copy(namer->arena, own, strcspn(own, "<"));
    else if (symbol_outlined_suffix(linkage_name_of(&host) ?: "") ||
             !dwarf_namer_name(namer, &host, &names))
        return false;
    if (suffix == symbol && dwarf_decl_line(body, &line) == 0)
        suffix = arena_format(namer->arena, ".omp_outlined@%d", line);
    *out = (struct function_names){arena_format(namer->arena, "%s%s", names.name, suffix),
                                   arena_format(namer->arena, "%s%s", names.full_name, suffix),
                                   arena_string(namer->arena, symbol)};
    return true;
}

bool dwarf_namer_name(struct dwarf_namer *namer, Dwarf_Die *function, struct function_names *out) {
    const char *name = dwarf_diename(function), *linkage_name = linkage_name_of(function) ?: name;
    if (!linkage_name || !*linkage_name)
        return false;
    if (name_outlined(namer, function, linkage_name, out))
        return true;
    if (!name || symbol_is_mangled(linkage_name) || symbol_outlined_suffix(linkage_name)) {
        *out = demangle_once(namer, linkage_name);
        if (!name || strcmp(out->name, out->linkage_name) != 0)
            return true;
    }
    out->name = out->full_name = qualified_name(namer->index, function, namer->arena);
    out->linkage_name = linkage_name == name ? out->name : arena_string(namer->arena, linkage_name);
    return true;
}
