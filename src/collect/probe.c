#include "collect/probe.h"

#include "base/clock.h"
#include "base/file.h"
#include "collect/agent/library.h"
#include "collect/machine.h"
#include "collect/perf/budget.h"
#include "collect/perf/events.h"
#include "collect/perf/refusal.h"
#include "collect/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum { WORK_BETWEEN_LOOKS = 1 << 15, RING_FOR_FULL_STACKS = 512 << 10 };
#define TIMER_TRIAL_NS (100 * NS_PER_MS)

PRINTF_LIKE(2) static struct error *lack(const char *step, const char *format, ...) {
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return error_hint(error_new(ERROR_FAILED, "%s", reason), "%s", step);
}

/* It is never enabled, so it records nothing. */
static struct perf_event_attr clock_attr(void) {
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = NS_PER_MS,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}

/* 0 or an errno. */
static int try_event(struct perf_event_attr attr, pid_t pid, int cpu) {
    AUTO(fd) int fd = perf_open_event(&attr, pid, cpu);
    return fd < 0 ? errno : 0;
}

struct error *probe_perf_events(void) {
    int errno_value = try_event(clock_attr(), 0, -1);
    return errno_value ? perf_explain_refusal(errno_value) : NULL;
}

static struct error *explain_paranoia(int errno_value, long needed) {
    long paranoia = file_read_number("/proc/sys/kernel/perf_event_paranoid", needed);
    if (paranoia <= needed)
        return perf_explain_refusal(errno_value);
    return error_hint(error_new(ERROR_FAILED, "kernel.perf_event_paranoid is %ld", paranoia),
                      "run `sudo sysctl kernel.perf_event_paranoid=%ld`, or run Attune under sudo",
                      needed);
}

static bool kernel_shows_addresses(void) {
    AUTO(stream) FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024];
    while (file && fgets(line, sizeof line, file))
        if (strstr(line, " T ") || strstr(line, " t "))
            return strtoull(line, NULL, 16) != 0;
    return false;
}

struct error *probe_switch_stacks(void) {
    struct perf_event_attr attr = clock_attr();
    attr.exclude_kernel = 0;
    int errno_value = try_event(attr, 0, -1);
    return errno_value ? explain_paranoia(errno_value, 1) : NULL;
}

struct error *probe_wakes(void) {
    TRY(probe_switch_stacks());
    struct wake_format format;
    if (!wake_format_find(&format))
        return lack("run Attune as root, after `mount -t tracefs nodev /sys/kernel/tracing`",
                    "tracefs is not mounted or not readable, so only hooked waits have a blocker");
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_TRACEPOINT,
                                   .config = format.tracepoint,
                                   .sample_type = PERF_SAMPLE_RAW,
                                   .disabled = 1};
    int errno_value = try_event(attr, 0, -1);
    return errno_value ? explain_paranoia(errno_value, -1) : NULL;
}

struct error *probe_kernel_frames(void) {
    TRY(probe_switch_stacks());
    if (!kernel_shows_addresses())
        return lack("run `sudo sysctl kernel.kptr_restrict=0`, or give a container `--cap-add "
                    "SYSLOG`",
                    "they are sampled, but /proc/kallsyms does not give their names");
    return NULL;
}

struct error *probe_hardware_counters(void) {
    if (perf_cycles_are_counted())
        return NULL;
    return lack("hotspots does not need them; in a VM, turn on the virtual PMU (QEMU: `-cpu "
                "host`), or choose an instance type that has one",
                "the machine counts no cycles");
}

struct error *probe_system_wide(void) {
    int errno_value = try_event(clock_attr(), -1, sched_getcpu());
    return errno_value ? explain_paranoia(errno_value, 0) : NULL;
}

struct error *probe_whole_stacks(void) {
    struct perf_event_attr attr = clock_attr();
    attr.remove_on_exec = 1;
    if (try_event(attr, 0, -1))
        return lack("use Linux 5.13 or later", "samples see 64 KB of stack");
    return library_probe_places();
}

static bool has_ticked(const sigset_t *set) {
    return sigtimedwait(set, NULL, &(struct timespec){0}) > 0;
}

struct error *probe_cpu_timers(double *rate_hz) {
    TRY(library_probe_places());
    sigset_t set, old;
    sigemptyset(&set);
    sigaddset(&set, SIGPROF);
    timer_t timer;
    if (timer_create(CLOCK_THREAD_CPUTIME_ID,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF},
                     &timer) != 0)
        return error_hint(error_from_errno("cannot create one"), "raise `ulimit -i`");
    sigprocmask(SIG_BLOCK, &set, &old);
    timer_settime(timer, 0, &(struct itimerspec){{0, NS_PER_MS}, {0, NS_PER_MS}}, NULL);
    uint64_t begin_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), ran_ns = 0;
    unsigned ticks = 0;
    for (volatile unsigned work = 1; ran_ns < TIMER_TRIAL_NS; work++) {
        if (work % WORK_BETWEEN_LOOKS != 0)
            continue;
        ticks += has_ticked(&set);
        ran_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - begin_ns;
    }
    timer_delete(timer);
    ticks += has_ticked(&set);
    sigprocmask(SIG_SETMASK, &old, NULL);
    *rate_hz = (double)ticks * NS_PER_S / (double)ran_ns;
    return ticks > 0 ? NULL
                     : lack("run on a Linux kernel, not an emulation of one", "they never fire");
}

/* A process that does nothing until `*fd` is closed. */
static pid_t start_idler(int *fd) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    close(ends[pid == 0]);
    if (pid == 0)
        _exit(read(ends[0], &(char){0}, 1) != 0);
    *fd = ends[1];
    return pid;
}

/* Tries from a sibling, since the kernel may allow a parent more. Gives 0 or an errno. */
static struct error *try_on_stranger(int (*attempt)(pid_t pid), int *errno_value) {
    int fd = -1, status = 0;
    pid_t idler = start_idler(&fd), sibling = idler > 0 ? fork() : -1;
    if (sibling == 0)
        _exit(attempt(idler));
    struct error *error = sibling < 0 ? error_from_errno("cannot start a process to try") : NULL;
    if (sibling > 0)
        waitpid(sibling, &status, 0);
    auto_fd(&fd);
    if (idler > 0)
        waitpid(idler, NULL, 0);
    *errno_value = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM; /* a filter killed it */
    return error;
}

static int open_event_on(pid_t pid) { return try_event(clock_attr(), pid, -1); }

struct error *probe_perf_attach(void) {
    int errno_value;
    TRY(try_on_stranger(open_event_on, &errno_value));
    return errno_value ? perf_explain_refusal(errno_value) : NULL;
}

static int seize(pid_t pid) { return ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0 ? 0 : errno; }

struct error *probe_ptrace_attach(void) {
    int errno_value;
    TRY(try_on_stranger(seize, &errno_value));
    if (!errno_value)
        return NULL;
    long scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    if (scope == 0)
        return lack("start the container with `--cap-add SYS_PTRACE`",
                    "a seccomp filter or a security policy forbids ptrace");
    return lack(scope < 3 ? "run `sudo sysctl kernel.yama.ptrace_scope=0`, or give a container "
                            "`--cap-add SYS_PTRACE`"
                          : "take that setting out of /etc/sysctl.d, and restart the machine",
                "kernel.yama.ptrace_scope is %ld", scope);
}

struct error *probe_glimpses(void) {
    int fd = -1, call_fd = -1, schedule_fd = -1;
    pid_t idler = start_idler(&fd);
    if (idler < 0)
        return error_from_errno("cannot start a process to try");
    char text[256];
    bool works = procfs_read_schedule(idler, idler, &schedule_fd, &(struct procfs_schedule){0}) &&
                 procfs_read_again(idler, idler, "syscall", &call_fd, text, sizeof text);
    auto_fd(&schedule_fd);
    auto_fd(&call_fd);
    close(fd);
    waitpid(idler, NULL, 0);
    return works ? NULL
                 : lack("run Attune under sudo, or give a container `--cap-add SYS_PTRACE`",
                        "/proc does not show where a thread is blocked");
}

static bool can_map_rings(size_t count, size_t ring_bytes) {
    if (count == 0)
        return true;
    struct perf_event_attr attr = clock_attr();
    size_t size = ring_bytes + getpagesize();
    int fd = perf_open_event(&attr, 0, -1);
    void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    auto_fd(&fd);
    if (ring == MAP_FAILED)
        return false;
    bool fits = can_map_rings(count - 1, ring_bytes);
    munmap(ring, size);
    return fits;
}

struct error *probe_locked_memory(size_t *ring_bytes) {
    AUTO(vector) cpu_list cpus = machine_cpus();
    AUTO(ring_budget) struct ring_budget budget = ring_budget_make(cpus.count, 1);
    size_t size = budget.ring_size;
    while (size >= (size_t)getpagesize() && !can_map_rings(cpus.count, size))
        size /= 2;
    *ring_bytes = size;
    if (size >= RING_FOR_FULL_STACKS)
        return NULL;
    return lack("end your other profilers, or raise `ulimit -l` (Docker: `--ulimit memlock=-1`) "
                "or the container's memory limit",
                "under %d KB for each CPU, so samples see less stack", RING_FOR_FULL_STACKS >> 10);
}
