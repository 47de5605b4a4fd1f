/* awkward HABIT [deep]: does something that in-process samplers are known to break. It spends time
 * in `work` meanwhile, and prints what it saw, which must be the same with and without a profiler.
 * With `deep`, it works under more stack than the kernel copies. */
#define _GNU_SOURCE
#include "truth.h"

#include <aio.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

static const double work_s = 0.3;

static size_t ballast_size = 1;

VISIBLE void work(double duration_s) {
    char *ballast = alloca(ballast_size);
    for (size_t i = 0; i < ballast_size; i += 4096)
        ((volatile char *)ballast)[i] = 1;
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + duration_s;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        BURN(20000);
}

static void *work_in_thread(void *unused) {
    work(work_s);
    return unused;
}

static void *sleep_for_ever(void *unused) {
    while (pause() != 0)
        puts("woken");
    return unused;
}

static void run_thread(void *(*routine)(void *), const pthread_attr_t *attributes) {
    pthread_t thread;
    if (pthread_create(&thread, attributes, routine, NULL) == 0)
        pthread_join(thread, NULL);
}

static volatile sig_atomic_t own_ticks;
static void count_tick(int number) { own_ticks += number == SIGPROF; }

static void own_sigprof(void) {
    signal(SIGPROF, count_tick);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    work(work_s);
    printf("its own timer ticked as often as it should: %d\n", own_ticks >= 5 && own_ticks <= 30);
}

static void blocked_signals(void) {
    sigset_t all, pending;
    sigfillset(&all);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    run_thread(work_in_thread, NULL);
    sigpending(&pending);
    printf("nothing is pending: %d\n", sigisemptyset(&pending));
}

static void blocked_without_libc(void) {
    uint64_t all = UINT64_MAX, before;
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){200, 200});
    work(work_s / 10);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    work(work_s);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    work(work_s);
    puts("alive");
}

static void work_in_handler(int number) { work(number > 0 ? work_s : 0); }

static void small_signal_stack(void) {
    stack_t before, after, stack = {.ss_size = getauxval(AT_MINSIGSTKSZ) + 2048};
    stack.ss_sp = malloc(stack.ss_size);
    work(0); /* so that the loader, which needs much stack, has bound what it calls */
    sigaltstack(&stack, &before);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = work_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &after);
    printf("%d %d %d\n", before.ss_flags, after.ss_sp == stack.ss_sp,
           after.ss_size == stack.ss_size);
    free(stack.ss_sp);
}

static void *work_at_end_of_stack(void *unused) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    work(0);
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &lowest, &size);
    volatile char *filler = alloca((char *)&size - (char *)lowest - 768);
    *filler = 0;
    work(work_s);
    return unused;
}

static void tiny_thread_stack(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    run_thread(work_at_end_of_stack, &attributes);
}

static void closed_descriptors(void) {
    printf("first free descriptor: %d\n", dup(0));
    closefrom(3);
    run_thread(work_in_thread, NULL);
    printf("and now: %d\n", dup(0));
}

static void waits_without_retry(void) {
    int poller = epoll_create1(0), interruptions = 0;
    for (int round = 0; round < 1000; round++) {
        struct epoll_event event;
        work(work_s / 1000);
        int result = round % 20 == 0   ? poll(NULL, 0, 1)
                     : round % 20 == 1 ? epoll_wait(poller, &event, 1, 1)
                                       : nanosleep(&(struct timespec){0, 1000}, NULL);
        interruptions += result < 0 && errno == EINTR;
    }
    printf("interruptions: %d\n", interruptions);
}

static void idle_threads(void) {
    pthread_t thread;
    for (int i = 0; i < 200; i++)
        pthread_create(&thread, NULL, sleep_for_ever, NULL);
    work(work_s);
}

static void *wait_to_be_cancelled(void *unused) {
    for (;;)
        pause();
    return unused;
}

/* glibc does these with signals of its own. */
static void setuid_and_cancel(void) {
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, wait_to_be_cancelled, NULL);
    printf("setuid: %d\n", setuid(getuid()));
    pthread_cancel(thread);
    pthread_join(thread, &result);
    printf("cancelled: %d\n", result == PTHREAD_CANCELED);
    work(work_s);
}

static int work_in_c11_thread(void *unused) { return work_in_thread(unused) ? 0 : -5; }

static void c11_thread(void) {
    thrd_t thread;
    int result = 0;
    thrd_create(&thread, work_in_c11_thread, NULL);
    thrd_join(thread, &result);
    printf("result: %d\n", result);
}

static void *fork_worker(void *unused) {
    int status = 0;
    if (fork() == 0) {
        work(work_s / 2);
        if (vfork() == 0)
            _exit(0);
        work(work_s / 2);
        _exit(3);
    }
    wait(&status);
    printf("status: %d\n", status);
    return unused;
}

static void forked_worker(void) { run_thread(fork_worker, NULL); }

static ucontext_t fiber, scheduler;

static void run_fiber(void) {
    for (;;) {
        work(work_s / 2);
        swapcontext(&fiber, &scheduler);
    }
}

static void *resume_fiber(void *unused) {
    swapcontext(&scheduler, &fiber);
    return unused;
}

static void wandering_fiber(void) {
    static char stack[1 << 14];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, run_fiber, 0);
    resume_fiber(NULL);
    run_thread(resume_fiber, NULL);
}

static void cleared_environment(void) {
    execle("/proc/self/exe", "awkward", "idle_threads", NULL, (char *[]){NULL});
}

static void *work_briefly(void *unused) {
    work(work_s / 6);
    return unused;
}

static void threads_in_turn(void) {
    for (int i = 0; i < 8; i++)
        run_thread(work_briefly, NULL);
}

static void ignore_expiry(union sigval unused) { (void)unused; }

/* These two have glibc make the first thread by itself. */
static void timer_thread(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = ignore_expiry};
    printf("created: %d\n", timer_create(CLOCK_MONOTONIC, &event, &timer));
    printf("setuid: %d\n", setuid(getuid()));
    work(work_s);
    printf("deleted: %d\n", timer_delete(timer));
}

static void asynchronous_io(void) {
    static struct aiocb request = {.aio_fildes = STDOUT_FILENO, .aio_buf = "io\n", .aio_nbytes = 3};
    aio_write(&request);
    aio_suspend((const struct aiocb *[]){&request}, 1, NULL);
    work(work_s);
}

static void limited_address_space(void) {
    setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, 64 << 20});
    void *memory = mmap(NULL, 32 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("half of it is free: %d\n", memory != MAP_FAILED);
    work(work_s);
}

static void *outlive_main(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    usleep(50000); /* until the kernel has ended it too */
    run_thread(work_in_thread, NULL);
    return NULL;
}

static void main_ends_first(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, (void *)pthread_self());
    pthread_exit(NULL);
}

static void *work_and_exec(void *unused) {
    work(work_s);
    execl("/proc/self/exe", "awkward", "idle_threads", NULL);
    return unused;
}

static void exec_in_thread(void) { run_thread(work_and_exec, NULL); }

/* From here on, any call that the program does not need kills it. */
static void sandbox(bool uses_prctl) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    work(work_s);
    printf("no new privileges: %d\n", prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    printf("filter: %ld\n", uses_prctl
                                ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)
                                : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program));
    work(work_s / 4);
}

static void sandbox_by_prctl(void) { sandbox(true); }
static void sandbox_by_seccomp(void) { sandbox(false); }

#define HABIT(name)                                                                                \
    { #name, name }

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {
        HABIT(own_sigprof),        HABIT(blocked_signals),      HABIT(small_signal_stack),
        HABIT(tiny_thread_stack),  HABIT(closed_descriptors),   HABIT(waits_without_retry),
        HABIT(idle_threads),       HABIT(setuid_and_cancel),    HABIT(c11_thread),
        HABIT(forked_worker),      HABIT(wandering_fiber),      HABIT(cleared_environment),
        HABIT(timer_thread),       HABIT(asynchronous_io),      HABIT(limited_address_space),
        HABIT(main_ends_first),    HABIT(exec_in_thread),       HABIT(sandbox_by_prctl),
        HABIT(sandbox_by_seccomp), HABIT(blocked_without_libc), HABIT(threads_in_turn),
    };
    if (argc > 2)
        ballast_size = 100 << 10;
    for (size_t i = 0; argc > 1 && i < sizeof habits / sizeof *habits; i++) {
        if (strcmp(argv[1], habits[i].name) == 0) {
            habits[i].run();
            return 0;
        }
    }
    return 2;
}
