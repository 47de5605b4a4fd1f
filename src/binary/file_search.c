#include "binary/file_search.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/vector.h"
#include "binary/debuginfod.h"

#include <fts.h>
#include <libdeflate.h>
#include <sys/stat.h>

#define DEBUG_ROOT "/usr/lib/debug"

enum { LISTED_FILE_LIMIT = 1000000 };

struct listed_file {
    const char *path;
    struct bytes build_id;
};

struct file_search {
    VECTOR(struct listed_file) listed;
    struct arena arena;
    struct debuginfod *debuginfod; /* NULL if there is no server to ask */
    bool asks_debuginfod_for_all;
};

static void list_file(struct file_search *search, const char *path) {
    AUTO(elf_file) struct elf_file *file = NULL;
    error_free(elf_file_open(path, &file));
    if (!file)
        return;
    struct bytes id = arena_bytes(&search->arena, file->build_id);
    vector_push(&search->listed, (struct listed_file){arena_string(&search->arena, path), id});
}

static struct error *list_folder(struct file_search *search, const char *folder) {
    struct stat status;
    char *roots[] = {(char *)folder, NULL};
    FTS *tree = stat(folder, &status) == 0
                    ? fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL)
                    : NULL;
    if (!tree)
        return NULL;
    size_t count = 0;
    for (FTSENT *entry; count <= LISTED_FILE_LIMIT && (entry = fts_read(tree)); count++)
        if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
            entry->fts_statp->st_size > 0)
            list_file(search, entry->fts_path);
    fts_close(tree);
    if (count > LISTED_FILE_LIMIT)
        return error_hint(error_new(ERROR_USAGE, "%s holds more than the limit of %d files", folder,
                                    LISTED_FILE_LIMIT),
                          "give -search-dir a folder that is nearer to the binaries");
    return NULL;
}

struct error *file_search_new(const char *const *folders, size_t folder_count,
                              bool asks_debuginfod_for_all, struct file_search **out) {
    AUTO(file_search) struct file_search *search = NEW(struct file_search);
    for (size_t i = 0; i < folder_count; i++)
        TRY(list_folder(search, folders[i]));
    search->debuginfod = debuginfod_new();
    search->asks_debuginfod_for_all = asks_debuginfod_for_all;
    *out = MOVE(search);
    return NULL;
}

void file_search_free(struct file_search *search) {
    if (search->debuginfod)
        debuginfod_free(search->debuginfod);
    vector_deinit(&search->listed);
    arena_deinit(&search->arena);
    free(search);
}

static bool is_binary_of(const struct elf_file *file, const struct record_module *module) {
    if (module->build_id.size == 0)
        return file->bytes.size == module->file_size && file->modified_ns == module->modified_ns;
    /* A debug file has the same id, but no code. */
    return bytes_equal(file->build_id, module->build_id) &&
           elf_file_section(file, ".text").header.sh_type != SHT_NOBITS;
}

static struct error *open_binary(const char *path, const struct record_module *module,
                                 struct elf_file **out) {
    AUTO(elf_file) struct elf_file *file = NULL;
    TRY(elf_file_open(path, &file));
    if (module->build_id.size == 0 && module->file_size == 0)
        return error_new(ERROR_FAILED, "nothing shows that %s is the file that ran", path);
    if (!is_binary_of(file, module))
        return error_new(ERROR_FAILED, "%s is not the file that ran", path);
    *out = MOVE(file);
    return NULL;
}

/* Any copy has the same code. One with more symbols is found as the module's debug file. */
struct error *file_search_binary(struct file_search *search, const struct record_module *module,
                                 struct elf_file **out) {
    struct elf_file *file = NULL;
    AUTO(error) struct error *error = open_binary(module->path, module, &file);
    vector_each (listed, &search->listed)
        if (!file && bytes_equal(listed->build_id, module->build_id))
            error_free(open_binary(listed->path, module, &file));
    if (!file)
        return MOVE(error);
    *out = file;
    return NULL;
}

/* A search for a file of debug information, which keeps the best one seen. */
struct hunt {
    struct bytes build_id;
    bool has_checksum; /* for a binary without a build id */
    uint32_t checksum;
    struct elf_file *best;
    bool is_over;
};

static bool is_wanted(const struct hunt *hunt, const struct elf_file *file) {
    if (hunt->build_id.size > 0 && file->build_id.size > 0)
        return bytes_equal(file->build_id, hunt->build_id);
    return hunt->has_checksum &&
           libdeflate_crc32(0, file->bytes.data, file->bytes.size) == hunt->checksum;
}

PRINTF_LIKE(2) static void try_path(struct hunt *hunt, const char *format, ...) {
    if (hunt->is_over)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *path = string_vformat(format, arguments);
    va_end(arguments);
    AUTO(elf_file) struct elf_file *file = NULL;
    error_free(elf_file_open(path, &file));
    if (!file || !is_wanted(hunt, file))
        return;
    /* dwz's shared file may hold strings alone. */
    hunt->is_over = elf_file_has_dwarf(file) || elf_file_section(file, ".debug_str").handle;
    if (hunt->is_over || (!hunt->best && elf_file_section(file, ".symtab").handle)) {
        struct elf_file *replaced = hunt->best;
        hunt->best = file;
        file = replaced;
    }
}

static void try_build_id(struct hunt *hunt, const struct file_search *search) {
    struct bytes id = hunt->build_id;
    if (id.size == 0)
        return;
    vector_each (listed, &search->listed)
        if (bytes_equal(listed->build_id, id))
            try_path(hunt, "%s", listed->path);
    AUTO(buffer) struct buffer name = {0};
    for (size_t i = 0; i < id.size; i++)
        buffer_printf(&name, i == 0 ? "%02x/" : "%02x", id.data[i]);
    try_path(hunt, DEBUG_ROOT "/.build-id/%s.debug", buffer_string(&name));
}

/* A build id tells a server what runs here, which for one's own programs is private. */
static bool is_from_distribution(const char *path) {
    static const char *const folders[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/",
                                          "/lib64/",  "/bin/",     "/sbin/",     "[vdso]"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_starts_with(path, folders[i]))
            return true;
    return false;
}

static void try_debuginfod(struct hunt *hunt, const struct file_search *search,
                           const struct record_module *module) {
    if (hunt->is_over || hunt->build_id.size == 0 || !search->debuginfod ||
        !(search->asks_debuginfod_for_all || is_from_distribution(module->path)))
        return;
    AUTO(free) char *path = debuginfod_fetch(search->debuginfod, hunt->build_id);
    if (path)
        try_path(hunt, "%s", path);
}

static int folder_length(const char *path) { return basename(path) - path; }

static void try_debug_link(struct hunt *hunt, const struct file_search *search,
                           const struct elf_file *binary, const char *recorded_path) {
    struct cursor link = cursor_over(elf_file_section(binary, ".gnu_debuglink").bytes);
    const char *name = cursor_string(&link);
    cursor_skip(&link, -link.offset % 4);
    hunt->checksum = cursor_u32(&link);
    hunt->has_checksum = !link.failed;
    if (link.failed)
        return;
    vector_each (listed, &search->listed)
        if (strcmp(basename(listed->path), name) == 0)
            try_path(hunt, "%s", listed->path);
    int length = folder_length(recorded_path);
    try_path(hunt, "%.*s%s", length, recorded_path, name);
    try_path(hunt, "%.*s.debug/%s", length, recorded_path, name);
    try_path(hunt, DEBUG_ROOT "%.*s%s", length, recorded_path, name);
}

struct elf_file *file_search_debug(struct file_search *search, const struct record_module *module,
                                   const struct elf_file *binary) {
    struct hunt hunt = {.build_id = binary ? binary->build_id : module->build_id};
    try_build_id(&hunt, search);
    if (binary)
        try_debug_link(&hunt, search, binary, module->path);
    try_path(&hunt, "%s.debug", module->path);
    try_debuginfod(&hunt, search, module);
    return hunt.best;
}

struct elf_file *file_search_shared(struct file_search *search, const struct record_module *module,
                                    const struct elf_file *debug, const char *path,
                                    struct bytes build_id) {
    struct hunt hunt = {.build_id = build_id};
    try_build_id(&hunt, search);
    /* A relative path starts from the debug file itself, and not from a link to it. */
    AUTO(free) char *real = debug->path ? realpath(debug->path, NULL) : NULL;
    if (*path == '/')
        try_path(&hunt, "%s", path);
    else if (real)
        try_path(&hunt, "%.*s%s", folder_length(real), real, path);
    try_debuginfod(&hunt, search, module);
    return hunt.best;
}
