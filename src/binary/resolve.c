#include "binary/resolve.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"
#include "binary/code_map.h"
#include "binary/data/variables.h"
#include "binary/dwarf/debug_info.h"
#include "binary/generated.h"
#include "binary/kernel_entry.h"
#include "binary/plt.h"
#include "binary/study.h"

#include <fnmatch.h>
#include <inttypes.h>

enum { CODE_SIZE_LIMIT = 4 << 20 }; /* of one body */

struct resolver {
    const struct record_module *module;
    struct resolution *out;
    struct elf_file *binary, *debug, *mini_debug; /* each may be NULL, as may the next two */
    struct code_map *code_map;
    struct debug_info *debug_info;
    struct symbol_table symbols, stubs, data;
    struct map earlier_bodies; /* by address */
    size_t span;               /* that held the last address */
};

static void resolver_deinit(struct resolver *resolver) {
    if (resolver->debug_info)
        debug_info_free(resolver->debug_info);
    if (resolver->code_map)
        code_map_free(resolver->code_map);
    symbol_table_deinit(&resolver->symbols);
    symbol_table_deinit(&resolver->stubs);
    symbol_table_deinit(&resolver->data);
    map_deinit(&resolver->earlier_bodies);
    struct elf_file *files[] = {resolver->mini_debug, resolver->debug, resolver->binary};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i])
            elf_file_free(files[i]);
}
DEFINE_AUTO_DEINIT(resolver)

bool module_is_system(const struct record_module *module) {
    static const char *const libraries[] = {
        "ld",      "ld-linux*", "ld-musl*",  "ld64",        "libc",     "libc.musl*", "libm",
        "libmvec", "libdl",     "librt",     "libpthread",  "libgcc_s", "libatomic",  "libstdc++",
        "libc++",  "libc++abi", "libunwind", "libattune-*", "libcuda",  "libcudart*", "libcupti",
    };
    if (module->kind != MODULE_FILE)
        return module->kind != MODULE_ANONYMOUS;
    /* Before version 2.34, glibc's files are named as "libc-2.28.so" is. */
    const char *name = basename(module->path), *suffix = strstr(name, ".so");
    if (!suffix)
        return false;
    AUTO(free) char *stem = memory_copy(name, (strstr(name, "-2.") ?: suffix) - name);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (fnmatch(libraries[i], stem, 0) == 0)
            return true;
    return false;
}

static struct error *open_kernel(struct resolver *resolver, const struct resolve_request *request) {
    AUTO(free) char *boot = file_read_text("/proc/sys/kernel/random/boot_id");
    if (request->binary.size == 0 &&
        (!boot || !bytes_equal(bytes_of_string(boot), request->module->build_id)))
        return error_hint(error_new(ERROR_FAILED, "the kernel that was recorded is not running"),
                          "finalize on the same machine, before it restarts");
    TRY(symbol_table_add_kernel(&resolver->symbols, request->binary, request->locations,
                                request->location_count));
    resolver->out->quality = SYMBOLS_NAMES;
    return NULL;
}

static struct error *open_binary(struct resolver *resolver, const struct resolve_request *request,
                                 struct file_search *search) {
    /* The file is preferred to its bytes, since its neighbours are found by its path. */
    AUTO(error) struct error *error =
        file_search_binary(search, request->module, &resolver->binary);
    struct bytes held = request->module->image.size > 0 ? request->module->image : request->binary;
    if (error && held.size > 0)
        resolver->binary = elf_file_from_memory(held);
    if (!error || resolver->binary)
        return NULL;
    return error_hint(MOVE(error),
                      "run `attune finalize -search-dir DIR` with a folder that holds that build");
}

/* Or 0. The jump may follow the mark of a place that an indirect call is allowed to reach. */
static uint64_t first_jump_target(const struct isa *isa, struct code_part code) {
    struct instruction last = {0};
    for (int i = 0; i < 2 && code.bytes.size > 0 && !last.transfer; i++) {
        isa->decode(isa, &code, &last);
        code = code_after(code, last.size);
    }
    return last.transfer == TRANSFER_JUMP ? last.target : 0;
}

/* The vDSO exports stubs that only jump to the code, which would be left without a name. */
static void lend_stub_names(struct resolver *resolver) {
    const struct isa *isa = isa_of_machine(resolver->binary->machine);
    if (!isa)
        return;
    struct symbol_table *table = &resolver->symbols;
    AUTO(vector) VECTOR(struct symbol) lent = {0};
    vector_each (stub, &table->symbols) {
        uint64_t target = first_jump_target(
            isa,
            (struct code_part){stub->address,
                               elf_file_loaded_bytes(resolver->binary, stub->address, stub->size)});
        struct code_extent extent;
        if (target && !symbol_table_find(table, target) &&
            code_map_find(resolver->code_map, target, &extent))
            vector_push(&lent,
                        (struct symbol){extent.begin, extent.end - extent.begin, stub->name});
    }
    vector_each (symbol, &lent)
        vector_push(&table->symbols, *symbol);
    symbol_table_sort(table);
}

static void read_symbols(struct resolver *resolver) {
    struct symbol_table *table = &resolver->symbols;
    if (resolver->debug)
        symbol_table_add_elf(table, resolver->debug, SHT_SYMTAB);
    if (resolver->binary && !table->is_complete)
        symbol_table_add_elf(table, resolver->binary, SHT_SYMTAB);
    if (resolver->binary && !table->is_complete) {
        resolver->mini_debug = elf_file_open_mini_debug_info(resolver->binary);
        if (resolver->mini_debug)
            symbol_table_add_elf(table, resolver->mini_debug, SHT_SYMTAB);
        symbol_table_add_elf(table, resolver->binary, SHT_DYNSYM);
    }
    symbol_table_sort(table);
    if (!resolver->binary)
        return;
    resolver->code_map = code_map_new(resolver->binary->bytes);
    plt_read(resolver->binary, table, &resolver->stubs, &resolver->data);
    if (resolver->module->kind == MODULE_VDSO)
        lend_stub_names(resolver);
}

static void read_data_symbols(struct resolver *resolver) {
    symbol_table_add_elf_data(&resolver->data, resolver->debug ?: resolver->binary, SHT_SYMTAB);
    if (!resolver->data.is_complete)
        symbol_table_add_elf_data(&resolver->data, resolver->binary ?: resolver->debug, SHT_DYNSYM);
    symbol_table_sort(&resolver->data);
}

static struct error *open_file(struct resolver *resolver, const struct resolve_request *request,
                               struct file_search *search) {
    struct resolution *out = resolver->out;
    resolution_note(out, open_binary(resolver, request, search));
    struct elf_file *described = resolver->binary;
    /* Without its binary, a debug file is of use only if the module's layout was recorded. */
    if (described ? !elf_file_has_dwarf(described) : request->module->file_size > 0)
        described = resolver->debug = file_search_debug(search, request->module, resolver->binary);
    if (!resolver->binary && !resolver->debug)
        return NULL;
    read_symbols(resolver);
    read_data_symbols(resolver);
    bool has_names = resolver->symbols.is_complete || request->module->kind == MODULE_VDSO ||
                     (resolver->code_map && code_map_has_names(resolver->code_map));
    out->quality = has_names ? SYMBOLS_NAMES : SYMBOLS_EXPORTED;
    if (!described || !elf_file_has_dwarf(described))
        return NULL;
    struct error *error = debug_info_open(described, search, request->module, &resolver->symbols,
                                          out, &resolver->debug_info);
    return error ? error_hint(error_wrap(error, "its debug information cannot be read"),
                              "rebuild it, or reinstall its debug file")
                 : NULL;
}

/* Rust's names, and those of C++ with linkage, are the same function in any object file. */
static bool may_share_name(const struct symbol *symbol, struct function_names names) {
    if (!symbol_is_mangled(symbol->name))
        return true;
    bool is_rust = names.name == names.full_name;
    bool is_clone = symbol->name[symbol_origin_length(symbol->name)] == '.';
    return !is_rust && (!is_clone || symbol_has_no_linkage(symbol->name));
}

static struct record_body named_body(struct resolution *out, struct function_names names,
                                     uint32_t distinction, struct code_extent extent,
                                     bool is_entry) {
    uint32_t id = resolution_add_function(out, names, 0, 0, distinction);
    struct record_function *function = resolution_function(out, id);
    if (is_entry || !function->address)
        function->address = extent.begin;
    return (struct record_body){
        .scope = resolution_add_scope(out, (struct record_scope){.function = id}),
        .address = extent.begin,
        .size = extent.end - extent.begin,
    };
}

static struct record_body symbol_body(struct resolver *resolver, const struct symbol *symbol,
                                      uint64_t end) {
    struct function_names names = demangle(symbol->name, &resolver->out->arena);
    if (resolver->module->kind == MODULE_KERNEL)
        names.name = kernel_entry_name(symbol->name) ?: names.name;
    uint32_t unit =
        may_share_name(symbol, names) ? symbol_table_origin_unit(&resolver->symbols, symbol) : 0;
    /* Linking as a whole puts all statics in one object file, and numbers those of one name. */
    const char *number = strstr(names.linkage_name, ".lto_priv.");
    uint32_t distinction = number ? ~(uint32_t)strtoul(strrchr(number, '.') + 1, NULL, 10) : unit;
    bool is_entry = symbol->name[symbol_origin_length(symbol->name)] != '.';
    return named_body(resolver->out, names, distinction, (struct code_extent){symbol->address, end},
                      is_entry);
}

static struct record_body extent_body(struct resolver *resolver, struct code_extent extent) {
    struct arena *arena = &resolver->out->arena;
    const char *name = extent.name ? arena_string(arena, extent.name)
                                   : arena_format(arena, "func@0x%" PRIx64, extent.begin);
    return named_body(resolver->out, (struct function_names){name, name, name}, 0, extent, true);
}

static bool find_body(struct resolver *resolver, uint64_t address, struct record_body *out) {
    if (resolver->debug_info && debug_info_find_body(resolver->debug_info, address, out))
        return true;
    struct code_extent extent = {0};
    bool has_extent = resolver->code_map && code_map_find(resolver->code_map, address, &extent);
    const struct symbol *symbol = symbol_table_find(&resolver->stubs, address)
                                      ?: symbol_table_find(&resolver->symbols, address);
    uint64_t end = symbol ? symbol->address + symbol->size : extent.end;
    if (!symbol && has_extent) {
        /* The bounds of glibc's return from a signal handler start one byte before its symbol. */
        symbol = symbol_table_find_start(&resolver->symbols, extent.begin)
                     ?: symbol_table_find_start(&resolver->symbols, MIN(extent.begin + 1, address));
        if (symbol && !symbol->is_open_ended)
            symbol = NULL;
    } else if (!symbol) {
        symbol = symbol_table_find_open_ended(&resolver->symbols, address, &end);
    }
    if (symbol && !extent.name)
        *out = symbol_body(resolver, symbol, end);
    else if (has_extent)
        *out = extent_body(resolver, extent);
    return symbol || has_extent;
}

/* The body that holds the address, or NULL. Addresses come in order. */
static const struct record_body *body_at(struct resolver *resolver, uint64_t address) {
    struct resolution *out = resolver->out;
    struct record_body body =
        out->bodies.count > 0 ? *vector_last(&out->bodies) : (struct record_body){0};
    if (address - body.address < body.size && !symbol_table_find(&resolver->stubs, address))
        return vector_last(&out->bodies);
    uint64_t last_address = body.address;
    body = (struct record_body){0};
    if (!find_body(resolver, address, &body))
        return NULL;
    if (body.address == last_address && out->bodies.count > 0)
        return vector_last(&out->bodies);
    body.id = out->bodies.count + 1;
    if (resolver->binary && body.size <= CODE_SIZE_LIMIT)
        body.code = arena_bytes(&out->arena,
                                elf_file_loaded_bytes(resolver->binary, body.address, body.size));
    /* A debug file can name a module whose binary, and so whose code, has gone. */
    const struct record_body *earlier = map_get_pointer(&resolver->earlier_bodies, body.address);
    if (earlier && body.code.size == 0)
        body.code = arena_bytes(&out->arena, bytes_slice(earlier->code, 0, body.size));
    vector_push(&out->bodies, body);
    resolver->span = out->spans.count;
    if (resolver->debug_info)
        debug_info_add_spans(resolver->debug_info, &body);
    return vector_last(&out->bodies);
}

static void add_place(struct resolver *resolver, const struct record_location *location) {
    struct resolution *out = resolver->out;
    struct record_place place = {.location = location->id,
                                 .address = location->offset + resolver->module->text_bias};
    if (resolver->code_map)
        code_map_address_of(resolver->code_map, location->offset, &place.address);
    const struct record_body *body = body_at(resolver, place.address);
    place.body = body ? body->id : 0;
    place.scope = body ? body->scope : resolution_unknown_scope(out);
    const char *path;
    if (body && resolver->span < out->spans.count) {
        while (resolver->span + 1 < out->spans.count &&
               out->spans.items[resolver->span + 1].address <= place.address)
            resolver->span++;
        const struct record_span *span = &out->spans.items[resolver->span];
        place.scope = span->scope;
        place.file = span->file;
        place.line = span->line;
    } else if (resolver->code_map &&
               code_map_find_line(resolver->code_map, place.address, &path, &place.line)) {
        place.file = resolution_add_file(out, path, (struct bytes){0});
    }
    vector_push(&out->places, place);
}

static void read_code(struct resolver *resolver, const struct map *location_uses) {
    const struct elf_file *file = resolver->binary ?: resolver->debug;
    GElf_Ehdr header;
    if (!file || !gelf_getehdr(file->elf, &header))
        return;
    resolver->out->machine = file->machine;
    const struct isa *isa = isa_of_machine(file->machine);
    if (!isa)
        return;
    study_code(&(struct study_sources){isa, resolver->binary, resolver->code_map,
                                       &resolver->symbols, &resolver->stubs, &resolver->data,
                                       header.e_type == ET_EXEC, resolver->debug_info,
                                       location_uses},
               resolver->out);
}

void resolve_module(const struct resolve_request *request, struct file_search *search,
                    struct resolution *out) {
    if (request->method_count > 0) {
        generated_resolve(request, out);
        return;
    }
    AUTO(resolver) struct resolver resolver = {.module = request->module, .out = out};
    if (request->module->kind == MODULE_KERNEL)
        resolution_note(out, open_kernel(&resolver, request));
    else if (request->module->kind == MODULE_ANONYMOUS)
        resolution_note(out, error_new(ERROR_FAILED, "its code was generated as the program ran"));
    else
        resolution_note(out, open_file(&resolver, request, search));

    if (request->earlier)
        vector_each (body, &request->earlier->bodies)
            map_put_pointer(&resolver.earlier_bodies, body->address, body);
    for (size_t i = 0; i < request->location_count; i++)
        add_place(&resolver, &request->locations[i]);
    read_code(&resolver, request->location_uses);
    variables_resolve(request->data_uses, request->data_use_count, &resolver.data,
                      resolver.debug_info, out);

    if (resolver.debug_info)
        resolution_note(out, debug_info_problem(resolver.debug_info));
    if (out->spans.count > 0)
        out->quality = SYMBOLS_LINES;
    if (out->quality == SYMBOLS_EXPORTED)
        resolution_note(out, error_hint(error_new(ERROR_FAILED, "it is stripped"),
                                        "install debug files and run `attune finalize`, adding "
                                        "`-search-dir DIR` for your own"));
}
