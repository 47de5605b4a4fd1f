#include "collect/runtimes/java/sources.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"

#include <sys/stat.h>

enum {
    MAX_ROOT_COUNT = 64,
    MAX_PROJECT_DEPTH = 4, /* as of build/classes/java/main */
    MAX_COMMAND_SIZE = 4 << 20,
};

static const char *const layouts[] = {
    "", "/src", "/src/main/java", "/src/test/java", "/src/main/kotlin", "/src/main/scala",
};

static void add_root(struct java_sources *sources, const char *folder, const char *layout) {
    AUTO(free) char *root = string_format("%s%s", folder, layout);
    struct stat status;
    vector_each (known, &sources->roots)
        if (strcmp(*known, root) == 0)
            return;
    if (sources->roots.count < MAX_ROOT_COUNT && stat(root, &status) == 0 &&
        S_ISDIR(status.st_mode))
        vector_push(&sources->roots, MOVE(root));
}

/* A folder of classes, a jar or a source file may lie within its project. */
static void add_entry(struct java_sources *sources, const char *working_folder, const char *entry) {
    AUTO(free) char *joined = string_format("%s/%s", *entry == '/' ? "" : working_folder, entry);
    AUTO(free) char *path = realpath(joined, NULL);
    for (unsigned depth = 0; path && *path && depth <= MAX_PROJECT_DEPTH; depth++) {
        for (size_t i = depth > 1; i < COUNT_OF(layouts); i++)
            add_root(sources, path, layouts[i]);
        *strrchr(path, '/') = '\0';
    }
}

static bool takes_path(const char *option) {
    static const char *const options[] = {"-cp",  "-classpath", "--class-path",
                                          "-jar", "-p",         "--module-path"};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (strcmp(option, options[i]) == 0)
            return true;
    return false;
}

void java_sources_init(struct java_sources *sources, pid_t pid) {
    *sources = (struct java_sources){0};
    AUTO(free) char *link = string_format("/proc/%d/cwd", pid);
    AUTO(free) char *working_folder = realpath(link, NULL);
    AUTO(free) char *path = string_format("/proc/%d/cmdline", pid);
    AUTO(buffer) struct buffer command = {0};
    AUTO(error) struct error *error = file_read(path, MAX_COMMAND_SIZE, &command);
    if (!working_folder || error)
        return;
    struct cursor cursor = cursor_over(buffer_bytes(&command));
    for (const char *option = ""; cursor_left(&cursor) > 0;) {
        const char *word = cursor_string(&cursor);
        AUTO(free) char *list = string_copy(word);
        if (takes_path(option) || strcmp(strrchr(word, '.') ?: "", ".java") == 0)
            for (char *rest = list, *entry; (entry = strsep(&rest, ":"));)
                add_entry(sources, working_folder, entry);
        option = word;
    }
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        add_root(sources, working_folder, layouts[i]);
}

void java_sources_deinit(struct java_sources *sources) {
    vector_each (root, &sources->roots)
        free(*root);
    vector_each (path, &sources->paths)
        free(*path);
    vector_deinit(&sources->roots);
    vector_deinit(&sources->paths);
    interner_deinit(&sources->files);
}

static char *search(const struct java_sources *sources, const char *file) {
    vector_each (root, &sources->roots) {
        AUTO(free) char *path = string_format("%s/%s", *root, file);
        if (access(path, F_OK) == 0)
            return MOVE(path);
    }
    return string_copy(file);
}

const char *java_sources_find(struct java_sources *sources, const char *file) {
    if (!file)
        return NULL;
    bool is_new;
    uint32_t id = interner_add(&sources->files, bytes_of_string(file), &is_new);
    if (is_new)
        vector_push(&sources->paths, search(sources, file));
    return sources->paths.items[id - 1];
}
