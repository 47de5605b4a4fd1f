#include "collect/process/modules.h"

#include "base/cgroup.h"
#include "base/memory.h"
#include "collect/procfs.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/auxv.h>

enum { COPY_BUDGET_BYTES = 128 << 20 };

void modules_init(struct modules *modules, struct recorder *recorder) {
    /* In a container, the memory is the target's too. */
    size_t copy_budget = MIN(COPY_BUDGET_BYTES, cgroup_own_memory_limit_bytes() / 16);
    *modules = (struct modules){.recorder = recorder, .copy_budget = copy_budget};
}

void modules_deinit(struct modules *modules) {
    vector_each (module, &modules->all) {
        held_file_deinit(&(*module)->file);
        free((*module)->unwind_memory);
    }
    vector_deinit(&modules->all);
    vector_deinit(&modules->binaries);
    range_table_deinit(&modules->kernel_code);
    interner_deinit(&modules->identities);
    arena_deinit(&modules->arena);
}

struct module *modules_intern(struct modules *modules, enum module_kind kind, const char *path,
                              struct bytes identity, bool *is_new) {
    AUTO(buffer) struct buffer key = {0};
    buffer_append(&key, path, strlen(path) + 1);
    buffer_append(&key, identity.data, identity.size);
    uint32_t index = interner_add(&modules->identities, buffer_bytes(&key), is_new) - 1;
    if (*is_new) {
        struct module *module = ARENA_ARRAY(&modules->arena, struct module, 1);
        module->index = index;
        module->record.kind = kind;
        module->record.path = interner_string(&modules->identities, index + 1);
        vector_push(&modules->all, module);
    }
    return modules->all.items[index];
}

static struct bytes keep(struct modules *modules, struct bytes bytes) {
    return bytes_of(arena_copy(&modules->arena, bytes.data, bytes.size), bytes.size);
}

static struct module *find_anonymous(struct modules *modules) {
    bool is_new;
    return modules_intern(modules, MODULE_ANONYMOUS, "[JIT]", (struct bytes){0}, &is_new);
}

/* Every 64-bit process has the same vDSO, so ours stands for the target's. */
struct module *modules_own_vdso(struct modules *modules) {
    bool is_new;
    struct module *module =
        modules_intern(modules, MODULE_VDSO, "[vdso]", (struct bytes){0}, &is_new);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!is_new || !header)
        return module;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    module->record.image = keep(modules, bytes_of(header, size));
    if (elf_image_init(&module->file.image, module->record.image)) {
        module->record.build_id = module->file.image.build_id;
        module->record.text_bias = module->file.image.text_bias;
    }
    return module;
}

struct module *modules_kernel(struct modules *modules) {
    if (modules->kernel)
        return modules->kernel;
    bool is_new;
    struct module *module =
        modules_intern(modules, MODULE_KERNEL, "[vmlinux]", (struct bytes){0}, &is_new);
    AUTO(free) char *boot_id = is_new ? file_read_text("/proc/sys/kernel/random/boot_id") : NULL;
    if (boot_id)
        module->record.build_id = keep(modules, bytes_of_string(boot_id));
    return modules->kernel = module;
}

static void adopt_file(struct modules *modules, struct module *module, struct held_file *file,
                       pid_t pid) {
    module->file = *file;
    *file = (struct held_file){0};
    struct record_module *record = &module->record;
    record->build_id = keep(modules, module->file.image.build_id);
    record->file_size = module->file.status.st_size;
    record->modified_ns = held_file_modified_ns(&module->file.status);
    record->text_bias = module->file.image.text_bias;
    /* If the process is gone, the file's owner is who chose the source paths in it. */
    if (!procfs_read_owner(pid, &record->uid, &record->gid)) {
        record->uid = module->file.status.st_uid;
        record->gid = module->file.status.st_gid;
    }
}

static struct module *find_by_build_id(struct modules *modules, const struct mapping *mapping,
                                       pid_t pid, pid_t parent_pid) {
    bool is_new;
    struct module *module =
        modules_intern(modules, MODULE_FILE, mapping->path, mapping->build_id, &is_new);
    if (is_new)
        module->record.build_id = keep(modules, mapping->build_id);
    struct held_file file;
    if (!module->file.image.file.data &&
        held_file_open(&file, mapping, pid, parent_pid, &modules->copy_budget)) {
        adopt_file(modules, module, &file, pid);
        if (module->record.id) /* an earlier process was gone before we could look */
            trace_writer_add(modules->recorder->writer,
                             &(struct record){RECORD_MODULE, .module = module->record});
    }
    return module;
}

static struct module *find_by_inode(struct modules *modules, const struct mapping *mapping,
                                    pid_t pid, pid_t parent_pid) {
    struct held_file file;
    size_t no_copy = 0;
    bool is_new, is_open = held_file_open(&file, mapping, pid, parent_pid, &no_copy);
    uint64_t identity[] = {mapping->inode, file.status.st_size,
                           held_file_modified_ns(&file.status)};
    /* Another source may name the same file by its build id. */
    struct mapping named = *mapping;
    named.build_id = file.image.build_id;
    struct module *module =
        named.build_id.size > 0 ? find_by_build_id(modules, &named, pid, parent_pid) : NULL;
    held_file_deinit(&file);
    if (module)
        return module;
    if (!is_open && strncmp(mapping->path, "/memfd:", strlen("/memfd:")) == 0)
        return find_anonymous(modules);
    module = modules_intern(modules, MODULE_FILE, mapping->path,
                            bytes_of(identity, sizeof identity), &is_new);
    if (is_new && is_open && held_file_open(&file, mapping, pid, parent_pid, &modules->copy_budget))
        adopt_file(modules, module, &file, pid);
    return module;
}

static bool names_file(const char *path) {
    return path[0] == '/' && path[1] != '/' && strcmp(path, "/dev/zero") != 0 &&
           strcmp(path, "/anon_hugepage") != 0 && strncmp(path, "/SYSV", strlen("/SYSV")) != 0;
}

struct module *modules_find(struct modules *modules, const struct mapping *mapping, pid_t pid,
                            pid_t parent_pid) {
    static const char deleted[] = " (deleted)";
    AUTO(free) char *path = string_copy(mapping->path);
    size_t length = strlen(path);
    if (length > strlen(deleted) && strcmp(path + length - strlen(deleted), deleted) == 0)
        path[length - strlen(deleted)] = '\0';
    struct mapping tidied = *mapping;
    tidied.path = path;

    bool is_vdso = strcmp(path, "[vdso]") == 0;
    if (modules->find_recorded && (is_vdso || names_file(path)))
        return modules->find_recorded(modules->context, &tidied);
    if (is_vdso && mapping->begin > UINT32_MAX)
        return modules_own_vdso(modules);
    if (!names_file(path))
        return find_anonymous(modules);
    return mapping->build_id.size > 0 ? find_by_build_id(modules, &tidied, pid, parent_pid)
                                      : find_by_inode(modules, &tidied, pid, parent_pid);
}

uint32_t modules_id_of(struct modules *modules, struct module *module) {
    if (!module->record.id) {
        module->record.id = ++modules->defined_count;
        trace_writer_add(modules->recorder->writer,
                         &(struct record){RECORD_MODULE, .module = module->record});
    }
    return module->record.id;
}

const struct unwind_module *module_unwind_tables(struct module *module) {
    const struct elf_image *image = &module->file.image;
    if (!module->unwind_memory && image->file.data) {
        module->unwind_memory = memory_alloc(1, unwind_module_size(image));
        module->unwind = unwind_module_init(module->unwind_memory, image, module->index + 1);
    }
    return module->unwind;
}

const struct bytes *modules_binaries(struct modules *modules, size_t *count) {
    modules->binaries.count = 0;
    vector_resize(&modules->binaries, modules->defined_count + 1);
    vector_each (each, &modules->all) {
        const struct module *module = *each;
        if (module->record.id && module->record.kind == MODULE_FILE &&
            !held_file_was_overwritten(&module->file, module->record.path))
            modules->binaries.items[module->record.id] = module->file.image.file;
    }
    *count = modules->binaries.count;
    return modules->binaries.items;
}
