#include "action/remote/bring.h"

#include "action/options.h"
#include "base/memory.h"
#include "profile/finalize/archive.h"
#include "trace/reader.h"

#include <zstd.h>

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define DEBUG_ROOT "/usr/lib/debug"
#define FILE_SIZE_LIMIT (UINT64_C(8) << 30)

/* Leaves `out` empty if the file is not there, or is not the module's. `module` may be NULL. */
static struct error *ask(struct remote_session *session, const struct record_module *module,
                         const char *path, struct buffer *out) {
    out->size = 0;
    link_send_fields(&session->ssh.link, FRAME_WANT, "nns", (uint64_t)(module ? module->id : 0),
                     module && module->build_id.size == 0 ? module->modified_ns : 0, path);
    for (;;) {
        struct frame frame;
        TRY(remote_session_next(session, &frame));
        if (frame.kind == FRAME_FILE_END) {
            out->size =
                cursor_u8(&(struct cursor){frame.body.data, frame.body.size}) ? out->size : 0;
            return NULL;
        }
        size_t size = ZSTD_decompress(buffer_reserve(out, PIECE_SIZE), PIECE_SIZE, frame.body.data,
                                      frame.body.size);
        if (frame.kind != FRAME_PIECE || ZSTD_isError(size))
            return remote_session_confusion(session);
        out->size += size;
        if (out->size > FILE_SIZE_LIMIT)
            return error_new(ERROR_FORMAT, "%s is larger than the limit of 8 GB", path);
    }
}

static bool is_plain_name(const char *name) {
    return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static struct error *keep(struct remote_session *session, const struct record_module *module,
                          const char *path, bool is_debug, const struct buffer *file) {
    if (file->size == 0 || !is_plain_name(basename(path)))
        return NULL;
    console_say(session->console, MESSAGE_DETAIL, "Brought %s, %zu bytes.", path, file->size);
    return archive_store(session->result.path, module, basename(path), is_debug,
                         buffer_bytes(file));
}

static struct error *bring_kernel_names(struct remote_session *session,
                                        const struct record_module *module) {
    AUTO(free) char *own_boot = file_read_text(BOOT_ID_PATH);
    if (own_boot && bytes_equal(bytes_of_string(own_boot), module->build_id))
        return NULL;
    AUTO(buffer) struct buffer file = {0};
    TRY(ask(session, NULL, BOOT_ID_PATH, &file));
    if (!bytes_equal(bytes_slice(buffer_bytes(&file), 0, module->build_id.size), module->build_id))
        return NULL;
    TRY(ask(session, NULL, "/proc/kallsyms", &file));
    return keep(session, module, ARCHIVE_KERNEL_NAMES, false, &file);
}

/* From the places that a search here looks in. */
static struct error *bring_debug_file(struct remote_session *session,
                                      const struct record_module *module,
                                      const struct elf_file *binary) {
    AUTO(arena) struct arena arena = {0};
    AUTO(vector) VECTOR(const char *) paths = {0};
    AUTO(buffer) struct buffer file = {0};
    for (size_t i = 0; i < module->build_id.size; i++)
        buffer_printf(&file, i == 0 ? "%02x/" : "%02x", module->build_id.data[i]);
    if (file.size > 0)
        vector_push(&paths,
                    arena_format(&arena, DEBUG_ROOT "/.build-id/%s.debug", buffer_string(&file)));
    struct cursor link = cursor_over(elf_file_section(binary, ".gnu_debuglink").bytes);
    const char *name = cursor_string(&link);
    int length = (int)(basename(module->path) - module->path);
    static const char *const formats[] = {"%.*s%s", "%.*s.debug/%s", DEBUG_ROOT "%.*s%s"};
    for (size_t i = 0; *name && i < COUNT_OF(formats); i++)
        vector_push(&paths, arena_format(&arena, formats[i], length, module->path, name));
    vector_push(&paths, arena_format(&arena, "%s.debug", module->path));

    vector_each (path, &paths) {
        if (strcmp(*path, module->path) == 0)
            continue;
        TRY(ask(session, NULL, *path, &file));
        AUTO(elf_file) struct elf_file *debug = elf_file_from_memory(buffer_bytes(&file));
        if (debug && bytes_equal(debug->build_id, module->build_id))
            return keep(session, module, *path, true, &file);
    }
    return NULL;
}

static struct error *bring_module(struct remote_session *session, struct file_search *search,
                                  const struct record_module *module) {
    if (module->kind == MODULE_KERNEL)
        return bring_kernel_names(session, module);
    if (module->kind != MODULE_FILE || module->image.size > 0 || module->path[0] != '/')
        return NULL;
    AUTO(buffer) struct buffer file = {0};
    AUTO(elf_file) struct elf_file *binary = NULL;
    error_free(file_search_binary(search, module, &binary));
    if (!binary) {
        TRY(ask(session, module, module->path, &file));
        binary = elf_file_from_memory(buffer_bytes(&file));
        if (!binary || !bytes_equal(binary->build_id, module->build_id))
            return NULL;
        TRY(keep(session, module, module->path, false, &file));
    }
    if (elf_file_has_dwarf(binary))
        return NULL;
    AUTO(elf_file) struct elf_file *debug = file_search_debug(search, module, binary);
    return debug && elf_file_has_dwarf(debug) ? NULL : bring_debug_file(session, module, binary);
}

static struct error *bring_modules(struct remote_session *session, const struct request *request) {
    size_t count;
    AUTO(free) const char **folders = request_values(request, &option_search_dir, &count);
    AUTO(file_search) struct file_search *search = NULL;
    TRY(file_search_new(folders, count, false, &search));
    AUTO(free) char *path = string_format("%s/" RESULT_TRACE_FILE, session->result.path);
    AUTO(file_view) struct file_view trace = {0};
    TRY(file_view_open(path, &trace));
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    TRY(trace_reader_new(trace.bytes, path, TRACE_DEFINITIONS_ONLY, &reader));
    for (struct record record; trace_reader_next(reader, &record);)
        if (record.kind == RECORD_MODULE)
            TRY(bring_module(session, search, &record.module));
    return NULL;
}

static bool is_wanted(const struct remote_session *session, const char *name) {
    static const char *const own[] = {RESULT_SYMBOLS_FILE, RESULT_CONTROL_FILE, RESULT_REMOTE_FILE,
                                      ARCHIVE_FOLDER};
    AUTO(free) char *parts = string_copy(name);
    for (char *rest = parts, *part; (part = strsep(&rest, "/"));)
        if (!is_plain_name(part))
            return false;
    AUTO(free) char *first = memory_copy(name, strcspn(name, "/"));
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (strcmp(first, own[i]) == 0)
            return false;
    return !session->has_whole_trace || strcmp(first, RESULT_TRACE_FILE) != 0;
}

static struct error *store(const char *result_path, const char *name, struct bytes file) {
    const char *slash = strrchr(name, '/');
    AUTO(free) char *folder = slash ? memory_copy(name, slash - name) : NULL;
    if (folder)
        TRY(result_make_folder(result_path, folder));
    return result_store_file(result_path, name, file);
}

struct error *bring_result(struct remote_session *session, const struct request *request,
                           struct bytes names) {
    AUTO(free) void *copy = memory_copy(names.data, names.size);
    AUTO(buffer) struct buffer file = {0};
    for (struct cursor list = {copy, names.size}; cursor_left(&list) > 0;) {
        const char *name = cursor_string(&list);
        if (!is_wanted(session, name))
            continue;
        TRY(ask(session, NULL, name, &file));
        if (file.size > 0)
            TRY(store(session->result.path, name, buffer_bytes(&file)));
        else if (strcmp(name, RESULT_TRACE_FILE) == 0)
            return error_new(ERROR_FAILED, "cannot read the trace on %s", session->ssh.name);
    }
    return bring_modules(session, request);
}
