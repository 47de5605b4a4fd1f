#include "profile/finalize/archive.h"

#include "base/memory.h"
#include "binary/dwarf/dwarf_file.h"
#include "trace/result.h"

void archive_log_deinit(struct archive_log *log) {
    vector_each (miss, &log->misses)
        error_free(*miss);
    vector_deinit(&log->misses);
}

/* A file keeps its name, by which a binary may refer to it. Debug files go one folder down, since
 * one may have its binary's name. */
static char *folder_of(const struct record_module *module, bool is_debug) {
    return string_format(ARCHIVE_FOLDER "/%u%s", module->id, is_debug ? "/debug" : "");
}

struct file_view archive_open_binary(const char *result_path, const struct record_module *module) {
    AUTO(free) char *folder = folder_of(module, false);
    bool is_kernel = module->kind == MODULE_KERNEL;
    const char *name = is_kernel ? ARCHIVE_KERNEL_NAMES : basename(module->path);
    AUTO(free) char *path = string_format("%s/%s/%s", result_path, folder, name);
    struct file_view view = {0};
    if (is_kernel || module->build_id.size == 0)
        error_free(file_view_open(path, &view));
    if (is_kernel || view.bytes.size == module->file_size)
        return view;
    file_view_deinit(&view);
    return (struct file_view){0};
}

struct error *archive_store(const char *result_path, const struct record_module *module,
                            const char *name, bool is_debug, struct bytes file) {
    AUTO(free) char *folder = folder_of(module, is_debug);
    TRY(result_make_folder(result_path, folder));
    AUTO(free) char *path = string_format("%s/%s", folder, name);
    return result_store_file(result_path, path, file);
}

static struct error *store(const char *result_path, const struct record_module *module,
                           const struct elf_file *file, bool is_debug, struct archive_log *log) {
    const char *name = basename(is_debug ? file->path : module->path);
    TRY(archive_store(result_path, module, name, is_debug, file->bytes));
    log->file_count++;
    log->size_bytes += file->bytes.size;
    return NULL;
}

/* The file of entries that `described` shares with others, or NULL. */
static struct elf_file *find_shared(struct file_search *search, const struct record_module *module,
                                    struct elf_file *described) {
    AUTO(dwarf_file) struct dwarf_file *dwarf = NULL;
    if (described && elf_file_has_dwarf(described))
        error_free(dwarf_file_open(described, &dwarf));
    return dwarf && dwarf->shared_path
               ? file_search_shared(search, module, described, dwarf->shared_path,
                                    dwarf->shared_build_id)
               : NULL;
}

struct error *archive_add_module(const char *result_path, const struct record_module *module,
                                 struct file_search *search, struct archive_log *log) {
    if (module->kind != MODULE_FILE || module->image.size > 0)
        return NULL;
    AUTO(file_view) struct file_view earlier = archive_open_binary(result_path, module);
    AUTO(elf_file) struct elf_file *binary = NULL;
    AUTO(error) struct error *miss = file_search_binary(search, module, &binary);
    if (miss && earlier.bytes.size > 0)
        binary = elf_file_from_memory(earlier.bytes);
    if (binary)
        TRY(store(result_path, module, binary, false, log));
    else
        vector_push(&log->misses, MOVE(miss));

    AUTO(elf_file) struct elf_file *debug = NULL;
    if (!binary || !elf_file_has_dwarf(binary))
        debug = file_search_debug(search, module, binary);
    if (debug)
        TRY(store(result_path, module, debug, true, log));
    AUTO(elf_file) struct elf_file *shared = find_shared(search, module, debug ?: binary);
    return shared ? store(result_path, module, shared, true, log) : NULL;
}
