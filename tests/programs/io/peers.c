/* Talks to itself over loopback, a Unix socket, a pipe and a terminal, and leaves blocked calls in
 * each way. It exits with 0 only if every call behaved as it should. */
#define _GNU_SOURCE
#include "../locks/asleep.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static
#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(2)))

enum { CONNECTIONS = 20, WAIT_US = 30000 };

static char data[4096];

static int serve(int type, struct sockaddr_in *address, const char *name) {
    int fd = socket(AF_INET, type, 0);
    *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    CHECK(bind(fd, (struct sockaddr *)address, sizeof *address) == 0);
    getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address});
    printf("truth %s %u\n", name, ntohs(address->sin_port));
    return fd;
}

static void exchange(int listener, int family, const void *address, socklen_t size) {
    CHECK(listen(listener, 1) == 0);
    for (int i = 0; i < CONNECTIONS; i++) {
        int client = socket(family, SOCK_STREAM, 0);
        CHECK(connect(client, address, size) == 0);
        int server = accept(listener, NULL, NULL);
        CHECK(send(client, data, 100, 0) == 100 && recv(server, data, 100, MSG_WAITALL) == 100);
        CHECK(write(server, data, 900) == 900 && recv(client, data, 900, MSG_WAITALL) == 900);
        close(client);
        close(server);
    }
}

STEP void use_sockets(void) {
    struct sockaddr_in address;
    exchange(serve(SOCK_STREAM, &address, "tcp"), AF_INET, &address, sizeof address);

    struct sockaddr_un path = {AF_UNIX, "service"};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&path, sizeof path) == 0);
    exchange(listener, AF_UNIX, &path, sizeof path);
    unlink("service");

    int server = serve(SOCK_DGRAM, &address, "udp"), client = socket(AF_INET, SOCK_DGRAM, 0);
    struct iovec part = {data, 50};
    struct mmsghdr messages[] = {{{&address, sizeof address, &part, 1}},
                                 {{&address, sizeof address, &part, 1}}};
    CHECK(sendto(client, data, 7, 0, (struct sockaddr *)&address, sizeof address) == 7);
    CHECK(sendmmsg(client, messages, 2, 0) == 2);
    CHECK(recvfrom(server, data, 50, 0, NULL, NULL) == 7);
    CHECK(recvmmsg(server, messages, 2, 0, NULL) == 2);

    CHECK(connect(client, (struct sockaddr *)8, sizeof address) == -1 && errno == EFAULT);
    CHECK(sendmsg(client, (struct msghdr *)8, 0) == -1 && errno == EFAULT);
    CHECK(open((const char *)8, O_RDONLY) == -1 && errno == EFAULT);
    CHECK(read(-1, data, 1) == -1 && errno == EBADF);
    errno = EDOM;
    CHECK(close(server) == 0 && errno == EDOM);
}

static int idle[2];
static sigjmp_buf way_out;

static void go_on(int number) { (void)number; }
static void jump_out(int number) { siglongjmp(way_out, number); }

static void await_blocked(pid_t tid) {
    while (!is_asleep(tid))
        usleep(1000);
    usleep(WAIT_US);
}

static void *interrupt(void *thread) {
    await_blocked(getpid());
    pthread_kill((pthread_t)thread, SIGALRM);
    return NULL;
}

static void interrupt_when_blocked(void (*handler)(int)) {
    pthread_t thread;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    pthread_create(&thread, NULL, interrupt, (void *)pthread_self());
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

STEP void interrupted(void) {
    double begin = seconds();
    interrupt_when_blocked(go_on);
    CHECK(read(idle[0], data, 1) == -1 && errno == EINTR);
    printf("truth interrupted %f\n", seconds() - begin);
}

STEP void jumping(void) {
    volatile double begin = seconds();
    if (!sigsetjmp(way_out, 1)) {
        interrupt_when_blocked(jump_out);
        CHECK(read(idle[0], data, 1) == 2);
    }
    printf("truth jumping %f\n", seconds() - begin);
}

static _Atomic pid_t readers[2];

STEP void *cancelled(void *stream) {
    readers[0] = (pid_t)syscall(SYS_gettid);
    CHECK(fgetc(stream) == -2);
    return NULL;
}

STEP void *never_returning(void *unused) {
    readers[1] = (pid_t)syscall(SYS_gettid);
    CHECK(read(idle[0], data, 1) == 2);
    return unused;
}

int main(void) {
    use_sockets();
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(write(terminal, data, 5) == 5 && pipe(idle) == 0);
    interrupted();
    jumping();

    pthread_t threads[2];
    double begin = seconds();
    pthread_create(&threads[0], NULL, cancelled, fdopen(idle[0], "r"));
    pthread_create(&threads[1], NULL, never_returning, NULL);
    while (!readers[0] || !readers[1])
        usleep(1000);
    await_blocked(readers[0]);
    await_blocked(readers[1]);
    void *result;
    CHECK(!pthread_cancel(threads[0]) && !pthread_join(threads[0], &result));
    CHECK(result == PTHREAD_CANCELED);
    printf("truth cancelled %f\n", seconds() - begin);
    return 0;
}
