#include "action/counting.h"

#include "base/memory.h"
#include "base/name.h"
#include "binary/demangle.h"
#include "binary/resolve.h"
#include "collect/calls/calls.h"
#include "collect/calls/traps.h"

#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

enum { SUGGESTION_LIMIT = 50000 }; /* symbols to look among */

struct wanted {
    const char *name;
    bool is_found;
};

struct counting {
    struct calls_options calls;
    VECTOR(struct wanted) wanted;
    struct interner symbols; /* of the user's binaries, for suggestions */
    struct map indexes;      /* by module index */
    struct arena arena;
};

/* Commas between brackets belong to a name. */
static void split_names(struct counting *counting, const char *list) {
    while (*(list += strspn(list, ", "))) {
        size_t length = 0;
        for (int depth = 0; list[length] && (list[length] != ',' || depth > 0); length++)
            depth += (strchr("(<", list[length]) != NULL) - (strchr(")>", list[length]) != NULL);
        vector_push(&counting->wanted, (struct wanted){arena_copy(&counting->arena, list, length)});
        list += length;
    }
}

static void remember_symbol(void *context, const char *symbol) {
    struct counting *counting = context;
    if (interner_count(&counting->symbols) < SUGGESTION_LIMIT)
        interner_add_string(&counting->symbols, symbol);
}

/* Returns whether more code may come in through this binary. */
static bool search(struct counting *counting, const char *path, struct bytes file,
                   struct call_sites *out) {
    AUTO(function_index) struct function_index *index = function_index_new(path, file);
    if (!index)
        return true;
    vector_each (wanted, &counting->wanted)
        wanted->is_found |= function_index_find(index, wanted->name, out);
    if (module_is_system(&(struct record_module){.path = path}))
        return false;
    function_index_visit_symbols(index, remember_symbol, counting);
    return function_index_brings_code(index);
}

static void find_named(void *context, const struct module *module, struct call_sites *out) {
    search(context, module->record.path, module->file.image.file, out);
}

static struct error *explain_unfound(void *context) {
    struct counting *counting = context;
    AUTO(buffer) struct buffer missing = {0};
    const char *first = NULL;
    vector_each (wanted, &counting->wanted) {
        if (wanted->is_found)
            continue;
        buffer_printf(&missing, "%s'%s'", first ? " or " : "", wanted->name);
        first = first ?: wanted->name;
    }
    if (!first)
        return NULL;
    AUTO(vector) VECTOR(const char *) names = {0};
    for (uint32_t id = 1; id <= interner_count(&counting->symbols); id++)
        vector_push(&names,
                    demangle(interner_string(&counting->symbols, id), &counting->arena).name);
    const char *nearest = name_suggest(first, names.items, names.count);
    struct error *error = error_new(ERROR_USAGE, "the program has no function %s to count calls of",
                                    buffer_string(&missing));
    return nearest ? error_hint(error, "did you mean '%s'?", nearest)
                   : error_hint(error, "one that is always inlined has no calls, and a stripped "
                                       "file names only those that it exports");
}

static const struct function_index *index_of(struct counting *counting,
                                             const struct module *module) {
    struct function_index *index = map_get_pointer(&counting->indexes, module->index);
    if (!index && (index = function_index_new(module->record.path, module->file.image.file)))
        map_put_pointer(&counting->indexes, module->index, index);
    return index;
}

static uint64_t find_entry(void *context, const struct module *module, uint64_t offset) {
    const struct function_index *index = index_of(context, module);
    return index ? function_index_entry(index, offset) : 0;
}

static struct call_site find_sole_site(void *context, const struct module *module, uint64_t entry,
                                       uint64_t caller) {
    return function_index_sole_site(index_of(context, module), entry, caller);
}

/* What the program's binaries say before it runs. */
struct preview {
    struct counting *counting;
    size_t site_count;
    bool is_open; /* more code may come */
};

static void preview_file(struct preview *preview, const char *path) {
    AUTO(file_view) struct file_view view = {0};
    AUTO(error) struct error *error = file_view_open(path, &view);
    struct call_sites found = {0};
    preview->is_open |= error || search(preview->counting, path, view.bytes, &found);
    AUTO(map) struct map offsets = {0};
    vector_each (site, &found.sites)
        map_put(&offsets, site->offset, true);
    preview->site_count += offsets.count;
    vector_each (caveat, &found.caveats)
        error_free(*caveat);
    vector_deinit(&found.sites);
    vector_deinit(&found.caveats);
}

/* Asks the program's loader, as ldd does. None of the program runs. */
static void preview_libraries(struct preview *preview, char *loader, char *program) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        preview->is_open = true;
        return;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t pid;
    char *const argv[] = {loader, "--list", program, NULL};
    int status = posix_spawn(&pid, loader, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    AUTO(stream) FILE *list = fdopen(ends[0], "r");
    AUTO(free) char *line = NULL;
    for (size_t size = 0; list && getline(&line, &size, list) > 0;) {
        char *arrow = strstr(line, " => "), *end = strstr(line, " (0x");
        char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t ");
        if (end)
            *end = '\0';
        if (arrow || strchr(path, '/'))
            preview_file(preview, path);
    }
    preview->is_open |= status != 0 || waitpid(pid, &status, 0) != pid || status != 0;
}

static void preview_program(struct preview *preview, const struct collect_options *options) {
    AUTO(free) char *found = target_find_program(options->argv[0], options->working_directory);
    AUTO(free) char *path = found ? realpath(found, NULL) : NULL;
    AUTO(file_view) struct file_view view = {0};
    AUTO(error) struct error *error = path ? file_view_open(path, &view) : NULL;
    struct elf_image image;
    struct stat status;
    if (!path || error || !elf_image_init(&image, view.bytes) || stat(path, &status) != 0) {
        preview->is_open = true;
        return;
    }
    preview_file(preview, path);
    struct bytes interpreter = elf_image_segment(&image, PT_INTERP).bytes;
    AUTO(free) char *loader =
        interpreter.size > 0 ? memory_copy(interpreter.data, interpreter.size) : NULL;
    bool is_glibc = loader && strstr(loader, "/ld-linux");
    if (is_glibc)
        preview_libraries(preview, loader, path);
    else
        preview->is_open = true; /* its imports do not show what it may start */
    /* A program that is traced at its exec gains no rights. */
    preview->counting->calls.stops_at_exec =
        (!is_glibc || !options->allows_agent) && !(status.st_mode & (S_ISUID | S_ISGID));
}

static struct error *check_program(struct counting *counting,
                                   const struct collect_options *options) {
    struct preview preview = {counting};
    AUTO(free) char *running = string_format("/proc/%d/exe", options->selection.pid);
    if (options->argv)
        preview_program(&preview, options);
    else
        preview_file(&preview, running);
    if (options->argv && !preview.is_open)
        TRY(explain_unfound(counting));
    uint64_t hit_ns;
    AUTO(error) struct error *lack =
        preview.site_count > TRAP_BREAKPOINT_LIMIT ? trap_try_uprobe(&hit_ns) : NULL;
    if (!lack)
        return NULL;
    return error_hint(error_new(ERROR_USAGE,
                                "counting these calls takes %zu addresses, with overloads and "
                                "clones, but there are %d breakpoints, and %s",
                                preview.site_count, TRAP_BREAKPOINT_LIMIT, lack->message),
                      "name fewer functions in each run, or %s", lack->hint);
}

static void counting_deinit(struct counting *counting) {
    map_each (entry, &counting->indexes)
        function_index_free(entry->pointer);
    map_deinit(&counting->indexes);
    vector_deinit(&counting->wanted);
    interner_deinit(&counting->symbols);
    arena_deinit(&counting->arena);
}
DEFINE_AUTO_DEINIT(counting)

struct error *counting_run(const char *names, struct collect_options options,
                           struct collection **out) {
    if (options.selection.is_system_wide)
        return error_hint(error_new(ERROR_USAGE, "calls cannot be counted in the whole system"),
                          "leave out -analyze-system, or the knob that asks for call counts");
    AUTO(counting) struct counting counting = {.calls = {.context = &counting,
                                                         .has_names = names != NULL,
                                                         .find_named = find_named,
                                                         .explain_unfound = explain_unfound,
                                                         .find_entry = find_entry,
                                                         .find_sole_site = find_sole_site}};
    options.calls = &counting.calls;
    if (names) {
        split_names(&counting, names);
        TRY(check_program(&counting, &options));
    }
    return collect_run(&options, out);
}
