/* Preloaded into Attune, it stands in for the hardware of another machine, so that the paths for
 * counters and NUMA meet a real kernel on a machine that has neither. tests/machines.py makes the
 * folder MOCK_MACHINE, in which:
 *
 * - a file or folder takes the place of the one with its path under /sys or /proc;
 * - in a file that starts with `~`, each {START RATE RANGE STEP} is a number that grows by RATE a
 *   second, in steps of STEP seconds, and starts again from 0 at RANGE;
 * - `events` is an array of `struct rule`, for the events that open. Other events
 *   of units that the kernel does not have are refused;
 * - the task clock is passed off as a cycle counter;
 * - with a file `nodes`, a page lies on node 1 if its first byte is 1, and else on node 0. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum { FD_LIMIT = 4096, FIRST_MOCK_TYPE = 100, SAMPLE_PERIOD = 1000 };

/* A counter counts `rate` a second, and runs for `percent` of the time. A sampling event samples
 * page faults, which the real kernel gives addresses and stacks, and has this source and weight. */
static struct rule {
    uint64_t type, config, cpu; /* all ones for any CPU */
    uint64_t leader;            /* the config of the event whose group it needs, or 0 */
    uint64_t most_precise;
    uint64_t can_exclude, refusal; /* an errno, or 0 */
    uint64_t rate, percent;
    uint64_t data_source, weight;
} rules[FD_LIMIT]; /* by descriptor */

/* The kernel's ring cannot be written, so Attune is given a copy. */
static struct ring {
    struct perf_event_mmap_page *real, *copy;
    struct rule rule;
    size_t period_offset;
} rings[FD_LIMIT];
static size_t ring_count;

static uint64_t started_ns, opened_ns[FD_LIMIT], sample_types[FD_LIMIT];
static char root[PATH_MAX];

__attribute__((constructor)) static void start(void) {
    snprintf(root, sizeof root, "%s", getenv("MOCK_MACHINE") ?: "/nonexistent");
    unsetenv("LD_PRELOAD");
}

static uint64_t now_ns(void) {
    struct timespec now;
    NEXT(clock_gettime)(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static const char *in_root(const char *path) {
    static _Thread_local char own[2 * PATH_MAX];
    snprintf(own, sizeof own, "%s%s", root, path);
    return own;
}

static const char *redirect(const char *path) {
    bool is_system = strncmp(path, "/sys/", 5) == 0 || strncmp(path, "/proc/", 6) == 0;
    return is_system && access(in_root(path), F_OK) == 0 ? in_root(path) : path;
}

DIR *opendir(const char *path) { return NEXT(opendir)(redirect(path)); }

int stat64(const char *path, struct stat64 *out) {
    return fstatat64(AT_FDCWD, redirect(path), out, 0);
}

/* The descriptor of what the file says now. */
static int play(int fd) {
    static _Thread_local char text[1 << 16];
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    if (size <= 0 || text[0] != '~')
        return fd;
    text[size] = '\0';
    NEXT(close)(fd);
    started_ns = started_ns ?: now_ns();
    double seconds = (double)(now_ns() - started_ns) / 1e9;
    fd = memfd_create("played", MFD_CLOEXEC);
    FILE *file = fdopen(dup(fd), "w");
    for (char *rest = text + 1; rest;) {
        fputs(strsep(&rest, "{"), file);
        if (!rest)
            break;
        double start = strtod(rest, &rest), rate = strtod(rest, &rest);
        uint64_t range = strtoull(rest, &rest, 10);
        double step = strtod(rest, &rest), time = (double)(uint64_t)(seconds / step) * step;
        fprintf(file, "%" PRIu64, (uint64_t)(start + rate * time) % range);
        rest++;
    }
    fclose(file);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

int open64(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    const char *own = redirect(path);
    int fd = openat(AT_FDCWD, own, flags, mode);
    return fd >= 0 && own != path ? play(fd) : fd;
}

static bool find_rule(const struct perf_event_attr *attr, uint64_t cpu, struct rule *rule) {
    FILE *file = fopen(in_root("/events"), "re");
    bool is_found = false;
    while (file && !is_found && fread(rule, sizeof *rule, 1, file) == 1)
        is_found = rule->type == attr->type && rule->config == attr->config &&
                   (rule->cpu == UINT64_MAX || rule->cpu == cpu);
    if (file)
        fclose(file);
    return is_found;
}

static int refusal_of(const struct perf_event_attr *attr, const struct rule *rule, long leader_fd) {
    if (rule->refusal)
        return (int)rule->refusal;
    if (!rule->can_exclude && (attr->exclude_kernel || attr->exclude_hv || attr->exclude_idle))
        return EINVAL;
    if (attr->precise_ip > rule->most_precise)
        return EOPNOTSUPP;
    return rule->leader && (leader_fd < 0 || rules[leader_fd].config != rule->leader) ? ENODATA : 0;
}

static long open_event(struct perf_event_attr attr, long pid, long cpu, long leader_fd,
                       long flags) {
    struct rule rule = {0};
    if (attr.type == PERF_TYPE_HARDWARE) {
        attr.config = PERF_COUNT_SW_TASK_CLOCK;
        attr.type = PERF_TYPE_SOFTWARE;
        attr.sample_freq = attr.sample_freq * 7 / 8; /* a counter does not keep step with a timer */
    } else if (attr.type >= FIRST_MOCK_TYPE) {
        errno = find_rule(&attr, cpu, &rule) ? refusal_of(&attr, &rule, leader_fd) : ENOENT;
        if (errno)
            return -1;
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = attr.sample_period ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_DUMMY;
        attr.sample_period = attr.sample_period ? 1 : 0;
        attr.freq = attr.precise_ip = 0;
        attr.exclude_kernel = 1;
        cpu = pid < 0 ? -1 : cpu; /* nothing is opened on other processes */
        pid = pid < 0 ? 0 : pid;
    }
    long fd = NEXT(syscall)(SYS_perf_event_open, &attr, pid, cpu, leader_fd, flags);
    if (fd >= 0 && fd < FD_LIMIT) {
        rules[fd] = rule;
        opened_ns[fd] = now_ns();
        sample_types[fd] = attr.sample_type;
    }
    return fd;
}

static long locate_page(pid_t pid, void *const *pages, int *nodes) {
    unsigned char first;
    struct iovec ours = {&first, 1};
    struct iovec theirs = {(void *)((uintptr_t)*pages & -(uintptr_t)getpagesize()), 1};
    *nodes = process_vm_readv(pid ?: getpid(), &ours, 1, &theirs, 1, 0) == 1 ? first == 1 : -EFAULT;
    return 0;
}

long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_perf_event_open)
        return open_event(*(struct perf_event_attr *)words[0], (int)words[1], (int)words[2],
                          (int)words[3], words[4]);
    if (number == SYS_move_pages && !words[3] && access(in_root("/nodes"), F_OK) == 0)
        return locate_page((pid_t)words[0], (void **)words[2], (int *)words[4]);
    return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

ssize_t read(int fd, void *out, size_t size) {
    if (fd < 0 || fd >= FD_LIMIT || !rules[fd].percent)
        return readv(fd, &(struct iovec){out, size}, 1);
    uint64_t enabled_ns = now_ns() - opened_ns[fd],
             running_ns = enabled_ns * rules[fd].percent / 100;
    uint64_t reading[] = {(uint64_t)((double)rules[fd].rate * (double)running_ns / 1e9), enabled_ns,
                          running_ns};
    size = size < sizeof reading ? size : sizeof reading;
    memcpy(out, reading, size);
    return (ssize_t)size;
}

int close(int fd) {
    if (fd >= 0 && fd < FD_LIMIT)
        rules[fd] = (struct rule){0};
    return NEXT(close)(fd);
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset) {
    void *real = NEXT(mmap64)(address, size, protection, flags, fd, offset);
    if (real == MAP_FAILED || fd < 0 || fd >= FD_LIMIT || !rules[fd].data_source)
        return real;
    void *copy = NEXT(mmap64)(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, real, sizeof(struct perf_event_mmap_page));
    /* After the header, the two addresses, the task, the time, and the id if it is there. */
    rings[ring_count++] =
        (struct ring){real, copy, rules[fd], sample_types[fd] & PERF_SAMPLE_ID ? 48 : 40};
    return copy;
}

int munmap(void *address, size_t size) {
    for (size_t i = 0; i < ring_count; i++) {
        if (rings[i].copy == address) {
            NEXT(munmap)(rings[i].real, size);
            rings[i] = rings[--ring_count];
        }
    }
    return NEXT(munmap)(address, size);
}

static uint64_t *word_at(struct perf_event_mmap_page *ring, uint64_t position) {
    return (uint64_t *)((char *)ring + ring->data_offset + position % ring->data_size);
}

static void copy_records(const struct ring *ring) {
    struct perf_event_mmap_page *copy = ring->copy;
    uint64_t head = __atomic_load_n(&ring->real->data_head, __ATOMIC_ACQUIRE);
    while (copy->data_head < head) {
        struct perf_event_header header;
        memcpy(&header, word_at(ring->real, copy->data_head), sizeof header);
        uint64_t begin = copy->data_head, end = begin + header.size;
        for (; copy->data_head < end; copy->data_head += 8)
            *word_at(copy, copy->data_head) = *word_at(ring->real, copy->data_head);
        if (header.type != PERF_RECORD_SAMPLE)
            continue;
        *word_at(copy, begin + ring->period_offset) = SAMPLE_PERIOD;
        *word_at(copy, end - 16) = ring->rule.weight;
        *word_at(copy, end - 8) = ring->rule.data_source;
    }
    __atomic_store_n(&ring->real->data_tail, copy->data_tail, __ATOMIC_RELEASE);
}

/* Attune reads the clock to know how far to read its rings. */
int clock_gettime(clockid_t clock, struct timespec *out) {
    static __typeof__(clock_gettime) *next;
    next = next ?: NEXT(clock_gettime);
    int status = next(clock, out);
    for (size_t i = 0; i < ring_count; i++)
        copy_records(&rings[i]);
    return status;
}
