#include "server/settings.h"

#include "base/memory.h"
#include "server/project.h"

#include <fcntl.h>

#define SETTINGS_FILE ".attune-settings.json"

enum { SIZE_LIMIT = 1 << 20 };

static bool has_only_texts(json_t *settings) {
    for (void *at = json_object_iter(settings); at; at = json_object_iter_next(settings, at))
        if (!json_is_string(json_object_iter_value(at)))
            return false;
    return json_is_object(settings);
}

json_t *settings_read(const char *folder) {
    AUTO(free) char *path = string_format("%s/" SETTINGS_FILE, folder);
    AUTO(fd) int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    bool is_usable = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                     project_is_own(&status) && !(status.st_mode & (S_IRWXG | S_IRWXO)) &&
                     status.st_size <= SIZE_LIMIT;
    json_t *settings = is_usable ? json_loadfd(fd, 0, NULL) : NULL;
    if (has_only_texts(settings))
        return settings;
    json_decref(settings);
    return json_object();
}

struct error *settings_write(const char *folder, json_t *settings) {
    if (!has_only_texts(settings))
        return error_new(ERROR_USAGE, "settings are texts by name");
    AUTO(free) char *text = json_dumps(settings, JSON_INDENT(2) | JSON_SORT_KEYS);
    return project_store(folder, SETTINGS_FILE, bytes_of_string(text), 0600);
}
