/* Blocks in ways that no hook sees, and says for how long. The argument picks the way. */
#include "truth.h"

#include <alloca.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONG_US = 200000, SHORT_NS = 200000, NAPS = 4000, DEPTH = 40, ROUNDS = 5000, CROWD = 3000 };

static int gate, pipe_ends[2], socket_ends[2];

static inline long enter_kernel(long number, const void *first, long second, long third) {
    register long fourth __asm__("r10") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(fourth)
                     : "rcx", "r11", "memory");
    if (number == -EINTR)
        abort();
    return number;
}

static void doze(long length_ns) {
    enter_kernel(SYS_nanosleep, &(struct timespec){0, length_ns}, 0, 0);
}

VISIBLE static void in_stdio(FILE *stream) {
    char line[16];
    if (!fgets(line, sizeof line, stream))
        abort();
}

VISIBLE static void in_futex(void) {
    while (!__atomic_load_n(&gate, __ATOMIC_ACQUIRE))
        enter_kernel(SYS_futex, &gate, FUTEX_WAIT_PRIVATE, 0);
}

VISIBLE static void in_socket(void) {
    if (enter_kernel(SYS_read, (void *)(long)socket_ends[0], (long)&(char){0}, 1) != 1)
        abort();
}

VISIBLE static void open_gate(void) {
    __atomic_store_n(&gate, 1, __ATOMIC_RELEASE);
    enter_kernel(SYS_futex, &gate, FUTEX_WAKE_PRIVATE, 1);
}

VISIBLE static void in_child(void) {
    pid_t pid = fork();
    if (pid == 0)
        _exit(usleep(LONG_US));
    enter_kernel(SYS_wait4, (void *)(long)pid, 0, 0);
}

VISIBLE static void in_depth(int depth) {
    char ballast[2000];
    __asm__ volatile("" : : "r"(memset(ballast, 1, sizeof ballast)) : "memory");
    if (depth > 0)
        in_depth(depth - 1);
    else
        doze(LONG_US * 1000L);
}

static void *release_in_turn(void *unused) {
    usleep(LONG_US);
    if (write(pipe_ends[1], "line\n", 5) != 5)
        abort();
    usleep(LONG_US);
    open_gate();
    usleep(LONG_US);
    if (write(socket_ends[1], "", 1) != 1)
        abort();
    return unused;
}

#define MEASURED(function, ...)                                                                    \
    do {                                                                                           \
        double total = 0;                                                                          \
        WALL(total, function(__VA_ARGS__));                                                        \
        truth(#function, total);                                                                   \
    } while (0)

VISIBLE static void block_in_turn(void) {
    pthread_t thread;
    if (pipe(pipe_ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) ||
        pthread_create(&thread, NULL, release_in_turn, NULL))
        abort();
    MEASURED(in_stdio, fdopen(pipe_ends[0], "r"));
    MEASURED(in_futex);
    MEASURED(in_socket);
    pthread_join(thread, NULL);
    MEASURED(in_child);
    MEASURED(in_depth, DEPTH);
}

VISIBLE static void often(void) { doze(SHORT_NS); }
VISIBLE static void seldom(void) { doze(SHORT_NS); }

/* Adds the time off the CPU. */
#define OFF_CPU(total, statement)                                                                  \
    do {                                                                                           \
        double ran = 0;                                                                            \
        WALL(total, CPU(ran, statement));                                                          \
        (total) -= ran;                                                                            \
    } while (0)

VISIBLE static void nap(void) {
    double in_often = 0, in_seldom = 0;
    for (int i = 0; i < NAPS; i++) {
        if (i % 4)
            OFF_CPU(in_often, often());
        else
            OFF_CPU(in_seldom, seldom());
    }
    truth("often", in_often);
    truth("seldom", in_seldom);
}

static void *echo(void *unused) {
    for (char byte; enter_kernel(SYS_read, (void *)(long)socket_ends[1], (long)&byte, 1) == 1;)
        enter_kernel(SYS_write, (void *)(long)socket_ends[1], (long)&byte, 1);
    return unused;
}

VISIBLE static void storm(void) {
    pthread_t thread;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) ||
        pthread_create(&thread, NULL, echo, NULL))
        abort();
    for (int i = 0; i < ROUNDS; i++) {
        enter_kernel(SYS_write, (void *)(long)socket_ends[0], (long)"", 1);
        in_socket();
    }
    close(socket_ends[0]);
    pthread_join(thread, NULL);
}

VISIBLE static void *in_crowd(void *unused) {
    in_futex();
    return unused;
}

VISIBLE static void gather_crowd(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    double begun = 0;
    for (int i = 0; i < CROWD; i++) {
        if (pthread_create(&(pthread_t){0}, &small, in_crowd, NULL))
            abort();
        begun += seconds(CLOCK_MONOTONIC);
    }
    sleep(2);
    truth("in_crowd", CROWD * seconds(CLOCK_MONOTONIC) - begun);
}

/* Its frame is full of addresses that look like its caller's. */
VISIBLE static void in_sized_frame(size_t count) {
    void **words = alloca(count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = __builtin_return_address(0);
    __asm__ volatile("" : : "r"(words) : "memory");
    enter_kernel(SYS_nanosleep, &(struct timespec){0, LONG_US * 1000L}, 0, 0);
}

int main(int count, char **arguments) {
    const char *way = count > 1 ? arguments[1] : "";
    if (strcmp(way, "closed") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    if (strcmp(way, "storm") == 0)
        MEASURED(storm);
    if (strcmp(way, "crowd") == 0) {
        gather_crowd();
    } else if (strcmp(way, "naps") == 0) {
        nap();
    } else if (strcmp(way, "alloca") == 0) {
        MEASURED(in_sized_frame, 32 * (size_t)count);
    } else if (strcmp(way, "input") == 0) {
        puts("ready");
        fflush(stdout);
        in_stdio(stdin);
    } else {
        block_in_turn();
    }
    return 0;
}
