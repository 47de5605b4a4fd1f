#include "collect/running.h"

#include "base/memory.h"
#include "collect/procfs.h"

#include <errno.h>
#include <fcntl.h>

enum { COMMAND_LINE_LIMIT = 16 << 20, MOST_LISTED = 20 };

char *const *running_argv(pid_t pid, struct arena *arena) {
    AUTO(buffer) struct buffer line = {0};
    error_free(file_read(arena_format(arena, "/proc/%d/cmdline", pid), COMMAND_LINE_LIMIT, &line));
    if (line.size == 0) {
        AUTO(free) char *name = procfs_read_name(pid, pid);
        buffer_append_string(&line, name ?: "[Unknown]");
    }
    const char *text = buffer_string(&line);
    size_t size = line.size, count = 0;
    while (size > 0 && !text[size - 1]) /* a program that sets its title pads it */
        size--;
    for (size_t i = 0; i <= size; i++)
        count += !text[i];
    char **argv = ARENA_ARRAY(arena, char *, count + 1);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        argv[i] = arena_format(arena, "%s", text);
    return argv;
}

static bool has_name(pid_t pid, const char *wanted) {
    AUTO(free) char *name = procfs_read_name(pid, pid);
    if (!name || strncmp(name, basename(wanted), KERNEL_NAME_LENGTH) != 0 || !procfs_is_alive(pid))
        return false;
    if (strcmp(name, wanted) == 0)
        return true;
    /* The kernel's name is cut short, and has no folder. */
    AUTO(arena) struct arena arena = {0};
    AUTO(free) char *file = realpath(arena_format(&arena, "/proc/%d/exe", pid), NULL);
    AUTO(free) char *wanted_file = strchr(wanted, '/') ? realpath(wanted, NULL) : NULL;
    if (file && strcmp(wanted_file ? file : basename(file), wanted_file ?: wanted) == 0)
        return true;
    char *const *argv = running_argv(pid, &arena);
    const char *script = argv[1] ?: "";
    return strcmp(argv[0], wanted) == 0 || strcmp(basename(argv[0]), wanted) == 0 ||
           strcmp(script, wanted) == 0 || strcmp(basename(script), wanted) == 0;
}

static bool is_own_line(pid_t pid) {
    struct procfs_stat stat = {.parent_pid = getpid()};
    while (stat.parent_pid != pid)
        if (!procfs_read_stat(stat.parent_pid, stat.parent_pid, &stat))
            return false;
    return true;
}

struct error *running_find(const char *name, pid_t *out) {
    AUTO(vector) pid_list all = {0};
    AUTO(buffer) struct buffer listed = {0};
    size_t count = 0;
    pid_t found = 0;
    procfs_list_processes(&all);
    vector_each (pid, &all) {
        if (!has_name(*pid, name) || is_own_line(*pid))
            continue;
        found = *pid;
        if (++count <= MOST_LISTED)
            buffer_printf(&listed, "%s%d", count > 1 ? ", " : "", found);
    }
    if (count == 0)
        return error_hint(error_new(ERROR_FAILED, "no running process is named '%s'", name),
                          "`ps -e` lists the names, and the ids that -target-pid takes");
    if (count > 1)
        return error_hint(error_new(ERROR_FAILED, "%zu processes are named '%s': %s%s", count, name,
                                    buffer_string(&listed), count > MOST_LISTED ? ", ..." : ""),
                          "choose one with -target-pid");
    *out = found;
    return NULL;
}

struct error *running_check(pid_t pid) {
    AUTO(free) char *status = file_read_text("/proc/%d/status", pid);
    pid_t group = (pid_t)procfs_number(status, "Tgid");
    if (!group || !procfs_is_alive(pid) || pid == getpid())
        return error_hint(error_new(ERROR_FAILED, "there is no running process %d", pid),
                          "`ps -e` lists the ids; for a process in a container, give the id that "
                          "it has where Attune runs");
    if (group != pid)
        return error_hint(error_new(ERROR_FAILED, "%d is a thread of process %d", pid, group),
                          "give -target-pid %d, and filter the report by thread", group);
    AUTO(free) char *path = string_format("/proc/%d/maps", pid);
    AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint32_t uid, gid;
    if (fd >= 0 || (errno != EACCES && errno != EPERM) || !procfs_read_owner(pid, &uid, &gid))
        return NULL;
    struct error *error =
        uid != geteuid()
            ? error_new(ERROR_FAILED, "process %d belongs to another user (uid %u)", pid, uid)
            : error_new(ERROR_FAILED,
                        "process %d is closed to its own user: it changed its ids, has more "
                        "rights than Attune, or made itself undumpable",
                        pid);
    return error_hint(error, geteuid() != 0 ? "run Attune under sudo"
                                            : "in a container, add `--cap-add SYS_PTRACE`");
}

void running_introduce(struct tasks *tasks, pid_t pid) {
    AUTO(vector) pid_list threads = {0};
    procfs_list_threads(pid, &threads);
    vector_each (tid, &threads)
        tasks_find(tasks, pid, *tid, 0);
}
