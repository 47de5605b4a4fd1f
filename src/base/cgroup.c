#include "base/cgroup.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <inttypes.h>

/* Version 1 spells "no limit" as a number near 2^63. */
#define LARGEST_REAL_LIMIT (UINT64_C(1) << 60)

static bool lists(const char *list, const char *word) {
    AUTO(free) char *padded_list = string_format(",%s,", list);
    AUTO(free) char *padded_word = string_format(",%s,", word);
    return strstr(padded_list, padded_word) != NULL;
}

/* A controller is in a version 1 hierarchy if one names it, and else in the unified one. */
static const char *find_group(char *membership, const char *controller, bool *is_unified) {
    const char *unified = NULL;
    for (char *line; (line = strsep(&membership, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && lists(controllers, controller))
            return line;
        if (line && !*controllers)
            unified = line;
    }
    *is_unified = true;
    return unified;
}

/* In a container the mount's root is often the group itself. */
static void add_folders(struct cgroup *cgroup, const char *group, const char *root,
                        const char *mount_point) {
    size_t root_length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(group, root, root_length) != 0 ||
        (group[root_length] && group[root_length] != '/') || strstr(group + root_length, "/.."))
        return;
    AUTO(free) char *below = string_copy(strcmp(group, "/") == 0 ? "" : group + root_length);
    for (char *slash = below + strlen(below); slash; slash = strrchr(below, '/')) {
        *slash = '\0';
        vector_push(&cgroup->folders, string_format("%s%s", mount_point, below));
    }
}

struct cgroup cgroup_find(const char *membership_path, const char *mounts_path,
                          const char *controller) {
    struct cgroup cgroup = {0};
    AUTO(free) char *membership = file_read_text("%s", membership_path);
    AUTO(free) char *mounts = file_read_text("%s", mounts_path);
    bool is_unified = false;
    const char *group = find_group(membership, controller, &is_unified);
    for (char *rest = mounts, *line;
         group && cgroup.folders.count == 0 && (line = strsep(&rest, "\n"));) {
        char root[1024], mount_point[1024], type[16], options[256];
        const char *tail = strstr(line, " - ");
        if (tail && sscanf(line, "%*s %*s %*s %1023s %1023s", root, mount_point) == 2 &&
            sscanf(tail, " - %15s %*s %255s", type, options) == 2 &&
            (is_unified ? strcmp(type, "cgroup2") == 0
                        : strcmp(type, "cgroup") == 0 && lists(options, controller)))
            add_folders(&cgroup, group, root, mount_point);
    }
    return cgroup;
}

struct cgroup cgroup_of(pid_t pid, const char *controller) {
    AUTO(free) char *path = string_format("/proc/%d/cgroup", pid);
    return cgroup_find(pid > 0 ? path : "/proc/self/cgroup", "/proc/self/mountinfo", controller);
}

void cgroup_deinit(struct cgroup *cgroup) {
    vector_each (folder, &cgroup->folders)
        free(*folder);
    vector_deinit(&cgroup->folders);
}

/* The number after `key`. It is 0 if there is none, as where a limit is "max" or -1. */
static uint64_t read_number(const char *folder, const char *file, const char *key) {
    AUTO(free) char *text = file_read_text("%s/%s", folder, file);
    const char *found = text ? strstr(text, key) : NULL;
    long long number = found ? strtoll(found + strlen(key), NULL, 10) : 0;
    return MAX(number, 0);
}

uint64_t cgroup_memory_limit_bytes(const struct cgroup *cgroup) {
    static const char *const files[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    uint64_t least = UINT64_MAX;
    vector_each (folder, &cgroup->folders) {
        for (size_t i = 0; i < COUNT_OF(files); i++) {
            uint64_t limit = read_number(*folder, files[i], "");
            if (limit > 0 && limit < LARGEST_REAL_LIMIT)
                least = MIN(least, limit);
        }
    }
    return least;
}

uint64_t cgroup_own_memory_limit_bytes(void) {
    AUTO(cgroup) struct cgroup cgroup = cgroup_of(0, "memory");
    return cgroup_memory_limit_bytes(&cgroup);
}

double cgroup_cpu_limit(const struct cgroup *cgroup) {
    double least = 0;
    vector_each (folder, &cgroup->folders) {
        uint64_t quota =
            read_number(*folder, "cpu.max", "") ?: read_number(*folder, "cpu.cfs_quota_us", "");
        uint64_t period =
            read_number(*folder, "cpu.max", " ") ?: read_number(*folder, "cpu.cfs_period_us", "");
        if (quota > 0 && period > 0 && (least == 0 || (double)quota / (double)period < least))
            least = (double)quota / (double)period;
    }
    return least;
}

uint64_t cgroup_throttled_ns(const struct cgroup *cgroup) {
    /* Each group counts the throttling by its own quota only. */
    uint64_t sum_ns = 0;
    vector_each (folder, &cgroup->folders)
        sum_ns += read_number(*folder, "cpu.stat", "throttled_usec ") * NS_PER_US
                      ?: read_number(*folder, "cpu.stat", "throttled_time ");
    return sum_ns;
}
