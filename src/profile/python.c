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
    if (module->role == ROLE_MARKER || module->kind != MODULE_ANONYMOUS || !entry->file)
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

bool profile_is_python_library(const struct profile *profile, uint32_t function) {
    const struct profile_module *module =
        &profile->modules.items[profile->functions.items[function].module];
    enum python_origin origin = profile_python_origin(profile, function);
    if (origin != PYTHON_ORIGIN_NONE)
        return origin != PYTHON_ORIGIN_USER;
    const char *name = profile_string(profile, module->name);
    return strstr(name, "python3") == name || strstr(name, "libpython3") == name ||
           is_installed(profile_string(profile, module->path));
}
