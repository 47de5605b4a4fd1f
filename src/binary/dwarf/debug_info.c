#include "binary/dwarf/debug_info.h"

#include "base/memory.h"
#include "binary/dwarf/dwarf_names.h"
#include "binary/source.h"

#include <dwarf.h>

struct debug_info {
    const struct symbol_table *symbols;
    struct resolution *resolution;
    struct dwarf_file *file, *shared;
    struct elf_file *shared_elf;
    struct dwarf_index index;
    struct dwarf_namer namer;
    struct map functions; /* ids, by the `addr` of the entry that their copies refer to */
    struct map placed;    /* the ids of functions whose own symbol has been seen */
};

struct error *debug_info_open(struct elf_file *file, struct file_search *search,
                              const struct record_module *module,
                              const struct symbol_table *symbols, struct resolution *resolution,
                              struct debug_info **out) {
    struct dwarf_file *dwarf;
    TRY(dwarf_file_open(file, &dwarf));
    struct debug_info *info = NEW(struct debug_info);
    *info = (struct debug_info){.symbols = symbols, .resolution = resolution, .file = dwarf};
    if (dwarf->shared_path)
        info->shared_elf =
            file_search_shared(search, module, file, dwarf->shared_path, dwarf->shared_build_id);
    if (info->shared_elf)
        error_free(
            dwarf_file_open(info->shared_elf, &info->shared)); /* then it counts as missing */
    if (info->shared)
        dwarf_setalt(dwarf->dwarf, info->shared->dwarf);
    dwarf_index_init(&info->index, info->file, info->shared);
    info->namer = (struct dwarf_namer){&info->index, &resolution->arena};
    *out = info;
    return NULL;
}

void debug_info_free(struct debug_info *info) {
    map_deinit(&info->functions);
    map_deinit(&info->placed);
    dwarf_namer_deinit(&info->namer);
    dwarf_index_deinit(&info->index);
    dwarf_file_free(info->file);
    if (info->shared)
        dwarf_file_free(info->shared);
    if (info->shared_elf)
        elf_file_free(info->shared_elf);
    free(info);
}

void debug_info_name_data(struct debug_info *info, struct data_name *names, size_t count) {
    dwarf_name_data(&info->index, names, count, &info->resolution->arena);
}

struct dwarf_index *debug_info_index(struct debug_info *info) {
    return &info->index;
}

struct error *debug_info_problem(const struct debug_info *info) {
    if (info->file->shared_path && !info->shared)
        return error_hint(error_new(ERROR_FAILED,
                                    "inline frames are missing without its shared debug file %s",
                                    info->file->shared_path),
                          "run `attune finalize -search-dir DIR` with a folder that holds it");
    if (info->index.missing_split_file)
        return error_hint(error_new(ERROR_FAILED,
                                    "inline frames are missing without its split debug file %s",
                                    info->index.missing_split_file),
                          "put the .dwo files back where they were built and run `attune "
                          "finalize`; a .dwp file needs elfutils 0.191 or later");
    if (info->index.is_damaged)
        return error_hint(error_new(ERROR_FORMAT, "a part of its debug information is damaged, so "
                                                  "some functions may have names only"),
                          "rebuild it, or reinstall its debug file");
    return NULL;
}

static uint32_t file_id(struct debug_info *info, struct dwarf_unit *unit, uint64_t index) {
    if (index >= unit->lines.files.count || !unit->lines.files.items[index].name)
        return 0;
    struct line_file *file = &unit->lines.files.items[index];
    if (!file->id) {
        AUTO(free) char *path = source_path_join(unit->directory, file->directory, file->name);
        file->id = resolution_add_file(info->resolution, path, file->md5);
    }
    return file->id;
}

/* The index is into the table of the unit that holds the attribute, which may be another. */
static uint32_t file_of(struct debug_info *info, Dwarf_Attribute *attribute) {
    Dwarf_Word index;
    if (dwarf_formudata(attribute, &index) != 0)
        return 0;
    return file_id(info, dwarf_index_unit_of(&info->index, attribute->cu), index);
}

static uint32_t number_of(Dwarf_Attribute *attribute) {
    Dwarf_Word number;
    return dwarf_formudata(attribute, &number) == 0 ? number : 0;
}

/* Compilers list the part with the entry point first. */
static uint64_t entry_address(Dwarf_Die *function) {
    Dwarf_Addr base, begin = 0, end;
    dwarf_ranges(function, 0, &base, &begin, &end);
    return begin;
}

/* The file of a copy's own code: of a call in it, or, if nothing is inlined, of its first line. */
static uint32_t file_of_code(struct debug_info *info, Dwarf_Die *instance) {
    Dwarf_Attribute attribute;
    Dwarf_Die child;
    if (dwarf_child(instance, &child) == 0 && dwarf_tag(&child) == DW_TAG_inlined_subroutine)
        return file_of(info, dwarf_attr(&child, DW_AT_call_file, &attribute));
    struct dwarf_unit *unit = dwarf_index_unit_of(&info->index, instance->cu);
    uint64_t end;
    const struct line_row *row = line_table_find(&unit->lines, entry_address(instance), &end);
    return row ? file_id(info, unit, row->file) : 0;
}

/* Clang's -gline-tables-only gives a function a name such as "run", and no class or position. */
static bool has_name_alone(Dwarf_Die *function) {
    static const unsigned others[] = {DW_AT_decl_file, DW_AT_decl_line, DW_AT_linkage_name,
                                      DW_AT_artificial, DW_AT_external};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (dwarf_hasattr_integrate(function, others[i]))
            return false;
    return true;
}

/* 0 if it has no name. */
static uint32_t function_of(struct debug_info *info, Dwarf_Die *instance) {
    Dwarf_Die origin = dwarf_origin(*instance);
    uint32_t id = map_get(&info->functions, (uintptr_t)origin.addr);
    struct function_names names;
    if (id || !dwarf_namer_name(&info->namer, &origin, &names))
        return id;
    Dwarf_Attribute attribute;
    uint32_t file = file_of(info, dwarf_attr_integrate(&origin, DW_AT_decl_file, &attribute));
    if (!file && has_name_alone(&origin))
        file = file_of_code(info, instance);
    uint32_t line = number_of(dwarf_attr_integrate(&origin, DW_AT_decl_line, &attribute));
    /* Without parameters in the name, only the column tells overloads on one line apart. */
    uint32_t column = symbol_is_mangled(names.linkage_name)
                          ? 0
                          : number_of(dwarf_attr_integrate(&origin, DW_AT_decl_column, &attribute));
    id = resolution_add_function(info->resolution, names, file, line, column);
    map_put(&info->functions, (uintptr_t)origin.addr, id);
    return id;
}

/* A symbol may know more than DWARF: the parameters of a static function, or the public name of
 * one that a library defines under an inner name, as the C library does "read". */
static void learn_from_symbol(struct record_function *function, const char *own_name,
                              const struct symbol *symbol, struct arena *arena) {
    if (symbol_is_mangled(function->linkage_name))
        return;
    bool is_mangled = symbol_is_mangled(symbol->name);
    if (!is_mangled && function->name[0] != '_')
        return;
    struct function_names names = demangle(symbol->name, arena);
    size_t length = strcspn(own_name, "<");
    if (is_mangled && !memmem(names.name, strlen(names.name), own_name, length))
        return; /* another function with the same code was folded into this one */
    /* GCC's -g1 describes no classes or namespaces. */
    bool lacks_qualifiers = strncmp(function->name, own_name, length) == 0 &&
                            strncmp(names.name, own_name, length) != 0;
    if (!is_mangled || lacks_qualifiers)
        function->name = names.name;
    function->full_name = names.full_name;
    function->linkage_name = names.linkage_name;
}

static void place_function(struct debug_info *info, uint32_t id, Dwarf_Die *entry) {
    if (map_get(&info->placed, id))
        return;
    struct record_function *function = resolution_function(info->resolution, id);
    function->address = entry_address(entry);
    const struct symbol *symbol = symbol_table_find_start(info->symbols, function->address);
    if (!symbol)
        return;
    learn_from_symbol(function, dwarf_diename(entry) ?: "", symbol, &info->resolution->arena);
    if (symbol->name[symbol_origin_length(symbol->name)] != '.')
        map_put(&info->placed, id, true);
}

bool debug_info_find_body(struct debug_info *info, uint64_t address, struct record_body *out) {
    struct dwarf_unit *unit = dwarf_index_unit_at(&info->index, address);
    Dwarf_Die entry;
    struct range part;
    if (!unit || !dwarf_index_function_at(&info->index, unit, address, &entry, &part))
        return false;
    const struct symbol *symbol = symbol_table_find(info->symbols, address);
    if (symbol && has_name_alone(&entry) && symbol_is_mangled(symbol->name))
        return false;
    uint32_t function = function_of(info, &entry);
    if (!function)
        return false;
    place_function(info, function, &entry);
    out->scope =
        resolution_add_scope(info->resolution, (struct record_scope){.function = function});
    out->address = part.begin;
    out->size = part.end - part.begin;
    return true;
}

struct inline_walk {
    struct debug_info *info;
    uint64_t begin, end;       /* of the body */
    struct range_table scopes; /* the innermost at each address */
};

static uint32_t inlined_scope(struct debug_info *info, Dwarf_Die *entry, uint32_t parent,
                              uint64_t address) {
    Dwarf_Attribute attribute;
    struct record_scope scope = {.parent = parent, .function = function_of(info, entry)};
    if (!scope.function)
        return parent;
    scope.call_file = file_of(info, dwarf_attr(entry, DW_AT_call_file, &attribute));
    scope.call_line = number_of(dwarf_attr(entry, DW_AT_call_line, &attribute));
    struct record_function *function = resolution_function(info->resolution, scope.function);
    /* GCC splits a function and may inline the part back, as a call from its first line. */
    if (scope.function == resolution_scope(info->resolution, parent)->function &&
        scope.call_line == function->line)
        return parent;
    function->address = function->address ?: address;
    return resolution_add_scope(info->resolution, scope);
}

/* The copy's scope, or 0 if it has no code in the body. */
static uint32_t put_inlined(struct inline_walk *walk, Dwarf_Die *entry, uint32_t parent) {
    uint32_t scope = 0;
    Dwarf_Addr base, begin, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &begin, &end)) > 0;) {
        struct range range = {MAX(begin, walk->begin), MIN(end, walk->end)};
        if (range.begin >= range.end)
            continue;
        range.value = scope = scope ?: inlined_scope(walk->info, entry, parent, range.begin);
        range_table_put(&walk->scopes, range);
    }
    return scope;
}

static void walk_inlined(struct inline_walk *walk, Dwarf_Die *entry, uint32_t scope,
                         unsigned depth) {
    Dwarf_Die child;
    int status = depth < DWARF_DEPTH_LIMIT ? dwarf_child(entry, &child) : -1;
    for (; status == 0; status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        uint32_t inner = 0;
        if (tag == DW_TAG_inlined_subroutine)
            inner = put_inlined(walk, &child, scope);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                 tag == DW_TAG_catch_block)
            inner = scope;
        if (inner)
            walk_inlined(walk, &child, inner, depth + 1);
    }
    walk->info->index.is_damaged |= status < 0;
}

static void add_span(struct resolution *resolution, struct record_span span) {
    if (resolution->spans.count > 0) {
        const struct record_span *last = vector_last(&resolution->spans);
        if (last->body == span.body && last->scope == span.scope && last->file == span.file &&
            last->line == span.line)
            return;
    }
    vector_push(&resolution->spans, span);
}

/* Where no entry says where a function is defined, its first instruction does. */
static void locate_function(struct debug_info *info, struct dwarf_unit *unit, uint32_t id) {
    struct record_function *function = resolution_function(info->resolution, id);
    uint64_t end;
    const struct line_row *row = line_table_find(&unit->lines, function->address, &end);
    uint32_t file = row && !function->line ? file_id(info, unit, row->file) : 0;
    if (file && (!function->file || function->file == file)) {
        function->file = file;
        function->line = row->line;
    }
}

void debug_info_add_spans(struct debug_info *info, const struct record_body *body) {
    struct dwarf_unit *unit = dwarf_index_unit_at(&info->index, body->address);
    if (!unit)
        return;
    struct inline_walk walk = {info, body->address, body->address + body->size};
    range_table_put(&walk.scopes, (struct range){walk.begin, walk.end, .value = body->scope});
    Dwarf_Die entry;
    struct range part;
    if (dwarf_index_function_at(&info->index, unit, body->address, &entry, &part))
        walk_inlined(&walk, &entry, body->scope, 0);
    vector_each (range, &walk.scopes.ranges) {
        for (uint64_t address = range->begin, next; address < range->end; address = next) {
            const struct line_row *row = line_table_find(&unit->lines, address, &next);
            add_span(info->resolution,
                     (struct record_span){body->id, address, range->value,
                                          row ? file_id(info, unit, row->file) : 0,
                                          row ? row->line : 0});
        }
    }
    range_table_deinit(&walk.scopes);
    locate_function(info, unit, resolution_scope(info->resolution, body->scope)->function);
}
