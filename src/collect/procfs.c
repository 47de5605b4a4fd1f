#include "collect/procfs.h"

#include "base/memory.h"

#include <inttypes.h>

char *procfs_field(const char *text, const char *key) {
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        const char *value = line + strlen(key);
        value += strspn(value, " \t");
        if (*value != ':' && *value != '=')
            continue;
        value += 1 + strspn(value + 1, " \t\"");
        return memory_copy(value, strcspn(value, "\"\n"));
    }
    return NULL;
}

static bool read_file_system_id(const char *status, const char *key, uint32_t *id) {
    AUTO(free) char *ids = procfs_field(status, key); /* real, effective, saved, file system */
    return ids && sscanf(ids, "%*u %*u %*u %" SCNu32, id) == 1;
}

bool procfs_read_owner(pid_t pid, uint32_t *uid, uint32_t *gid) {
    AUTO(free) char *status = file_read_text("/proc/%d/status", pid);
    return read_file_system_id(status, "Uid", uid) && read_file_system_id(status, "Gid", gid);
}

char *procfs_read_name(pid_t pid, pid_t tid) {
    return file_read_text("/proc/%d/task/%d/comm", pid, tid);
}

void procfs_visit_code(pid_t pid, void (*visit)(void *context, const struct mapping *mapping),
                       void *context) {
    AUTO(free) char *maps = file_read_text("/proc/%d/maps", pid);
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping = {0};
        char rights[5];
        int path_start = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                   &mapping.begin, &mapping.end, rights, &mapping.offset, &mapping.inode,
                   &path_start) != 5 ||
            !strchr(rights, 'x'))
            continue;
        mapping.path = line + path_start;
        visit(context, &mapping);
    }
}
