#include "collect/target.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "collect/ranks/rank.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

/* Tools such as timeout send one request as two signals. */
#define SAME_REQUEST_NS (50 * NS_PER_MS)
#define WITNESS_PATIENCE_NS (10 * NS_PER_MS)
/* Before Linux 5.3, only a parent can wait for a process to end. */
enum { LIFE_CHECK_INTERVAL_US = 10000 };

struct launch_failure {
    int errno_value;
    int is_from_chdir;
};

static bool asks_to_stop(int number) {
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

/* As a container's first process we get signals that are meant for the target, inherit all orphans,
 * and take every process with us when we exit. */
bool target_dies_with_us(void) { return getpid() == 1; }

/* For when others take us for the target, as a container's runtime or a rank's launcher does. */
static void add_signals_for_proxy(sigset_t *set) {
    static const int numbers[] = {SIGALRM, SIGWINCH, SIGCONT, SIGURG, SIGPWR, SIGABRT, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(set, numbers[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(set, number);
}

static sigset_t watched_signals(void) {
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    if (target_dies_with_us() || rank_of_self(&(struct rank){0}))
        add_signals_for_proxy(&set);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
        sigdelset(&set, SIGHUP); /* under nohup */
    return set;
}

/* Takes variables, each a message of NAME=VALUE, until an empty one opens the gate. */
static bool wait_at_gate(int gate_fd) {
    for (ssize_t size; (size = recv(gate_fd, NULL, 0, MSG_PEEK | MSG_TRUNC)) > 0;) {
        char *variable = memory_alloc(size, 1);
        if (recv(gate_fd, variable, size, 0) != size || !*variable)
            return size == 1;
        putenv(variable);
    }
    return false;
}

static _Noreturn void become_target(int gate_fd, char *const *argv, const char *directory) {
    if (wait_at_gate(gate_fd)) {
        struct launch_failure failure = {.is_from_chdir = directory && chdir(directory) != 0};
        if (!failure.is_from_chdir)
            execvp(argv[0], argv);
        failure.errno_value = errno;
        send(gate_fd, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(127);
}

/* A signal does not say whether it was sent to us or to our whole process group, which the target
 * shares. The witness is another member of the group: asked about a signal, it says whether it
 * got that one too. It ends when its socket closes. */
static _Noreturn void become_witness(int fd) {
    prctl(PR_SET_NAME, "signal-witness");
    for (int number; read(fd, &number, sizeof number) == sizeof number;) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, number);
        bool got_it = sigtimedwait(&set, NULL, &(struct timespec){0, WITNESS_PATIENCE_NS}) > 0;
        send(fd, &got_it, sizeof got_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

/* Like fork, and gives each side its end of a socket to the other. */
static pid_t fork_connected(int *fd) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t pid = fork();
    close(ends[pid == 0]);
    *fd = ends[pid != 0];
    return pid;
}

struct error *target_prepare(struct target *target, char *const *argv,
                             const char *working_directory) {
    *target = (struct target){.program = argv[0],
                              .directory = working_directory,
                              .signal_fd = -1,
                              .gate_fd = -1,
                              .witness_fd = -1};
    sigset_t watched = watched_signals();
    sigprocmask(SIG_BLOCK, &watched, &target->old_mask);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL); /* ignoring it would discard the status */
    target->pid = fork_connected(&target->gate_fd);
    if (target->pid == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &target->old_mask, NULL);
        become_target(target->gate_fd, argv, working_directory);
    }
    if (target->pid > 0 && (target->witness_pid = fork_connected(&target->witness_fd)) == 0) {
        close(target->gate_fd);
        become_witness(target->witness_fd);
    }
    if (target->witness_pid > 0)
        target->signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    if (target->signal_fd < 0)
        return error_hint(error_from_errno("cannot start a process for %s", argv[0]),
                          "check the limits on processes and open files, with `ulimit -a`");
    return NULL;
}

struct error *target_attach(struct target *target, pid_t pid) {
    *target = (struct target){.kind = pid ? TARGET_ATTACHED : TARGET_NONE,
                              .pid = pid,
                              .program = "",
                              .gate_fd = -1,
                              .witness_fd = -1};
    sigset_t watched = watched_signals();
    sigaddset(&watched, SIGALRM);
    sigprocmask(SIG_BLOCK, &watched, &target->old_mask);
    target->signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    if (target->signal_fd < 0)
        return error_from_errno("cannot watch for signals");
    struct timeval interval = {.tv_usec = pid ? LIFE_CHECK_INTERVAL_US : 0};
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
    return NULL;
}

void target_set_variable(struct target *target, const char *name, const char *value) {
    AUTO(free) char *variable = string_format("%s=%s", name, value);
    send(target->gate_fd, variable, strlen(variable) + 1, MSG_NOSIGNAL);
}

void target_preload(struct target *target, const char *path, bool goes_first) {
    const char *others = target->preloaded ?: getenv("LD_PRELOAD") ?: "";
    if (strstr(others, basename(path)))
        return;
    char *list = string_format("%s%s%s", goes_first ? path : others, *others ? ":" : "",
                               goes_first ? others : path);
    target_set_variable(target, "LD_PRELOAD", list);
    free(target->preloaded);
    target->preloaded = list;
}

static char *seen_from(const char *directory, const char *path) {
    return path[0] == '/' || !directory ? string_copy(path)
                                        : string_format("%s/%s", directory, path);
}

char *target_find_program(const char *program, const char *directory) {
    if (strchr(program, '/'))
        return seen_from(directory, program);
    AUTO(free) char *folders = string_copy(getenv("PATH") ?: "/bin:/usr/bin");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO(free) char *name = string_format("%s/%s", *folder ? folder : ".", program);
        AUTO(free) char *path = seen_from(directory, name);
        if (access(path, F_OK) == 0)
            return MOVE(path);
    }
    return NULL;
}

static struct error *explain_failure(const struct target *target, struct launch_failure failure) {
    const char *program = target->program;
    errno = failure.errno_value;
    if (failure.is_from_chdir)
        return error_hint(error_from_errno("cannot enter %s", target->directory),
                          "give -app-working-dir a directory that exists");
    /* execvp also fails with EACCES if it merely may not search some folder of PATH. */
    AUTO(free) char *found = target_find_program(program, target->directory);
    errno = found ? failure.errno_value : ENOENT;
    struct error *error = error_from_errno("cannot run %s", program);
    if (error->errno_value != ENOENT && error->errno_value != ENOTDIR) {
        error->kind = ERROR_TARGET_UNRUNNABLE;
        return error_hint(error, "check that it is a program, and executable: `ls -l %s`", program);
    }
    error->kind = ERROR_TARGET_MISSING;
    AUTO(free) char *path = seen_from(target->directory, program);
    if (access(path, F_OK) != 0)
        return error_hint(error, strchr(program, '/') ? "check the path, or build it first"
                                                      : "it is not in PATH; give its path");
    return strchr(program, '/')
               ? error_hint(error,
                            "it exists, but the interpreter or loader that it names does not")
               : error_hint(error, "it is not in PATH; for the one here, write ./%s", program);
}

/* False if the traced target ended instead, which is left for others to reap. */
static bool wait_for_exec(pid_t pid) {
    siginfo_t info;
    while (TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WSTOPPED | WNOWAIT)) == 0 &&
           info.si_code == CLD_TRAPPED) {
        int event = info.si_status >> 8;
        if (event == PTRACE_EVENT_EXEC)
            return true;
        ptrace(PTRACE_CONT, pid, 0, event ? 0 : info.si_status);
    }
    return false;
}

struct error *target_release(struct target *target) {
    if (target->kind != TARGET_LAUNCHED)
        return NULL;
    AUTO(fd) int gate_fd = MOVE_FD(target->gate_fd);
    bool is_traced =
        target->on_exec_stop && ptrace(PTRACE_SEIZE, target->pid, 0, PTRACE_O_TRACEEXEC) == 0;
    send(gate_fd, "", 1, MSG_NOSIGNAL);
    if (is_traced && wait_for_exec(target->pid)) {
        target->on_exec_stop(target->context, target->pid);
        ptrace(PTRACE_DETACH, target->pid, 0, 0);
    }
    struct launch_failure failure;
    if (TEMP_FAILURE_RETRY(read(gate_fd, &failure, sizeof failure)) != sizeof failure)
        return NULL; /* exec closed the other end */
    waitpid(target->pid, NULL, 0);
    return explain_failure(target, failure);
}

static bool reached_target_too(const struct target *target, int number) {
    bool reached_group = false;
    return send(target->witness_fd, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           read(target->witness_fd, &reached_group, sizeof reached_group) > 0 && reached_group &&
           getpgid(target->pid) == getpgrp();
}

static void pass_signal_on(struct target *target, const struct signalfd_siginfo *info) {
    int number = info->ssi_signo;
    /* One that the target itself sent us was meant for its parent. */
    if (!reached_target_too(target, number) && (pid_t)info->ssi_pid != target->pid)
        kill(target->pid, number);
    if (!asks_to_stop(number) || (pid_t)info->ssi_pid == target->pid)
        return;
    if (!target->first_stop_request_ns)
        target->first_stop_request_ns = clock_now_ns();
    else if (clock_now_ns() - target->first_stop_request_ns > SAME_REQUEST_NS)
        target->is_abandoned = !target_dies_with_us();
}

static uint64_t timeval_ns(struct timeval time) {
    return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

static void handle_own_signal(struct target *target, int number) {
    if (asks_to_stop(number)) {
        target->first_stop_request_ns = clock_now_ns();
        target->is_abandoned = true;
    } else if (number == SIGALRM && target->pid && !procfs_is_alive(target->pid)) {
        target->has_ended = true;
        target->end.reason = END_UNKNOWN;
    }
}

/* A child that is ours to reap; 0 if there is none. */
static pid_t find_ended(const struct target *target) {
    siginfo_t info = {0};
    waitid(target_dies_with_us() ? P_ALL : P_PID, target->pid, &info, WEXITED | WNOHANG | WNOWAIT);
    return info.si_pid;
}

static void reap(struct target *target) {
    int status;
    struct rusage usage;
    for (pid_t pid; (pid = find_ended(target)) > 0;) {
        if (pid == target->pid && target->before_reaping)
            target->before_reaping(target->reaping_context);
        if (wait4(pid, &status, WNOHANG, &usage) <= 0)
            return;
        if (pid == target->witness_pid)
            target->witness_pid = 0;
        if (pid != target->pid)
            continue;
        target->cpu_time_ns = timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
        target->kernel_time_ns = timeval_ns(usage.ru_stime);
        target->fault_count = usage.ru_minflt + usage.ru_majflt;
        target->has_ended = true;
        target->end.reason = WIFSIGNALED(status) ? END_TARGET_KILLED : END_TARGET_EXITED;
        target->end.status = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    }
}

void target_handle_signals(struct target *target) {
    for (struct signalfd_siginfo info; read(target->signal_fd, &info, sizeof info) > 0;) {
        if (target->has_ended)
            continue;
        if (target->kind != TARGET_LAUNCHED) {
            handle_own_signal(target, (int)info.ssi_signo);
        } else if (info.ssi_signo != SIGCHLD) {
            pass_signal_on(target, &info);
        } else {
            reap(target);
        }
    }
}

void target_wait(struct target *target) {
    while (!target->has_ended && !target->is_abandoned) {
        poll(&(struct pollfd){target->signal_fd, POLLIN}, 1, -1);
        target_handle_signals(target);
    }
}

struct error *target_replace_us(char *const *argv, const char *working_directory) {
    struct target target = {.program = argv[0], .directory = working_directory};
    if (working_directory && chdir(working_directory) != 0)
        return explain_failure(&target, (struct launch_failure){errno, .is_from_chdir = true});
    target.directory = NULL;
    execvp(argv[0], argv);
    return explain_failure(&target, (struct launch_failure){errno});
}

void target_deinit(struct target *target) {
    free(MOVE(target->preloaded));
    if (!target->program)
        return;
    if (target->gate_fd >= 0) { /* it was never released, and ends on seeing the gate close */
        close(target->gate_fd);
        if (target->pid > 0)
            waitpid(target->pid, NULL, 0);
    }
    auto_fd(&target->witness_fd);
    if (target->witness_pid > 0) {
        kill(target->witness_pid, SIGKILL); /* it may be stopped */
        waitpid(target->witness_pid, NULL, 0);
    }
    if (target->kind != TARGET_LAUNCHED)
        setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (target->has_ended || target->kind != TARGET_LAUNCHED)
        target_handle_signals(target); /* a late copy of a signal must not end us */
    auto_fd(&target->signal_fd);
    sigprocmask(SIG_SETMASK, &target->old_mask, NULL);
    *target = (struct target){0};
}
