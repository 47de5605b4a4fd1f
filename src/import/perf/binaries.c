#include "import/perf/binaries.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#define KERNEL_PATH "[kernel.kallsyms]"

enum { NOTES_SIZE_LIMIT = 1 << 16, VDSO_SIZE_LIMIT = 1 << 20 };

static bool is_our_host(const struct perf_header *header) {
    struct utsname ours;
    return header->host && uname(&ours) == 0 && strcmp(header->host, ours.nodename) == 0;
}

/* What is left to go by where the kernel or the vDSO has no build id in the file. */
static bool is_our_host_and_release(const struct perf_header *header) {
    struct utsname ours;
    return is_our_host(header) && header->release && uname(&ours) == 0 &&
           strcmp(header->release, ours.release) == 0;
}

/* A file system gives an inode's number to a new file at once, but with another generation. */
static bool has_same_inode(const struct perf_binaries *binaries, const struct held_file *file,
                           const struct mapping *mapping) {
    AUTO(fd) int fd = open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    long generation = 0;
    if (held_file_modified_ns(&file->status) > binaries->recorded_by_ns ||
        (mapping->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
         (uint32_t)generation != (uint32_t)mapping->generation))
        return false;
    return binaries->header->host ? is_our_host(binaries->header)
                                  : generation || file->status.st_dev == mapping->device;
}

/* `perf record` keeps the binaries that it saw: as a folder for each, and long ago as a file. */
static bool open_cached(struct held_file *file, const struct mapping *wanted, const char *name) {
    const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    if (!chosen && !home)
        return false;
    AUTO(buffer) struct buffer path = {0};
    buffer_printf(&path, "%s%s/.build-id/", chosen ?: home, chosen ? "" : "/.debug");
    for (size_t i = 0; i < wanted->build_id.size; i++)
        buffer_printf(&path, i == 0 ? "%02x/" : "%02x", wanted->build_id.data[i]);
    if (held_file_open_at(file, buffer_string(&path), wanted))
        return true;
    buffer_printf(&path, "/%s", name);
    return held_file_open_at(file, buffer_string(&path), wanted);
}

static bool open_file(const struct perf_binaries *binaries, struct module *module,
                      const struct mapping *wanted) {
    if (wanted->build_id.size == 0)
        return wanted->inode && held_file_open_at(&module->file, wanted->path, wanted) &&
               has_same_inode(binaries, &module->file, wanted);
    AUTO(elf_file) struct elf_file *found = NULL;
    if (module->record.kind == MODULE_VDSO)
        return open_cached(&module->file, wanted, "vdso") &&
               module->file.image.file.size <= VDSO_SIZE_LIMIT;
    error_free(file_search_binary(binaries->search, &module->record, &found));
    return (found && held_file_open_at(&module->file, found->path, wanted)) ||
           open_cached(&module->file, wanted, "elf");
}

static void describe_file(struct modules *modules, struct module *module) {
    const struct held_file *file = &module->file;
    struct record_module *record = &module->record;
    record->build_id = arena_bytes(&modules->arena, file->image.build_id);
    record->file_size = file->status.st_size;
    record->modified_ns = held_file_modified_ns(&file->status);
    record->text_bias = file->image.text_bias;
    /* The file's owner is who chose the source paths in it. */
    record->uid = file->status.st_uid;
    record->gid = file->status.st_gid;
    if (record->kind == MODULE_VDSO)
        record->image = file->image.file;
}

static struct module *find_module(void *context, const struct mapping *mapping) {
    struct perf_binaries *binaries = context;
    struct modules *modules = binaries->modules;
    struct mapping wanted = *mapping;
    wanted.clock_ns = 0; /* it is not our clock */
    bool is_vdso = strcmp(wanted.path, "[vdso]") == 0;
    /* The table's entry for the vDSO is that of perf's own, which a 32-bit process does not have.
     */
    bool is_usual_vdso = is_vdso && wanted.begin > UINT32_MAX;
    if (wanted.build_id.size == 0 && is_vdso == is_usual_vdso)
        wanted.build_id = perf_header_build_id(binaries->header, wanted.path);
    if (is_usual_vdso) {
        struct module *ours = modules_own_vdso(modules);
        if (wanted.build_id.size > 0 ? bytes_equal(wanted.build_id, ours->record.build_id)
                                     : is_our_host_and_release(binaries->header))
            return ours;
    }
    uint64_t inode[] = {wanted.device, wanted.inode, wanted.generation};
    bool is_new;
    struct module *module = modules_intern(
        modules, is_vdso ? MODULE_VDSO : MODULE_FILE, wanted.path,
        wanted.build_id.size > 0 ? wanted.build_id : bytes_of(inode, sizeof inode), &is_new);
    if (!is_new)
        return module;
    module->record.build_id = arena_bytes(&modules->arena, wanted.build_id);
    if (open_file(binaries, module, &wanted))
        describe_file(modules, module);
    else
        held_file_deinit(&module->file);
    return module;
}

struct error *perf_binaries_init(struct perf_binaries *binaries, struct import *import,
                                 const struct perf_header *header, uint64_t recorded_by_ns) {
    struct modules *modules = &import->modules;
    *binaries = (struct perf_binaries){modules, header, .recorded_by_ns = recorded_by_ns};
    modules->find_recorded = find_module;
    modules->context = binaries;
    /* Without the id of a boot, it is given no symbols. */
    bool is_new;
    modules->kernel =
        modules_intern(modules, MODULE_KERNEL, "[vmlinux]", bytes_of_string("other"), &is_new);
    return file_search_new(import->options.search_dirs, import->options.search_dir_count, false,
                           &binaries->search);
}

void perf_binaries_deinit(struct perf_binaries *binaries) {
    if (binaries->search)
        file_search_free(binaries->search);
}

static bool is_build_of_our_kernel(struct bytes build_id) {
    AUTO(buffer) struct buffer notes = {0};
    error_free(file_read("/sys/kernel/notes", NOTES_SIZE_LIMIT, &notes));
    for (struct cursor cursor = cursor_over(buffer_bytes(&notes)); cursor_left(&cursor) > 0;) {
        Elf64_Nhdr note;
        cursor_copy(&cursor, &note, sizeof note);
        struct bytes owner = cursor_bytes(&cursor, note.n_namesz);
        cursor_skip(&cursor, -cursor.offset % 4);
        struct bytes value = cursor_bytes(&cursor, note.n_descsz);
        cursor_skip(&cursor, -cursor.offset % 4);
        if (note.n_type == NT_GNU_BUILD_ID && bytes_equal(owner, bytes_of("GNU", sizeof "GNU")))
            return bytes_equal(value, build_id);
    }
    return false;
}

/* A kernel moves at each boot, so perf records where one of its symbols was. */
static bool is_in_our_kernel_at(const char *symbol, uint64_t address) {
    AUTO(stream) FILE *list = address && *symbol ? fopen("/proc/kallsyms", "re") : NULL;
    AUTO(free) char *line = NULL;
    for (size_t capacity = 0; list && getline(&line, &capacity, list) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        const char *space = strrchr(line, ' ');
        if (space && strcmp(space + 1, symbol) == 0)
            return strtoull(line, NULL, 16) == address;
    }
    return false;
}

static void map_kernel_image(struct perf_binaries *binaries, const struct mapping *mapping) {
    struct bytes build_id = mapping->build_id.size > 0
                                ? mapping->build_id
                                : perf_header_build_id(binaries->header, KERNEL_PATH);
    binaries->is_our_kernel =
        (build_id.size > 0 ? is_build_of_our_kernel(build_id)
                           : is_our_host_and_release(binaries->header)) &&
        is_in_our_kernel_at(mapping->path + strlen(KERNEL_PATH), mapping->offset);
    if (binaries->is_our_kernel)
        binaries->modules->kernel = NULL;
}

/* A path is "[name]" or ends in "name.ko", perhaps with the suffix of a compressor. */
static bool is_loaded_here(const struct mapping *mapping) {
    AUTO(free) char *name = string_copy(basename(mapping->path + (*mapping->path == '[')));
    name[strcspn(name, ".]")] = '\0';
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    AUTO(free) char *address = file_read_text("/sys/module/%s/sections/.text", name);
    return address && strtoull(address, NULL, 16) == mapping->begin;
}

void perf_binaries_map_kernel(struct perf_binaries *binaries, const struct mapping *mapping) {
    if (text_starts_with(mapping->path, KERNEL_PATH)) {
        map_kernel_image(binaries, mapping);
        return;
    }
    bool is_loadable = *mapping->path == '[' || strstr(mapping->path, ".ko");
    if (!is_loadable || (binaries->is_our_kernel && is_loaded_here(mapping)))
        return;
    bool is_new;
    const struct module *module = modules_intern(binaries->modules, MODULE_KERNEL, mapping->path,
                                                 bytes_of_string("other"), &is_new);
    range_table_put(&binaries->modules->kernel_code,
                    (struct range){mapping->begin, mapping->end, .value = module->index});
}
