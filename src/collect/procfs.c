#include "collect/procfs.h"

#include "base/clock.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/uio.h>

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

uint64_t procfs_number(const char *text, const char *key) {
    AUTO(free) char *value = procfs_field(text, key);
    return value ? strtoull(value, NULL, 10) : 0;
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

static pid_t read_inner_tid(pid_t pid, pid_t tid) {
    AUTO(free) char *status = file_read_text("/proc/%d/task/%d/status", pid, tid);
    AUTO(free) char *ids = procfs_field(status, "NSpid");
    const char *innermost = ids ? strrchr(ids, '\t') : NULL;
    return innermost ? (pid_t)strtol(innermost, NULL, 10) : 0;
}

pid_t procfs_inner_pid(pid_t pid) { return read_inner_tid(pid, pid) ?: pid; }

pid_t procfs_outer_tid(pid_t pid, pid_t inner_tid) {
    AUTO(vector) pid_list tids = {0};
    procfs_list_threads(pid, &tids);
    for (size_t i = tids.count; i-- > 0;) /* it is most likely the newest */
        if (read_inner_tid(pid, tids.items[i]) == inner_tid)
            return tids.items[i];
    return 0;
}

void procfs_visit_mappings(pid_t pid,
                           void (*visit)(void *context, const struct mapping *mapping,
                                         int protection),
                           void *context) {
    AUTO(free) char *maps = file_read_text("/proc/%d/maps", pid);
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping = {0};
        char rights[5];
        int path_start = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                   &mapping.begin, &mapping.end, rights, &mapping.offset, &mapping.inode,
                   &path_start) != 5)
            continue;
        mapping.path = line + path_start;
        visit(context, &mapping,
              (strchr(rights, 'r') ? PROT_READ : 0) | (strchr(rights, 'w') ? PROT_WRITE : 0) |
                  (strchr(rights, 'x') ? PROT_EXEC : 0));
    }
}

struct code_visit {
    void (*visit)(void *context, const struct mapping *mapping);
    void *context;
};

static void visit_if_code(void *context, const struct mapping *mapping, int protection) {
    const struct code_visit *code = context;
    if (protection & PROT_EXEC)
        code->visit(code->context, mapping);
}

void procfs_visit_code(pid_t pid, void (*visit)(void *context, const struct mapping *mapping),
                       void *context) {
    procfs_visit_mappings(pid, visit_if_code, &(struct code_visit){visit, context});
}

bool procfs_parse_stat(const char *text, struct procfs_stat *out) {
    enum { KERNEL_THREAD_FLAG = 0x200000 };
    enum {
        STATE = 3,
        PARENT = 4,
        FLAGS = 9,
        MINOR_FAULTS = 10,
        REAPED_MINOR_FAULTS = 11,
        MAJOR_FAULTS = 12,
        REAPED_MAJOR_FAULTS = 13,
        USER = 14,
        KERNEL = 15,
        REAPED_USER = 16,
        REAPED_KERNEL = 17,
        THREADS = 20,
        START = 22,
        CODE_END = 27,
        STACK_START = 28,
        CPU = 39
    };
    char *name = text ? strchr(text, '(') : NULL;
    char *name_end = name ? strrchr(name, ')') : NULL;
    if (!name_end || strlen(name_end) < strlen(") R "))
        return false;
    uint64_t fields[CPU + 1] = {0};
    char *next = name_end + strlen(") R ");
    for (size_t i = STATE + 1; i <= CPU; i++)
        fields[i] = strtoull(next, &next, 10);
    uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
    *out = (struct procfs_stat){
        .state = name_end[2],
        .parent_pid = (pid_t)fields[PARENT],
        .thread_count = fields[THREADS],
        .cpu = fields[CPU],
        .is_of_kernel = fields[FLAGS] & KERNEL_THREAD_FLAG,
        .start_tick = fields[START],
        .user_ns = fields[USER] * tick_ns,
        .kernel_ns = fields[KERNEL] * tick_ns,
        .reaped_ns = (fields[REAPED_USER] + fields[REAPED_KERNEL]) * tick_ns,
        .fault_count = fields[MINOR_FAULTS] + fields[REAPED_MINOR_FAULTS] + fields[MAJOR_FAULTS] +
                       fields[REAPED_MAJOR_FAULTS],
        .code_end = fields[CODE_END],
        .stack_start = fields[STACK_START],
    };
    snprintf(out->name, sizeof out->name, "%.*s", (int)(name_end - name - 1), name + 1);
    return true;
}

bool procfs_read_stat(pid_t pid, pid_t tid, struct procfs_stat *out) {
    AUTO(free) char *text = tid ? file_read_text("/proc/%d/task/%d/stat", pid, tid)
                                : file_read_text("/proc/%d/stat", pid);
    return procfs_parse_stat(text, out);
}

bool procfs_read_again(pid_t pid, pid_t tid, const char *name, int *fd, char *text, size_t size) {
    bool is_kept = *fd >= 0;
    if (!is_kept) {
        AUTO(free) char *path = string_format("/proc/%d/task/%d/%s", pid, tid, name);
        *fd = open(path, O_RDONLY | O_CLOEXEC);
        if (*fd < 0)
            return false;
        is_kept = *fd < getdtablesize() / 2;
    }
    ssize_t count = pread(*fd, text, size - 1, 0);
    int errno_value = errno;
    text[MAX(count, 0)] = '\0';
    if (!is_kept)
        close(MOVE_FD(*fd));
    errno = errno_value;
    return count >= 0;
}

bool procfs_read_schedule(pid_t pid, pid_t tid, int *fd, struct procfs_schedule *out) {
    char text[96];
    return procfs_read_again(pid, tid, "schedstat", fd, text, sizeof text) &&
           sscanf(text, "%" SCNu64 " %*u %" SCNu64, &out->ran_ns, &out->arrivals) == 2;
}

bool procfs_read_descriptor(pid_t tid, int fd, struct procfs_descriptor *out) {
    AUTO(free) char *link = string_format("/proc/%d/fd/%d", tid, fd);
    struct statx status;
    ssize_t size = readlink(link, out->path, sizeof out->path - 1);
    /* The file's server may be the very thing that does not answer. */
    if (size < 0 || statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0)
        return false;
    out->path[size] = '\0';
    out->mode = status.stx_mode & S_IFMT;
    out->device_major = status.stx_rdev_major;
    return true;
}

size_t procfs_read_memory(pid_t tid, uint64_t address, void *out, size_t size) {
    ssize_t count = process_vm_readv(tid, &(struct iovec){out, size}, 1,
                                     &(struct iovec){(void *)address, size}, 1, 0);
    return MAX(count, 0);
}

bool procfs_is_alive(pid_t pid) {
    struct procfs_stat stat;
    return procfs_read_stat(pid, pid, &stat) &&
           (!strchr("ZX", stat.state) || stat.thread_count > 1);
}

bool procfs_descends_from(pid_t pid, pid_t ancestor) {
    for (struct procfs_stat stat; procfs_read_stat(pid, pid, &stat); pid = stat.parent_pid)
        if (stat.parent_pid == ancestor)
            return true;
    return false;
}

void procfs_list_numbers(const char *folder_path, pid_list *out) {
    DIR *folder = opendir(folder_path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
            vector_push(out, (pid_t)strtol(entry->d_name, NULL, 10));
    }
    closedir(folder);
}

void procfs_list_processes(pid_list *out) { procfs_list_numbers("/proc", out); }

void procfs_list_own_descriptors(pid_list *out) { procfs_list_numbers("/proc/self/fd", out); }

void procfs_list_threads(pid_t pid, pid_list *out) {
    AUTO(free) char *path = string_format("/proc/%d/task", pid);
    procfs_list_numbers(path, out);
}

void procfs_list_children(pid_t pid, pid_t tid, pid_list *out) {
    AUTO(free) char *text = file_read_text("/proc/%d/task/%d/children", pid, tid);
    char *next = text;
    for (pid_t child; next && (child = (pid_t)strtol(next, &next, 10)) > 0;)
        vector_push(out, child);
}
