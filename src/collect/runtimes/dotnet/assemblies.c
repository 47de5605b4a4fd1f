#include "collect/runtimes/dotnet/assemblies.h"

#include "base/memory.h"
#include "collect/procfs.h"
#include "runtime/dotnet/names.h"
#include "runtime/dotnet/pdb.h"

enum { COPY_LIMIT = 64 << 20, BUNDLE_ALIGNMENT = 16, MODULE_ID_SIZE = 16 };

static void assembly_free(struct assembly *assembly) {
    map_each (entry, &assembly->methods) {
        struct dotnet_method *method = entry->pointer;
        dotnet_body_deinit(&method->body);
        free(method);
    }
    map_deinit(&assembly->methods);
    precompiled_deinit(&assembly->precompiled);
    buffer_deinit(&assembly->pdb_file);
    buffer_deinit(&assembly->copy);
    file_view_deinit(&assembly->view);
    free(assembly->file_path);
    free(assembly);
}
DEFINE_AUTO_FREE(assembly)

void assemblies_deinit(struct assemblies *assemblies) {
    map_each (entry, &assemblies->by_module)
        assembly_free(entry->pointer);
    map_deinit(&assemblies->by_module);
    free(assemblies->stale_pdb);
}

struct search {
    uint64_t address;
    struct mapping found;
    char path[PATH_MAX];
};

static void check_mapping(void *context, const struct mapping *mapping, int protection) {
    (void)protection;
    struct search *search = context;
    if (search->address < mapping->begin || search->address >= mapping->end)
        return;
    search->found = *mapping;
    bool is_file = mapping->path[0] == '/' && mapping->path[1] != '/' &&
                   strncmp(mapping->path, "/dev/zero", strlen("/dev/zero")) != 0;
    snprintf(search->path, sizeof search->path, "%s", is_file ? mapping->path : "");
    *(strstr(search->path, " (deleted)") ?: strchr(search->path, '\0')) = '\0';
}

/* Returns where the address lies in what was read: the file, or else a copy of the mapping. */
static const uint8_t *read_mapped(struct assembly *assembly, pid_t pid, const struct search *search,
                                  struct bytes *out) {
    const struct mapping *mapping = &search->found;
    uint64_t offset = search->address - mapping->begin, size = mapping->end - mapping->begin;
    AUTO(free) char *path = string_format("/proc/%d/root%s", pid, search->path);
    struct stat status;
    char magic[2];
    if (*search->path && stat(path, &status) == 0 &&
        (uint32_t)status.st_ino == (uint32_t)mapping->inode) {
        error_free(file_view_open(path, &assembly->view));
        *out = assembly->view.bytes;
        return bytes_slice(*out, mapping->offset + offset, 1).data;
    }
    if (size > COPY_LIMIT || procfs_read_memory(pid, mapping->begin, magic, 2) != 2 ||
        memcmp(magic, "MZ", 2) != 0)
        return NULL;
    struct buffer *copy = &assembly->copy;
    copy->size = procfs_read_memory(pid, mapping->begin, buffer_reserve(copy, size), size);
    *out = buffer_bytes(copy);
    return bytes_slice(*out, offset, 1).data;
}

static bool open_image(struct assembly *assembly, struct bytes file, size_t start,
                       const uint8_t *inside) {
    struct pe_image *image = &assembly->image;
    return pe_image_init(image, bytes_slice(file, start, file.size - start)) &&
           (size_t)(inside - image->metadata.data) < image->metadata.size &&
           metadata_init(&assembly->metadata, image->metadata);
}

/* A program that was published as a single file holds its assemblies one after another. */
static bool find_image(struct assembly *assembly, struct bytes file, const uint8_t *inside) {
    if (open_image(assembly, file, 0, inside))
        return true;
    size_t last = (inside - file.data) / BUNDLE_ALIGNMENT * BUNDLE_ALIGNMENT;
    for (size_t start = last; start > 0 && last - start < COPY_LIMIT; start -= BUNDLE_ALIGNMENT)
        if (file.data[start] == 'M' && open_image(assembly, file, start, inside))
            return true;
    return false;
}

bool loaded_assembly_is_current(struct loaded_assembly loaded, pid_t pid) {
    uint8_t id[MODULE_ID_SIZE];
    return procfs_read_memory(pid, loaded.id_address, id, sizeof id) == sizeof id &&
           bytes_equal(bytes_of(id, sizeof id), metadata_module_id(&loaded.assembly->metadata));
}

static struct module *intern_module(struct assemblies *assemblies, const struct assembly *assembly,
                                    bool is_whole_file, pid_t pid) {
    const struct metadata *metadata = &assembly->metadata;
    const char *name = metadata_string(metadata, metadata_cell(metadata, TABLE_MODULE, 1, 1));
    const char *file = assembly->file_path;
    AUTO(free) char *path = !*file          ? string_format("%.255s", name)
                            : is_whole_file ? string_copy(file)
                                            : string_format("%s/%.255s", file, name);
    struct {
        uint8_t id[MODULE_ID_SIZE];
        uint64_t size; /* it differs once the same build has been precompiled */
        uint32_t uid, gid;
    } identity = {.size = assembly->image.file.size};
    memcpy(identity.id, metadata_module_id(metadata).data, sizeof identity.id);
    if (!procfs_read_owner(pid, &identity.uid, &identity.gid))
        return NULL;
    bool is_new;
    struct module *module = modules_intern(assemblies->managed->modules, MODULE_ANONYMOUS, path,
                                           bytes_of(&identity, sizeof identity), &is_new);
    module->record.uid = identity.uid;
    module->record.gid = identity.gid;
    return module;
}

struct loaded_assembly assemblies_load(struct assemblies *assemblies, pid_t pid, uint64_t address) {
    struct search search = {address};
    procfs_visit_mappings(pid, check_mapping, &search);
    AUTO(assembly) struct assembly *assembly = NEW(struct assembly);
    assembly->file_path = string_copy(search.path);
    struct bytes file;
    const uint8_t *inside = read_mapped(assembly, pid, &search, &file);
    if (!inside || !find_image(assembly, file, inside))
        return (struct loaded_assembly){0};
    struct bytes id = metadata_module_id(&assembly->metadata);
    struct loaded_assembly loaded = {assembly, address + ((uintptr_t)id.data - (uintptr_t)inside)};
    if (!loaded_assembly_is_current(loaded, pid))
        return (struct loaded_assembly){0};
    struct module *module = assembly->module =
        intern_module(assemblies, assembly, assembly->image.file.data == file.data, pid);
    if (!module)
        return (struct loaded_assembly){0};
    if (!map_get(&assemblies->by_module, module->index))
        map_put_pointer(&assemblies->by_module, module->index, MOVE(assembly));
    loaded.assembly = map_get_pointer(&assemblies->by_module, module->index);
    return loaded;
}

struct dotnet_method *assembly_precompiled_at(struct assembly *assembly, uint32_t rva) {
    if (!assembly->has_indexed)
        precompiled_init(&assembly->precompiled, &assembly->image);
    assembly->has_indexed = true;
    struct precompiled_method found;
    if (!precompiled_find(&assembly->precompiled, rva, &found))
        return NULL;
    struct dotnet_method *method = map_get_pointer(&assembly->methods, found.index);
    if (!method) {
        method = NEW(struct dotnet_method);
        *method = (struct dotnet_method){.assembly = assembly, found.row, found.rva};
        if (!precompiled_read(&assembly->precompiled, found, &method->body))
            dotnet_body_deinit(&method->body);
        map_put_pointer(&assembly->methods, found.index, method);
    }
    return method;
}

static bool read_pdb(struct assembly *assembly, pid_t pid, const char *path) {
    AUTO(free) char *rooted = string_format("/proc/%d/root%s", pid, path);
    const char *candidates[] = {rooted, path}; /* the process may be gone */
    for (size_t i = 0; i < COUNT_OF(candidates) && path[0] == '/'; i++) {
        assembly->pdb_file.size = 0;
        AUTO(error) struct error *error =
            file_read(candidates[i], PDB_SIZE_LIMIT, &assembly->pdb_file);
        if (!error)
            return true;
    }
    return false;
}

static void find_pdb(struct assemblies *assemblies, struct assembly *assembly, pid_t pid) {
    assembly->has_sought_pdb = true;
    struct buffer *file = &assembly->pdb_file;
    struct pe_pdb_link link;
    if (!pe_image_pdb_link(&assembly->image, &link) ||
        (pe_image_embedded_pdb(&assembly->image, file) &&
         pdb_init(&assembly->pdb, buffer_bytes(file), &link)))
        return;
    const char *name = basename(link.path), *backslash = strrchr(name, '\\');
    int folder_size = (int)(basename(assembly->file_path) - assembly->file_path);
    AUTO(free) char *beside =
        string_format("%.*s%s", folder_size, assembly->file_path, backslash ? backslash + 1 : name);
    bool is_beside = read_pdb(assembly, pid, beside);
    if ((is_beside && pdb_init(&assembly->pdb, buffer_bytes(file), &link)) ||
        (read_pdb(assembly, pid, link.path) && pdb_init(&assembly->pdb, buffer_bytes(file), &link)))
        return;
    buffer_deinit(file);
    if (is_beside && !assemblies->stale_pdb)
        assemblies->stale_pdb = MOVE(beside);
}

typedef VECTOR(struct managed_span) span_list;

static void make_spans(const struct dotnet_body *body, const struct pdb_method *source,
                       span_list *out) {
    AUTO(free) uint32_t *lines = pdb_lines_of_code(source, body);
    for (size_t end = 1; end <= body->code.size; end++)
        if (end == body->code.size || lines[end] != lines[end - 1])
            vector_push(out, (struct managed_span){end, 0, lines[end - 1]});
}

struct managed_site assemblies_define(struct assemblies *assemblies,
                                      const struct dotnet_method *method, pid_t pid) {
    struct assembly *assembly = method->assembly;
    if (!assembly->has_sought_pdb)
        find_pdb(assemblies, assembly, pid);
    AUTO(buffer) struct buffer name = {0};
    AUTO(buffer) struct buffer full_name = {0};
    AUTO(pdb_method) struct pdb_method source = {0};
    AUTO(vector) span_list spans = {0};
    if (dotnet_type_of_method(&assembly->metadata, method->row)) {
        dotnet_append_name(&assembly->metadata, method->row, &name);
        dotnet_append_full_name(&assembly->metadata, method->row, &full_name);
        pdb_read_method(&assembly->pdb, method->row, &source);
    } else {
        buffer_append_string(&name, "[Method of another assembly]");
    }
    if (source.first_line)
        make_spans(&method->body, &source, &spans);
    struct managed_scope scope = {{buffer_string(&name), buffer_string(&full_name),
                                   buffer_string(&source.path), source.first_line,
                                   source.checksum}};
    struct bytes code = buffer_bytes(&method->body.code);
    return managed_define(assemblies->managed,
                          &(struct managed_code){assembly->module, method->address, code.size, code,
                                                 &scope, 1, spans.items, spans.count});
}
