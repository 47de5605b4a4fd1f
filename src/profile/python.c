#include "profile/python.h"

#include <fnmatch.h>

static bool matches(const char *pattern, const char *text) {
    return fnmatch(pattern, text, 0) == 0;
}

static bool is_installed(const char *path) {
    return strstr(path, "/lib/python3") || strstr(path, "/lib64/python3");
}

enum python_origin profile_python_origin(const struct profile *profile, uint32_t function) {
    const struct profile_function *entry = &profile->functions.items[function];
    const struct profile_module *module = &profile->modules.items[entry->module];
    if (!profile_is_managed(profile, function))
        return PYTHON_ORIGIN_NONE;
    const char *path = profile_string(profile, module->path);
    const char *name = profile_string(profile, module->name);
    /* A script needs no suffix, and code from a string has no file. */
    if (!matches("*.py", name) && *name != '<' && (strchr(name, '.') || *name == '['))
        return PYTHON_ORIGIN_NONE;
    if (is_installed(path))
        return strstr(path, "-packages/") ? PYTHON_ORIGIN_PACKAGE : PYTHON_ORIGIN_STANDARD;
    bool is_launcher =
        strstr(path, "/bin/") && strcmp(profile_string(profile, entry->name), "<module>") == 0;
    return is_launcher || matches("<frozen *", name) ? PYTHON_ORIGIN_STANDARD : PYTHON_ORIGIN_USER;
}

bool profile_is_python_interpreter(const struct profile *profile, uint32_t module) {
    const struct profile_module *entry = &profile->modules.items[module];
    const char *name = profile_string(profile, entry->name);
    return entry->kind != MODULE_ANONYMOUS &&
           (matches("python3*", name) || matches("libpython3*", name) || matches("python", name));
}

bool profile_is_python_machinery(const struct profile *profile, uint32_t function) {
    /* What a program calls by a name of its own, and the garbage collector. */
    static const char *const recognizable[] = {
        "builtin_*", "list_sort", "math_*",    "os_*",          "zlib_*",
        "_io_*",     "_sre_*",    "_pickle_*", "_PyGC_Collect", "gc_collect_main",
    };
    const struct profile_function *entry = &profile->functions.items[function];
    if (!profile_is_python_interpreter(profile, entry->module))
        return false;
    for (size_t i = 0; i < COUNT_OF(recognizable); i++)
        if (matches(recognizable[i], profile_string(profile, entry->name)))
            return false;
    return true;
}

bool profile_is_python_library(const struct profile *profile, uint32_t function) {
    uint32_t module = profile->functions.items[function].module;
    enum python_origin origin = profile_python_origin(profile, function);
    if (origin != PYTHON_ORIGIN_NONE)
        return origin != PYTHON_ORIGIN_USER;
    return profile_is_python_interpreter(profile, module) ||
           is_installed(profile_string(profile, profile->modules.items[module].path));
}
