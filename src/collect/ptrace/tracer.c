#include "collect/ptrace/tracer.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "collect/helper.h"
#include "collect/ptrace/ambush.h"
#include "collect/ptrace/syscall.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    CAPTURE_COUNT = 64,
    UNBOUNDED_STACK_COPY = 64 << 10, /* of a stack whose top is unknown, such as a fiber's */
    SYSCALL_STOP = SIGTRAP | 0x80,
    FAREWELL_MS = 100,
};

struct tracer {
    pid_t pid;
    int fd;
    struct capture *captures;
    VECTOR(uint32_t) unused;
};

/* A thread that the helper traces. */
struct hold {
    struct capture *capture; /* NULL once it is taken: the thread then finishes its system call */
    struct user_regs_struct cut_call;
    bool is_in_remainder;
};

/* The helper's state, which its signal handler needs. */
static struct {
    int fd;
    struct capture *captures;
    struct map holds; /* by tid */
    sigset_t all_but_child;
    struct python_onlooker *onlooker;
} helper;

static void answer(struct hold *hold, bool is_valid) {
    if (!hold->capture)
        return;
    hold->capture->is_valid = is_valid;
    uint32_t index = MOVE(hold->capture) - helper.captures;
    send(helper.fd, &index, sizeof index, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void end_hold(pid_t tid) {
    AUTO(free) struct hold *hold = map_get_pointer(&helper.holds, tid);
    map_remove(&helper.holds, tid);
    if (hold)
        answer(hold, false);
}

static void copy_stack(struct capture *capture) {
    /* C libraries put a thread's control block right above its stack. */
    uint64_t pointer = capture->registers.rsp;
    uint64_t size = capture->stat.stack_start - pointer;
    if (size > TRACER_STACK_LIMIT && capture->tid != capture->pid)
        size = capture->registers.fs_base - pointer;
    size = size > 16ULL * TRACER_STACK_LIMIT ? UNBOUNDED_STACK_COPY : size + sizeof(uint64_t);
    size = MIN(size, TRACER_STACK_LIMIT);
    capture->stack_size = procfs_read_memory(capture->tid, pointer, capture->stack, size);
}

/* These return whether the thread is still needed. `is_ours` unless a signal stopped it. */
static bool take_capture(pid_t tid, struct hold *hold, bool is_ours) {
    struct user_regs_struct registers, remainder;
    if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0)
        return false;
    struct capture *capture = hold->capture;
    capture->clock_ns = clock_now_ns();
    capture->registers = registers;
    if (syscall_restart(&registers))
        ptrace(PTRACE_SETREGS, tid, 0, &registers);
    capture->stack_size = 0;
    bool is_valid = !(capture->may_have_slept && syscall_is_ending(&registers));
    if (is_valid && capture->with_stack)
        copy_stack(capture);
    if (is_valid && capture->python.layout)
        python_look(helper.onlooker, &capture->python,
                    (struct still_thread){tid, registers.rsp, registers.fs_base},
                    &capture->sighting);
    hold->cut_call = registers;
    bool goes_on = is_ours && syscall_remainder(tid, &registers, &remainder) &&
                   ptrace(PTRACE_SETREGS, tid, 0, &remainder) == 0;
    capture->stop_count = goes_on ? 3 : 1; /* with the call's entry and exit */
    answer(hold, is_valid);
    return goes_on;
}

static bool finish_call(pid_t tid, struct hold *hold, int stop) {
    if (stop == SYSCALL_STOP && !hold->is_in_remainder)
        return hold->is_in_remainder = true;
    struct user_regs_struct registers;
    if (hold->is_in_remainder && ptrace(PTRACE_GETREGS, tid, 0, &registers) == 0)
        hold->cut_call.rax += MAX((int64_t)registers.rax, 0);
    ptrace(PTRACE_SETREGS, tid, 0, &hold->cut_call);
    return false;
}

static void handle_stop(pid_t tid, int status) {
    int stop = WSTOPSIG(status);
    bool is_event = status >> 16 == PTRACE_EVENT_STOP;
    struct hold *hold = map_get_pointer(&helper.holds, tid);
    if (hold && (hold->capture ? take_capture(tid, hold, is_event && stop == SIGTRAP)
                               : finish_call(tid, hold, stop))) {
        ptrace(PTRACE_SYSCALL, tid, 0, 0);
        return;
    }
    /* A signal goes on its way, and a thread of a stopped job stops again by itself. */
    ptrace(PTRACE_DETACH, tid, 0, (long)(is_event || stop == SYSCALL_STOP ? 0 : stop));
    end_hold(tid);
}

/* SIGCHLD is let in only while the helper waits, and while it seizes a thread: that blocks during
 * an exec, which in turn waits for us to reap the threads that it ended. */
static void handle_children(int number) {
    (void)number;
    int errno_value = errno, status;
    pid_t tid;
    while ((tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0) {
        if (WIFSTOPPED(status))
            handle_stop(tid, status);
        else
            end_hold(tid);
    }
    errno = errno_value;
}

static bool is_runnable(struct capture *capture) {
    return procfs_read_stat(capture->pid, capture->tid, &capture->stat) &&
           capture->stat.state == 'R';
}

static bool is_ready(struct capture *capture) {
    if (map_get(&helper.holds, capture->tid) || !is_runnable(capture))
        return false;
    if (!capture->is_busy)
        return true;
    capture->has_escaped =
        !ambush_thread(capture->pid, capture->tid, capture->stat.cpu, &helper.all_but_child);
    return !capture->has_escaped && is_runnable(capture);
}

static void begin_capture(struct capture *capture) {
    pid_t pid = capture->pid, tid = capture->tid;
    capture->stop_count = 0;
    capture->has_escaped = false;
    if (!is_ready(capture)) {
        answer(&(struct hold){capture}, false);
        return;
    }
    struct hold *hold = NEW(struct hold);
    hold->capture = capture;
    map_put_pointer(&helper.holds, tid, hold);
    sigset_t all;
    sigprocmask(SIG_SETMASK, &helper.all_but_child, &all);
    bool is_seized = ptrace(PTRACE_SEIZE, tid, 0, (long)PTRACE_O_TRACESYSGOOD) == 0;
    bool is_stopping = is_seized && ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0;
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* A thread other than the first that called exec meanwhile has the process's id now. */
    if (is_seized && !is_stopping && !map_get(&helper.holds, pid))
        ptrace(PTRACE_INTERRUPT, pid, 0, 0);
    if (!is_stopping)
        end_hold(tid);
    /* It stops once we leave it the CPU, and should not then wait while we move to another. */
    if (map_get(&helper.holds, tid) && capture->is_busy)
        ppoll(NULL, 0, &(struct timespec){.tv_nsec = NS_PER_MS}, &helper.all_but_child);
}

static bool has_tracees(void) {
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static _Noreturn void become_helper(const struct tracer *tracer) {
    helper.fd = tracer->fd;
    helper.captures = tracer->captures;
    helper.onlooker = python_onlooker_new();
    helper_close_all_but(helper.fd);
    ambush_prepare();
    sigfillset(&helper.all_but_child);
    sigdelset(&helper.all_but_child, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = handle_children}, NULL);
    for (uint32_t index;;) {
        if (ppoll(&(struct pollfd){helper.fd, POLLIN}, 1, NULL, &helper.all_but_child) < 0)
            continue;
        if (read(helper.fd, &index, sizeof index) != sizeof index)
            break;
        begin_capture(&helper.captures[index]);
    }
    while (has_tracees())
        sigsuspend(&helper.all_but_child);
    _exit(0);
}

struct error *tracer_new(struct tracer **out) {
    AUTO(tracer) struct tracer *tracer = NEW(struct tracer);
    tracer->fd = -1;
    tracer->captures = mmap(NULL, CAPTURE_COUNT * sizeof(struct capture), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (tracer->captures == MAP_FAILED ||
        (tracer->pid = helper_fork("thread-stopper", &tracer->fd)) < 0)
        return error_hint(error_from_errno("cannot start a process to trace the target"),
                          "check the limits on processes and memory, with `ulimit -a`");
    if (tracer->pid == 0)
        become_helper(tracer);
    for (uint32_t index = CAPTURE_COUNT; index-- > 0;)
        vector_push(&tracer->unused, index);
    *out = MOVE(tracer);
    return NULL;
}

void tracer_free(struct tracer *tracer) {
    /* It stays behind only for a thread that is blocked in the rest of a call. */
    if (tracer->pid > 0 && shutdown(tracer->fd, SHUT_WR) == 0 &&
        poll(&(struct pollfd){tracer->fd, POLLRDHUP}, 1, FAREWELL_MS) > 0)
        waitpid(tracer->pid, NULL, 0);
    auto_fd(&tracer->fd);
    if (tracer->captures != MAP_FAILED)
        munmap(tracer->captures, CAPTURE_COUNT * sizeof(struct capture));
    vector_deinit(&tracer->unused);
    free(tracer);
}

struct capture *tracer_reserve(struct tracer *tracer) {
    return tracer->unused.count > 0
               ? &tracer->captures[tracer->unused.items[--tracer->unused.count]]
               : NULL;
}

void tracer_submit(struct tracer *tracer, struct capture *capture) {
    uint32_t index = capture - tracer->captures;
    send(tracer->fd, &index, sizeof index, MSG_NOSIGNAL | MSG_DONTWAIT);
}

struct capture *tracer_take(struct tracer *tracer) {
    uint32_t index;
    if (recv(tracer->fd, &index, sizeof index, MSG_DONTWAIT) != sizeof index)
        return NULL;
    vector_push(&tracer->unused, index);
    return &tracer->captures[index];
}

int tracer_probe(pid_t pid) {
    /* The kernel lets go of what a process traces when that ends, and does not wake it. */
    pid_t prober = fork();
    if (prober == 0)
        _exit(ptrace(PTRACE_SEIZE, pid, 0, 0) == 0 ? 0 : errno);
    int status;
    if (prober < 0 || waitpid(prober, &status, 0) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}
